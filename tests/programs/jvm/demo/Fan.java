package demo;

/** Reaches one method through a quarter of a million chains of call sites. */
public final class Fan {
    private static int leaves;

    static void leaf() { leaves++; }
    static void fan1() { leaf(); leaf(); leaf(); leaf(); }
    static void fan2() { fan1(); fan1(); fan1(); fan1(); }
    static void fan3() { fan2(); fan2(); fan2(); fan2(); }
    static void fan4() { fan3(); fan3(); fan3(); fan3(); }
    static void fan5() { fan4(); fan4(); fan4(); fan4(); }
    static void fan6() { fan5(); fan5(); fan5(); fan5(); }
    static void fan7() { fan6(); fan6(); fan6(); fan6(); }
    static void fan8() { fan7(); fan7(); fan7(); fan7(); }
    static void fan9() { fan8(); fan8(); fan8(); fan8(); }

    public static void main(String[] arguments) {
        fan9();
        System.out.println("calls demo.Fan.leaf()V " + leaves);
    }
}
