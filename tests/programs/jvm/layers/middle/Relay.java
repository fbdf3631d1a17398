package layers.middle;

public final class Relay {
    public static void passOn() {
        for (int i = 0; i < 3; i++)
            layers.middle.inner.Leaf.run();
    }
}
