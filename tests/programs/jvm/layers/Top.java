package layers;

/** Calls down through packages, for the options that choose among them. */
public final class Top {
    public static void main(String[] arguments) {
        layers.middle.Relay.passOn();
        layers.middle.Relay.passOn();
        layers.middleware.Namesake.run();
        System.out.println("done");
    }
}
