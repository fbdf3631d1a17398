package demo;

import java.util.Arrays;
import java.util.function.IntUnaryOperator;

/** Runs code often enough for the last tier of the JIT, and prints its own counts. It needs the generated classes. */
public final class Hot {
    static final Object LOCK = new Object();
    static final int[] ONE = {1};
    static final Object[] NAMES = {"one", "two"};
    static int before;
    static int after;
    static int total;

    static void throwsInMidBlock(int index) {
        before++; // first statement
        total += ONE[index]; // second statement
        after++; // third statement
    }

    static void throwsEveryOtherTime() {
        for (int i = 0; i < 40_000; i++) {
            try {
                throwsInMidBlock(i % 2);
            } catch (ArrayIndexOutOfBoundsException e) {
                total++;
            }
        }
        System.out.println("statements before " + before);
        System.out.println("statements after " + after);
    }

    static void loopsInMonitor(int rounds) {
        try {
            synchronized (LOCK) {
                for (int i = 0; i < rounds; i++)
                    total += ONE[i >> 8] * i;
            }
        } finally {
            total++;
        }
    }

    static void usesIntrinsics(int times) {
        for (int i = 0; i < times; i++) {
            total += Math.max(i, 5) + (int) Math.sqrt(i);
            total += Arrays.copyOf(NAMES, 1, Object[].class).length;
        }
        System.out.println("times intrinsics " + times);
    }

    static final class Racer extends Thread {
        long calls;

        void shared() {
            calls++;
        }

        @Override
        public void run() {
            for (int i = 0; i < 1_000_000; i++)
                shared();
        }
    }

    static void races() throws InterruptedException {
        Racer[] racers = new Racer[8];
        for (int i = 0; i < racers.length; i++)
            racers[i] = new Racer();
        for (Racer racer : racers)
            racer.start();
        long calls = 0;
        for (Racer racer : racers) {
            racer.join();
            calls += racer.calls;
        }
        System.out.println("calls demo.Hot$Racer.shared()V " + calls);
    }

    static void runsLargeMethods(int times) throws Exception {
        IntUnaryOperator large = Isolated.instantiate(new Isolated("classes").loadClass("odd.NearLimits"));
        for (int i = 0; i < times; i++)
            total += large.applyAsInt(i);
        System.out.println("times large " + times);
    }

    public static void main(String[] arguments) throws Exception {
        throwsEveryOtherTime();
        for (int i = 0; i < 20_000; i++)
            loopsInMonitor(100);
        usesIntrinsics(10_000_000);
        runsLargeMethods(30_000);
        races();
        System.out.println(total);
    }
}
