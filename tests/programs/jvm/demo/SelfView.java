package demo;

import java.io.ObjectStreamClass;
import java.io.Serializable;
import java.lang.reflect.Member;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.TreeSet;

/** Prints what a program can see of its own classes and of the library's. */
public final class SelfView {
    @SuppressWarnings("serial") // Its default serialVersionUID is a hash of its members.
    static final class Plain implements Serializable {
        int field;

        native void undefined();

        int method() {
            return field;
        }
    }

    interface Bare {
        default void method() {}
    }

    static void printMembers(Class<?> type) {
        TreeSet<String> names = new TreeSet<>();
        for (Member[] members :
             new Member[][] {type.getDeclaredFields(), type.getDeclaredMethods(), type.getDeclaredConstructors()})
            for (Member member : members)
                names.add(member.toString());
        System.out.println("members " + type + " " + Arrays.toString(type.getInterfaces()) + " " + names);
    }

    static void printTrace(Throwable thrown) {
        System.out.println("trace " + thrown + " " + Arrays.toString(thrown.getStackTrace()));
    }

    static void printTraces(int[][] missing) {
        try {
            Collections.unmodifiableList(new ArrayList<>()).get(0);
        } catch (IndexOutOfBoundsException e) {
            printTrace(e);
        }
        // From JDK 15 the message comes from an analysis of the bytecode.
        try {
            missing[0][1]++;
        } catch (NullPointerException e) {
            printTrace(e);
        }
        try {
            new Plain().undefined();
        } catch (UnsatisfiedLinkError e) {
            printTrace(e);
        }
    }

    static void printAccess() {
        try {
            String.class.getDeclaredField("value").setAccessible(true);
            System.out.println("access granted");
        } catch (ReflectiveOperationException | RuntimeException e) {
            System.out.println("access " + e.getClass());
        }
    }

    static void printRequests() throws ReflectiveOperationException {
        Isolated loader = new Isolated(null);
        System.out.println(Isolated.instantiate(loader.loadClass("demo.Payload")).applyAsInt(0));
        System.out.println("requests " + loader.requests);
    }

    public static void main(String[] arguments) throws Exception {
        for (Class<?> type : new Class<?>[] {Plain.class, Bare.class, Object.class, Thread.class, ClassLoader.class})
            printMembers(type);
        System.out.println("serial version " + ObjectStreamClass.lookup(Plain.class).getSerialVersionUID());
        printTraces(new int[1][]);
        printAccess();
        printRequests();
    }
}
