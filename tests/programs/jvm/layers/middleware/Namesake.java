package layers.middleware;

/** Its package's name starts as that of layers.middle does, but it is no subpackage. */
public final class Namesake {
    public static void run() {}
}
