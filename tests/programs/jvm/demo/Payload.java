package demo;

import java.util.function.IntUnaryOperator;

/** A class for programs to define by themselves. It needs nothing outside java.*. */
public final class Payload implements IntUnaryOperator {
    @Override
    public int applyAsInt(int n) {
        try {
            return 12 / n;
        } catch (ArithmeticException e) {
            return n > 0 ? 1 : -1;
        }
    }
}
