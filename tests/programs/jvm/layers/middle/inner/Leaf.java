package layers.middle.inner;

public final class Leaf {
    public static void run() {}
}
