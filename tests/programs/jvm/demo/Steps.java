package demo;

/** The least that a program can do and still have a count to check. */
public final class Steps {
    private static long taken;

    static void step() {
        taken++;
    }

    static void take(int count) {
        for (int i = 0; i < count; i++)
            step();
    }

    static void print() {
        System.out.println("calls demo.Steps.step()V " + taken);
    }

    public static void main(String[] arguments) {
        take(1000);
        print();
    }
}
