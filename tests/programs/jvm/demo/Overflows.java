package demo;

/** Overflows its stack, and defines a class as near to the brink as that can be done. */
public final class Overflows implements Runnable {
    static byte[] payload;
    static Class<?> defined;

    static void define() {
        defined = new Isolated(null).define("demo.Payload", payload);
    }

    static void dives() {
        try {
            dives();
        } catch (StackOverflowError e) {
            define();
        }
    }

    static void afterwards() {}

    @Override
    public void run() {
        try {
            for (int round = 0; round < 3; round++) {
                defined = null;
                dives();
                afterwards();
                System.out.println(Isolated.instantiate(defined).applyAsInt(round));
            }
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] arguments) throws Exception {
        payload = new Isolated(null).read("demo.Payload");
        // A library class whose initialiser overflowed would stay broken.
        define();
        new Thread(null, new Overflows(), "small stack", 256 * 1024).start();
    }
}
