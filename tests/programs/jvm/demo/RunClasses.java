package demo;

import java.io.File;
import java.util.Arrays;
import java.util.function.IntUnaryOperator;

/** Runs each generated class on a few numbers, and prints the results or the kind of error. */
public final class RunClasses {
    static String outcome(String name) throws ReflectiveOperationException {
        try {
            IntUnaryOperator operator = Isolated.instantiate(new Isolated("classes").loadClass(name));
            int[] results = new int[6];
            for (int n = 0; n < results.length; n++)
                results[n] = operator.applyAsInt(n);
            return Arrays.toString(results);
        } catch (LinkageError e) {
            return e.getClass().getName();
        }
    }

    public static void main(String[] arguments) throws Exception {
        String[] files = new File("classes/odd").list();
        Arrays.sort(files);
        for (String file : files) {
            String name = "odd." + file.replace(".class", "");
            System.out.println(name + " " + outcome(name));
        }
    }
}
