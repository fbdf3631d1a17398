package demo;

import java.util.PriorityQueue;
import java.util.function.IntSupplier;
import java.util.function.IntUnaryOperator;

/** Goes through the language's kinds of control flow, for as many rounds as its argument says. */
public final class Stepped {
    static final Object LOCK = new Object();
    static final int[] THREE = {1, 2, 3};
    static int total;

    interface Shape {
        int sides();

        default int corners() {
            return sides();
        }
    }

    static class Base implements Shape {
        final int size;

        Base(int size) {
            if (size % 5 == 4)
                throw new IllegalArgumentException();
            this.size = size;
        }

        @Override
        public int sides() {
            return 3;
        }
    }

    static final class Derived extends Base {
        Derived(int size, boolean doubled) {
            super(doubled ? size * 2 : 12 / (size % 7));
        }

        Derived(int size) {
            this(size, size % 2 == 0);
        }

        @Override
        public int sides() {
            return super.sides() + size % 2;
        }
    }

    /** Its initialiser runs in the middle of a block. */
    static final class Late {
        static int made = THREE.length > 2 ? 1 : 2;
    }

    static int constructs(int n) {
        try {
            Shape shape = n % 3 == 0 ? new Base(n > 9 ? n : -n) : new Derived(new Base(n % 2 == 0 ? 1 : n).size + n);
            return shape.corners();
        } catch (IllegalArgumentException | ArithmeticException e) {
            return -1;
        }
    }

    static int initialises(int n) {
        n += 2;
        Object late = new Late();
        return late == LOCK ? 0 : n + Late.made;
    }

    static int switches(int n) {
        int result = 0;
        switch (n % 5) {
        case 0: result += 3; break;
        case 1: result += 5; break;
        case 2: return 7;
        default: result--;
        }
        switch (n % 4 * 1000) {
        case 0: return result;
        case 3000: return -result;
        default: break;
        }
        switch (n % 2 == 0 ? "Aa" : "BB") {
        case "Aa": return 1;
        default: return 2;
        }
    }

    static long loops(int n) {
        long sum = 0;
        double scale = 0.5;
        outer:
        for (int i = 0; i < n % 6; i++) {
            for (int j = 0; j < 4; j++) {
                if (j > i)
                    continue outer;
                if (i + j == 6)
                    break outer;
                sum += (long) (j * scale);
            }
        }
        return sum;
    }

    /** Its loop goes back to offset 0, which is no call. */
    static int startsWithLoop(int n) {
        do {
            n /= 8;
        } while (n > 0);
        return n;
    }

    /** One block, which each kind of implicit exception leaves at another instruction. */
    static int faults(int[] array, int index, int divisor, Object text, Object[] box, int length, Base base) {
        int sum = array[index];
        sum += 60 / divisor;
        sum += (int) (60L % (divisor + 1));
        box[0] = (String) text;
        sum += new int[length].length;
        sum += base.size;
        return sum;
    }

    static int catchesFaults(int n, Base base) {
        int kind = n % 10;
        try {
            return faults(kind == 0 ? null : THREE, kind == 1 ? 3 : 0, kind == 2 ? 0 : kind == 3 ? -1 : 1,
                          kind == 4 ? LOCK : "", kind == 5 ? new Integer[1] : new Object[1], kind == 6 ? -1 : 1,
                          kind == 7 ? null : base);
        } catch (RuntimeException e) {
            return kind;
        }
    }

    static int catchesItsOwnFault(int n) {
        int progress = 0;
        try {
            progress++;
            progress += THREE[n % 4];
            progress++;
            Shape shape = n % 3 == 0 ? null : new Base(0);
            progress += shape.sides();
        } catch (ArrayIndexOutOfBoundsException | NullPointerException e) {
            progress = -progress;
        }
        return progress;
    }

    static synchronized void throwsIfOdd(int n) {
        if (n % 2 == 1)
            throw new IllegalStateException();
    }

    static void cleansUp(int n) {
        try {
            synchronized (n % 6 == 2 ? null : LOCK) {
                throwsIfOdd(n);
                total++;
            }
        } finally {
            total += 2;
        }
    }

    static int unwinds(int n) {
        try {
            cleansUp(n);
            return 1;
        } catch (RuntimeException e) {
            return 0;
        }
    }

    static int recurses(int n) {
        return n < 2 ? n : recurses(n - 1) + recurses(n - 2);
    }

    static int usesLambdas(int n, Shape shape) {
        IntUnaryOperator capturing = x -> x % 2 == 0 ? x + n : x;
        IntUnaryOperator named = Stepped::startsWithLoop;
        IntSupplier bound = shape::corners;
        return capturing.applyAsInt(n) + named.applyAsInt(n) + bound.getAsInt();
    }

    /** PriorityQueue is loaded on demand, and String before any agent can run. */
    static int usesLibrary(int n) {
        PriorityQueue<Integer> queue = new PriorityQueue<>();
        for (int i = 1; i < 4; i++)
            queue.add(n * i % 7);
        int[] copy = new int[3];
        System.arraycopy(THREE, 0, copy, 0, 3);
        return queue.poll() + "stepped".offsetByCodePoints(0, copy[n % 3]);
    }

    static void round(int n, Base base) {
        total += constructs(n) + initialises(n) + switches(n) + (int) loops(n) + startsWithLoop(n);
        total += catchesFaults(n, base) + catchesItsOwnFault(n) + unwinds(n) + recurses(n % 5);
        total += usesLambdas(n, base) + usesLibrary(n);
    }

    public static void main(String[] arguments) {
        Base base = new Base(1);
        for (int n = 0, rounds = Integer.parseInt(arguments[0]); n < rounds; n++)
            round(n, base);
        System.out.println(total);
    }
}
