package generator;

import static generator.OddClass.*;
import static org.objectweb.asm.Opcodes.*;

import java.io.IOException;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;

/** Valid classes that are close to a limit of the format or of HotSpot. */
final class Sizes {
    static void generate() throws IOException {
        longMethod();
        hugeEnum();
        nearLimits();
        farBranches();
        manyLocals();
        largestFrames();
        fullPool();
    }

    static void sizedMethod(OddClass odd, String name, int size, int blockSize, String... callees) {
        MethodVisitor code = odd.method(name);
        for (String callee : callees)
            odd.call(code, callee);
        padWithBranches(code, size - 2, blockSize);
        finish(code);
    }

    static void longMethod() throws IOException {
        OddClass odd = new OddClass("LongMethod");
        sizedMethod(odd, "run", 20, 10, "huge");
        sizedMethod(odd, "huge", 65_500, 100, "leaf");
        sizedMethod(odd, "leaf", 20, 10);
        odd.save();
    }

    /** Its initialiser makes 4,090 constants as an enum's does, in 16 bytes each. */
    static void hugeEnum() throws IOException {
        OddClass odd = new OddClass("HugeEnum");
        String type = "L" + odd.name + ";";
        MethodVisitor code = odd.writer.visitMethod(ACC_PRIVATE, "<init>", "(Ljava/lang/String;I)V", null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitMethodInsn(INVOKESPECIAL, "java/lang/Object", "<init>", "()V", false);
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);

        code = odd.writer.visitMethod(ACC_STATIC, "<clinit>", "()V", null, null);
        for (int i = 0; i < 4090; i++) {
            odd.writer.visitField(ACC_STATIC | ACC_FINAL | ACC_ENUM, "C" + i, type, null, null);
            code.visitTypeInsn(NEW, odd.name);
            code.visitInsn(DUP);
            code.visitLdcInsn("C" + i);
            code.visitIntInsn(SIPUSH, i);
            code.visitMethodInsn(INVOKESPECIAL, odd.name, "<init>", "(Ljava/lang/String;I)V", false);
            code.visitFieldInsn(PUTSTATIC, odd.name, "C" + i, type);
        }
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);
        finish(odd.method("run"));
        odd.save();
    }

    /** HotSpot compiles no method over 8,000 bytes, and inlines up to 35 bytes, or 325 if the call is hot. */
    static void nearLimits() throws IOException {
        OddClass odd = new OddClass("NearLimits");
        sizedMethod(odd, "run", 7900, 100, "small", "medium");
        sizedMethod(odd, "small", 34, 10);
        sizedMethod(odd, "medium", 324, 30);
        odd.save();
    }

    /** Branches in both directions that only just fit in 16 bits. */
    static void farBranches() throws IOException {
        OddClass odd = new OddClass("FarBranches");
        MethodVisitor code = odd.method("run");
        Label again = new Label();
        Label end = new Label();
        code.visitInsn(ICONST_2);
        code.visitVarInsn(ISTORE, 1);
        code.visitLabel(again);
        code.visitInsn(LCONST_1); // stays on the stack across the branch
        code.visitVarInsn(ILOAD, 0);
        code.visitJumpInsn(IFEQ, end);
        padWithBranches(code, 32_755, 1000);
        code.visitLabel(end);
        code.visitInsn(POP2);
        code.visitIincInsn(1, -1);
        code.visitVarInsn(ILOAD, 1);
        code.visitJumpInsn(IFGT, again);
        finish(code);
        odd.save();
    }

    /** Past local 255, an access needs the prefix "wide". */
    static void manyLocals() throws IOException {
        OddClass odd = new OddClass("ManyLocals");
        MethodVisitor run = odd.method("run");
        for (int count : new int[] {253, 254, 255, 256, 300}) {
            odd.call(run, "has" + count);
            MethodVisitor code = odd.method("has" + count);
            for (int local = 1; local < count; local++) {
                code.visitVarInsn(ILOAD, local - 1);
                code.visitVarInsn(ISTORE, local);
            }
            padWithBranches(code, offset(code) + 20, 10);
            code.visitIincInsn(count - 1, 1000);
            code.visitVarInsn(ILOAD, count - 1);
            code.visitVarInsn(ISTORE, 0);
            finish(code);
        }
        finish(run);
        odd.save();
    }

    /** No local can be added to one method, and no stack slot to another. */
    static void largestFrames() throws IOException {
        OddClass odd = new OddClass("LargestFrames", V1_8, AS_GIVEN);
        MethodVisitor run = odd.method("run");
        odd.call(run, "mostLocals");
        odd.call(run, "mostStack");
        finish(run, 1, 1);
        finish(odd.method("mostLocals"), 1, 65_535);
        finish(odd.method("mostStack"), 65_535, 1);
        odd.save();
    }

    static void fullPool() throws IOException {
        OddClass odd = new OddClass("FullPool", V1_8, ClassWriter.COMPUTE_MAXS);
        finish(odd.method("run"));
        int last = odd.writer.newUTF8("Code");
        while (last < 65_534)
            last = odd.writer.newConst(last);
        odd.save();
    }
}
