package demo;

import java.util.TreeMap;

/** Prints what it was started with, and then starts a JVM and a native program. */
public final class Parent {
    static void run(String... command) throws Exception {
        System.out.println("status " + new ProcessBuilder(command).inheritIO().start().waitFor());
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(String.join("|", arguments));
        // A hash, since a failing test shows the output and an environment may hold secrets.
        System.out.println(new TreeMap<>(System.getenv()).keySet() + " " + System.getenv().hashCode());
        System.err.println("on standard error");
        run(System.getProperty("java.home") + "/bin/java", "demo.Steps");
        run("sh", "-c", "env | sort | cksum; exit 7");
    }
}
