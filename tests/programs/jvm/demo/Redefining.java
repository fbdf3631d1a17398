package demo;

import java.lang.instrument.ClassDefinition;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.ref.WeakReference;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.List;

/**
 * Is its own agent. While a thread runs compiled code of two classes, it retransforms and redefines them, unloads other
 * classes, and walks the stacks.
 */
public final class Redefining {
    static final int ROUNDS = 4;
    static Instrumentation instrumentation;

    /** Hands back a copy of what it is given, and keeps it, as a mocking library does. */
    static final class Copier implements ClassFileTransformer {
        byte[] last;

        @Override
        public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
            if (old == null)
                return null;
            last = bytes.clone();
            return last;
        }
    }

    static final class Worker extends Thread {
        volatile boolean stopping;
        volatile int batches;
        long calls;

        @Override
        public void run() {
            for (; !stopping; batches++) {
                for (int i = 0; i < 20_000; i++, calls++) {
                    Steps.step();
                    Boolean.logicalXor(true, false);
                }
                Thread.yield();
            }
        }

        void sampleForOneBatch() {
            for (int until = batches + 2; batches < until;)
                getStackTrace();
        }
    }

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    static WeakReference<ClassLoader> useAndDropClass() throws ReflectiveOperationException {
        Isolated loader = new Isolated(null);
        Isolated.instantiate(loader.loadClass("demo.Payload")).applyAsInt(1);
        return new WeakReference<>(loader);
    }

    public static void main(String[] arguments) throws Exception {
        Copier copier = new Copier();
        instrumentation.addTransformer(copier, true);
        Worker worker = new Worker();
        worker.setDaemon(true);
        worker.start();
        List<WeakReference<ClassLoader>> loaders = new ArrayList<>();
        for (int round = 0; round < ROUNDS; round++) {
            for (Class<?> type : new Class<?>[] {Steps.class, Boolean.class}) {
                worker.sampleForOneBatch();
                instrumentation.retransformClasses(type);
                worker.sampleForOneBatch();
                instrumentation.redefineClasses(new ClassDefinition(type, copier.last));
            }
            loaders.add(useAndDropClass());
            System.gc();
        }
        worker.stopping = true;
        worker.join();
        int unloaded = 0;
        for (WeakReference<ClassLoader> loader : loaders)
            unloaded += loader.get() == null ? 1 : 0;
        Steps.print();
        System.out.println("calls java.lang.Boolean.logicalXor(ZZ)Z " + worker.calls);
        System.out.println("calls demo.Payload.applyAsInt(I)I " + ROUNDS);
        System.out.println("loaders unloaded " + unloaded);
    }
}
