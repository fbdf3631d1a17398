package inside;

import java.lang.reflect.InaccessibleObjectException;
import java.util.TreeSet;

/** Prints what a named module may see. */
public final class Main {
    static void printAccess() throws NoSuchFieldException {
        try {
            String.class.getDeclaredField("value").setAccessible(true);
            System.out.println("deep reflection works");
        } catch (InaccessibleObjectException e) {
            System.out.println("deep reflection fails");
        }
    }

    public static void main(String[] arguments) throws NoSuchFieldException {
        Module own = Main.class.getModule();
        Module base = Object.class.getModule();
        TreeSet<String> exported = new TreeSet<>(base.getPackages());
        exported.removeIf(name -> !base.isExported(name, own));
        System.out.println(own + " sees " + exported);
        printAccess();
    }
}
