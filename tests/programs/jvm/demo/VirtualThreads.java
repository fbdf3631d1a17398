package demo;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/** Virtual threads of two kinds yield in a method that they share. It needs JDK 21. */
public final class VirtualThreads {
    static final int EACH_KIND = 50_000;
    static final CountDownLatch RUNNING = new CountDownLatch(2 * EACH_KIND);

    static void resumed() {}

    static void pauses() {
        Thread.yield();
        resumed();
    }

    static void left() {
        pauses();
        RUNNING.countDown();
    }

    static void right() {
        pauses();
        RUNNING.countDown();
    }

    public static void main(String[] arguments) throws Exception {
        Executor executor = (Executor) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        for (int i = 0; i < EACH_KIND; i++) {
            executor.execute(VirtualThreads::left);
            executor.execute(VirtualThreads::right);
        }
        RUNNING.await();
        System.out.println("threads each " + EACH_KIND);
    }
}
