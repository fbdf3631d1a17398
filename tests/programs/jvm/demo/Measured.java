package demo;

/** A program whose metrics are known. */
public final class Measured {
    static Object kept;

    interface Shape {
        int sides();
    }

    static final class Triangle implements Shape {
        @Override
        public int sides() {
            return 3;
        }
    }

    static final class Square implements Shape {
        @Override
        public int sides() {
            return 4;
        }
    }

    static void descends(int frames) {
        if (frames > 1)
            descends(frames - 1);
    }

    public static void main(String[] arguments) {
        Shape[] shapes = {new Triangle(), new Triangle(), new Triangle(), new Square()};
        for (int i = 0; i < 1000; i++) {
            Integer boxed = shapes[i & 3].sides();
            kept = new int[boxed];
        }
        descends(4);
    }
}
