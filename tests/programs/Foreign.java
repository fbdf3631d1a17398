/** One method that the JIT compiles takes nearly all the time. */
public class Foreign {
    static volatile long result;

    static long hashOrders(int count) {
        long hash = 1;
        for (int order = 0; order < count; order++) {
            hash = hash * 31 + (hash >>> 7) + order;
        }
        return hash;
    }

    public static void main(String[] arguments) {
        for (long end = System.currentTimeMillis() + 1500; System.currentTimeMillis() < end; ) {
            result = hashOrders(1000000);
        }
    }
}
