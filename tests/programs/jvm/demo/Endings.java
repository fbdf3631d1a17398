package demo;

/** Takes some steps, and ends as its argument says. A shutdown hook takes more. */
public final class Endings {
    static final class Hook extends Thread {
        @Override
        public void run() {
            Steps.take(50);
            System.out.println("hook steps 50");
        }
    }

    public static void main(String[] arguments) throws Exception {
        Runtime.getRuntime().addShutdownHook(new Hook());
        Steps.main(arguments);
        switch (arguments[0]) {
        case "returns":
            return;
        case "exits":
            System.exit(3);
            break;
        case "halts":
            Runtime.getRuntime().halt(4);
            break;
        case "throws":
            throw new IllegalStateException("nobody catches this");
        default:
            System.out.println("process id " + new java.io.File("/proc/self").getCanonicalFile().getName());
            System.out.println("waiting");
            Thread.sleep(Long.MAX_VALUE);
        }
    }
}
