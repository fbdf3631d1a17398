package generator;

import static generator.OddClass.*;
import static org.objectweb.asm.Opcodes.*;

import java.io.IOException;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;

/** Valid classes with unusual frames and control flow. */
final class Shapes {
    static void generate() throws IOException {
        frameKinds();
        frameDeltas();
        uninitialised();
        switches();
        subroutines();
        frameless();
    }

    /** Jumps over some bytes if n is 0, to a frame of the given kind. */
    static void branchToFrame(MethodVisitor code, int skipped, int kind, Object[] locals, Object... stack) {
        Label target = new Label();
        code.visitVarInsn(ILOAD, 0);
        code.visitJumpInsn(IFEQ, target);
        pad(code, offset(code) + skipped);
        code.visitLabel(target);
        code.visitFrame(kind, locals.length, locals, stack.length, stack);
    }

    static void frameKinds() throws IOException {
        OddClass odd = new OddClass("FrameKinds", V1_8, AS_GIVEN);
        MethodVisitor code = odd.method("run");
        Object[] none = {};
        branchToFrame(code, 3, F_SAME, none);
        code.visitInsn(LCONST_1);
        code.visitVarInsn(LSTORE, 1);
        branchToFrame(code, 3, F_APPEND, new Object[] {LONG});
        code.visitInsn(DCONST_1);
        code.visitVarInsn(DSTORE, 3);
        code.visitInsn(FCONST_1);
        code.visitVarInsn(FSTORE, 5);
        code.visitLdcInsn("text");
        code.visitVarInsn(ASTORE, 6);
        branchToFrame(code, 3, F_APPEND, new Object[] {DOUBLE, FLOAT, "java/lang/String"});
        code.visitVarInsn(DLOAD, 3);
        branchToFrame(code, 3, F_SAME1, none, DOUBLE);
        code.visitInsn(ACONST_NULL);
        branchToFrame(code, 3, F_FULL, new Object[] {INTEGER, LONG, DOUBLE, TOP, "java/lang/Object"}, DOUBLE, NULL);
        code.visitInsn(POP);
        code.visitInsn(POP2);
        branchToFrame(code, 3, F_CHOP, new Object[3]);
        code.visitVarInsn(LLOAD, 1);
        code.visitInsn(POP2);
        branchToFrame(code, 3, F_CHOP, new Object[1]);
        // The end has no locals at all, and returns with more than its result on the stack.
        code.visitInsn(LCONST_0);
        code.visitVarInsn(ILOAD, 0);
        branchToFrame(code, 3, F_FULL, none, LONG, INTEGER);
        code.visitInsn(IRETURN);
        code.visitMaxs(4, 7);
        odd.save();
    }

    /** The two short kinds of frame hold a distance of at most 63 from the frame before. */
    static void frameDeltas() throws IOException {
        OddClass odd = new OddClass("FrameDeltas", V1_8, AS_GIVEN);
        MethodVisitor code = odd.method("run");
        for (int skipped = 30; skipped < 66; skipped++) {
            branchToFrame(code, skipped, F_SAME, new Object[0]);
            code.visitInsn(ICONST_1);
            branchToFrame(code, skipped, F_SAME1, new Object[0], INTEGER);
            code.visitInsn(POP);
        }
        finish(code, 2, 1);
        odd.save();
    }

    /** A constructor that moves its "this" to another local, and calls its superclass's in either of two branches. */
    static void forkedConstructor(OddClass odd) {
        MethodVisitor code = odd.writer.visitMethod(0, "<init>", "(I)V", null, null);
        Label other = new Label();
        code.visitVarInsn(ALOAD, 0);
        code.visitVarInsn(ASTORE, 2);
        code.visitVarInsn(ILOAD, 1);
        code.visitVarInsn(ISTORE, 0);
        code.visitVarInsn(ILOAD, 0);
        code.visitJumpInsn(IFEQ, other);
        for (Label start : new Label[] {new Label(), other}) {
            code.visitLabel(start);
            code.visitVarInsn(ALOAD, 2);
            code.visitMethodInsn(INVOKESPECIAL, "java/lang/Object", "<init>", "()V", false);
            code.visitInsn(RETURN);
        }
        code.visitMaxs(0, 0);
    }

    /** Frames name an uninitialised object by the offset of its "new": here the method's first, and a branch target. */
    static void uninitialised() throws IOException {
        OddClass odd = new OddClass("Uninitialised");
        forkedConstructor(odd);
        MethodVisitor code = odd.method("run");
        for (int i = 0; i < 2; i++) {
            code.visitTypeInsn(NEW, odd.name);
            code.visitInsn(DUP);
            code.visitVarInsn(ASTORE, 1);
            padWithBranches(code, offset(code) + 20, 10);
            code.visitVarInsn(ILOAD, 0);
            code.visitMethodInsn(INVOKESPECIAL, odd.name, "<init>", "(I)V", false);
            padWithBranches(code, offset(code) + 10, 10);
        }
        finish(code);
        odd.save();
    }

    static void switchMethod(MethodVisitor code, int alignment, boolean isTable) {
        Label[] cases = {new Label(), new Label(), new Label()};
        Label otherwise = new Label();
        pad(code, alignment);
        code.visitVarInsn(ILOAD, 0);
        code.visitInsn(ICONST_5);
        code.visitInsn(IREM);
        if (isTable)
            code.visitTableSwitchInsn(1, 3, otherwise, cases);
        else
            code.visitLookupSwitchInsn(otherwise, new int[] {-7, 0, 4}, cases);
        for (Label fallsThrough : cases) {
            code.visitLabel(fallsThrough);
            code.visitIincInsn(0, 7);
        }
        code.visitLabel(otherwise);
        finish(code);
    }

    static void switches() throws IOException {
        OddClass odd = new OddClass("Switches");
        MethodVisitor run = odd.method("run");
        for (int alignment = 0; alignment < 4; alignment++) {
            for (String kind : new String[] {"table", "lookup"}) {
                switchMethod(odd.method(kind + alignment), alignment, kind.equals("table"));
                odd.call(run, kind + alignment);
            }
        }
        finish(run);
        odd.save();
    }

    static void subroutines() throws IOException {
        OddClass odd = new OddClass("Subroutines", V1_1, ClassWriter.COMPUTE_MAXS);
        MethodVisitor code = odd.method("run");
        Label subroutine = new Label();
        code.visitJumpInsn(JSR, subroutine);
        code.visitIincInsn(0, 1);
        code.visitJumpInsn(JSR, subroutine);
        code.visitVarInsn(ILOAD, 0);
        code.visitInsn(IRETURN);
        code.visitLabel(subroutine);
        code.visitVarInsn(ASTORE, 1);
        padWithBranches(code, offset(code) + 20, 10);
        code.visitVarInsn(RET, 1);
        code.visitMaxs(0, 0);
        odd.save();
    }

    /** Version 50 may lack frames, and the JVM then falls back on its old verifier. */
    static void frameless() throws IOException {
        OddClass odd = new OddClass("Frameless", V1_6, ClassWriter.COMPUTE_MAXS);
        forkedConstructor(odd);
        MethodVisitor code = odd.method("run");
        code.visitTypeInsn(NEW, odd.name);
        padWithBranches(code, 40, 10);
        code.visitVarInsn(ILOAD, 0);
        code.visitMethodInsn(INVOKESPECIAL, odd.name, "<init>", "(I)V", false);
        finish(code);
        odd.save();
    }
}
