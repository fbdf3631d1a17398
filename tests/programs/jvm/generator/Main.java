package generator;

/** Writes class files that javac never would into classes/odd/. */
public final class Main {
    public static void main(String[] arguments) throws java.io.IOException {
        Sizes.generate();
        Shapes.generate();
        Refused.generate();
    }
}
