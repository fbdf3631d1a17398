package generator;

import static org.objectweb.asm.Opcodes.*;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;

/** A class classes/odd/NAME.class in the making. It is an IntUnaryOperator that calls its own static int run(int). */
final class OddClass {
    /** For a class whose frames and limits are written as given. */
    static final int AS_GIVEN = 0;

    final ClassWriter writer;
    final String name;

    OddClass(String simpleName) {
        this(simpleName, V1_8, ClassWriter.COMPUTE_FRAMES);
    }

    OddClass(String simpleName, int version, int computing) {
        name = "odd/" + simpleName;
        writer = new ClassWriter(computing);
        writer.visit(version, ACC_PUBLIC | ACC_SUPER, name, null, "java/lang/Object",
                     new String[] {"java/util/function/IntUnaryOperator"});

        MethodVisitor code = writer.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitMethodInsn(INVOKESPECIAL, "java/lang/Object", "<init>", "()V", false);
        code.visitInsn(RETURN);
        code.visitMaxs(1, 1);

        code = writer.visitMethod(ACC_PUBLIC, "applyAsInt", "(I)I", null, null);
        code.visitVarInsn(ILOAD, 1);
        code.visitMethodInsn(INVOKESTATIC, name, "run", "(I)I", false);
        code.visitInsn(IRETURN);
        code.visitMaxs(1, 2);
    }

    /** Starts a static method from int to int. */
    MethodVisitor method(String method) {
        return writer.visitMethod(ACC_STATIC, method, "(I)I", null, null);
    }

    /** Emits n = method(n), where n is local 0. */
    void call(MethodVisitor code, String method) {
        code.visitVarInsn(ILOAD, 0);
        code.visitMethodInsn(INVOKESTATIC, name, method, "(I)I", false);
        code.visitVarInsn(ISTORE, 0);
    }

    static int offset(MethodVisitor code) {
        Label here = new Label();
        code.visitLabel(here);
        return here.getOffset();
    }

    /** Fills up to an offset with one block. */
    static void pad(MethodVisitor code, int end) {
        int left = end - offset(code);
        for (; left >= 3; left -= 3)
            code.visitIincInsn(0, 1);
        for (; left > 0; left--)
            code.visitInsn(NOP);
    }

    /** Fills up to an offset with blocks of about the given size, each of which is skipped if n is 0. */
    static void padWithBranches(MethodVisitor code, int end, int blockSize) {
        while (offset(code) + blockSize <= end) {
            int blockEnd = offset(code) + blockSize;
            Label next = new Label();
            code.visitVarInsn(ILOAD, 0);
            code.visitJumpInsn(IFEQ, next);
            pad(code, blockEnd);
            code.visitLabel(next);
        }
        pad(code, end);
    }

    /** Ends a method with the two bytes of "return n". */
    static void finish(MethodVisitor code, int maxStack, int maxLocals) {
        code.visitVarInsn(ILOAD, 0);
        code.visitInsn(IRETURN);
        code.visitMaxs(maxStack, maxLocals);
    }

    /** The same where the limits are computed. */
    static void finish(MethodVisitor code) {
        finish(code, 0, 0);
    }

    void save() throws IOException {
        save(writer.toByteArray());
    }

    void save(byte[] bytes) throws IOException {
        Path path = Paths.get("classes", name + ".class");
        Files.createDirectories(path.getParent());
        Files.write(path, bytes);
    }
}
