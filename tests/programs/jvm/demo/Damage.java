package demo;

import java.util.Arrays;

/** Links a class file cut short at each length, and with each byte changed. It prints what the JVM makes of each. */
public final class Damage {
    static void print(String damage, int offset, byte[] bytes) {
        String outcome = "linked";
        try {
            new Isolated(null).define("demo.Payload", bytes).getConstructors();
        } catch (LinkageError | SecurityException e) {
            outcome = e.getClass().getName();
        }
        System.out.println(new StringBuilder(damage).append(offset).append(' ').append(outcome));
    }

    public static void main(String[] arguments) throws Exception {
        byte[] whole = new Isolated(null).read("demo.Payload");
        for (int length = 0; length <= whole.length + 1; length++)
            print("length ", length, Arrays.copyOf(whole, length));
        for (int change : new int[] {1, -1, 0x80}) {
            for (int offset = 0; offset < whole.length; offset++) {
                byte[] changed = whole.clone();
                changed[offset] += (byte) change;
                print(change + " at ", offset, changed);
            }
        }
    }
}
