package demo;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.function.IntUnaryOperator;

/** Scenarios of known trees. A call of afterwards() shows which context a scenario went on in. */
public final class Trees {
    static void leaf() {}

    static void afterwards() {}

    static void fails() {
        throw new IllegalStateException();
    }

    static void callsThrice() {
        for (int i = 0; i < 3; i++)
            leaf();
    }

    static void twoSites() {
        callsThrice();
        callsThrice();
        leaf();
    }

    static void descends(int depth) {
        if (depth > 1)
            descends(depth - 1);
        leaf();
    }

    static void pings(int depth) {
        if (depth > 0)
            pongs(depth);
        leaf();
    }

    static void pongs(int depth) {
        pings(depth - 1);
        afterwards();
    }

    static void recursion() {
        descends(10);
        pings(5);
        afterwards();
    }

    static void unwinds() {
        try {
            fails();
        } finally {
            leaf();
        }
    }

    static void isAbandoned() {
        unwinds();
        leaf();
    }

    static void exceptions() {
        for (int i = 0; i < 3; i++) {
            try {
                isAbandoned();
            } catch (IllegalStateException e) {
                afterwards();
            }
        }
    }

    static class Base {
        Base(int kind) {
            if (kind == 1)
                fails();
        }
    }

    static final class Derived extends Base {
        Derived(int kind) {
            this(kind == 0 ? refuses() : kind, true);
        }

        Derived(int kind, boolean asGiven) {
            super(asGiven ? kind : 0);
            leaf();
        }

        static int refuses() {
            throw new IllegalStateException();
        }
    }

    static void constructors() {
        for (int kind = 0; kind < 3; kind++) {
            try {
                new Derived(kind);
            } catch (IllegalStateException e) {
                afterwards();
            }
        }
    }

    static void runs(Runnable action) {
        action.run();
    }

    static void lambdas() {
        for (int i = 0; i < 3; i++) {
            runs(() -> afterwards());
            runs(Trees::leaf);
        }
    }

    static void reflection() throws Throwable {
        Method leaf = Trees.class.getDeclaredMethod("leaf");
        // Before JDK 18 the first 15 calls go through a native method, and the rest through a generated class.
        for (int i = 0; i < 40; i++)
            leaf.invoke(null);
        try {
            Trees.class.getDeclaredMethod("fails").invoke(null);
        } catch (InvocationTargetException e) {
            afterwards();
        }
    }

    static void handles() throws Throwable {
        MethodHandle leaf = MethodHandles.lookup().findStatic(Trees.class, "leaf", MethodType.methodType(void.class));
        // After 127 calls the JDK makes the handle a class of its own.
        for (int i = 0; i < 200; i++)
            leaf.invokeExact();
        afterwards();
    }

    static native void callsBackTwice();

    static native void passesOnException();

    static void natives() {
        for (int i = 0; i < 3; i++)
            callsBackTwice();
        try {
            passesOnException();
        } catch (IllegalStateException e) {
            afterwards();
        }
    }

    static final class Lazy {
        static int value;

        static {
            leaf();
        }

        static void use() {}
    }

    static final class Broken {
        static int value;

        static {
            fails();
        }
    }

    static void initialisers() {
        Lazy.use();
        try {
            Broken.value = Lazy.value;
        } catch (ExceptionInInitializerError e) {
            afterwards();
        }
    }

    /** Initialising Both starts with Early, which calls a method of Late before Late's initialiser has begun. */
    interface Early {
        int EARLY = new Both().late();

        default int early() {
            return 1;
        }
    }

    interface Late {
        int LATE = new Both().early() + new Both().late();

        default int late() {
            return LATE + 2;
        }
    }

    static final class Both implements Early, Late {}

    static void cycle() {
        new Both();
        System.out.println(Early.EARLY);
        System.out.println(Late.LATE);
    }

    static void hiddenClass() throws Exception {
        Object options = Array.newInstance(Class.forName("java.lang.invoke.MethodHandles$Lookup$ClassOption"), 0);
        Method define =
            MethodHandles.Lookup.class.getMethod("defineHiddenClass", byte[].class, boolean.class, options.getClass());
        Object hidden = define.invoke(MethodHandles.lookup(), new Isolated(null).read("demo.Payload"), true, options);
        IntUnaryOperator payload = Isolated.instantiate(((MethodHandles.Lookup) hidden).lookupClass());
        for (int i = 0; i < 5; i++)
            payload.applyAsInt(i);
    }

    static final class Worker extends Thread {
        @Override
        public void run() {
            callsThrice();
        }
    }

    static void threads() throws InterruptedException {
        for (int i = 0; i < 3; i++) {
            Worker worker = new Worker();
            worker.start();
            worker.join();
        }
    }

    /** The arguments are the library of native methods and the JDK's version. */
    public static void main(String[] arguments) throws Throwable {
        System.load(arguments[0]);
        twoSites();
        recursion();
        exceptions();
        constructors();
        lambdas();
        reflection();
        handles();
        natives();
        initialisers();
        cycle();
        threads();
        if (Integer.parseInt(arguments[1]) >= 15)
            hiddenClass();
    }
}
