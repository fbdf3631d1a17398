package generator;

import static generator.OddClass.*;
import static org.objectweb.asm.Opcodes.*;

import java.io.IOException;
import java.util.Arrays;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.MethodVisitor;

/** Classes that the JVM refuses. Careless rewriting would mend several of them. */
final class Refused {
    static void generate() throws IOException {
        unreadable();
        smallStack();
        smallLocals();
        missingFrame();
        fallsOffEnd();
    }

    static OddClass sound(String name, int version) {
        OddClass odd = new OddClass(name, version, AS_GIVEN);
        finish(odd.method("run"), 1, 1);
        return odd;
    }

    static void unreadable() throws IOException {
        sound("FutureVersion", 200).save();

        OddClass odd = sound("UnknownTag", V1_8);
        int constant = odd.writer.newConst(1);
        byte[] bytes = odd.writer.toByteArray();
        bytes[new ClassReader(bytes).getItem(constant) - 1] = 99;
        odd.save(bytes);

        odd = sound("Truncated", V1_8);
        bytes = odd.writer.toByteArray();
        odd.save(Arrays.copyOf(bytes, bytes.length - 10));
    }

    static void smallStack() throws IOException {
        OddClass odd = new OddClass("SmallStack", V1_8, AS_GIVEN);
        MethodVisitor code = odd.method("run");
        code.visitInsn(ICONST_1);
        finish(code, 1, 1);
        odd.save();
    }

    static void smallLocals() throws IOException {
        OddClass odd = new OddClass("SmallLocals", V1_8, AS_GIVEN);
        MethodVisitor code = odd.method("run");
        code.visitInsn(ICONST_1);
        code.visitVarInsn(ISTORE, 1);
        finish(code, 1, 1);
        odd.save();
    }

    static void missingFrame() throws IOException {
        OddClass odd = new OddClass("MissingFrame", V1_8, AS_GIVEN);
        MethodVisitor code = odd.method("run");
        padWithBranches(code, 10, 10);
        finish(code, 1, 1);
        odd.save();
    }

    static void fallsOffEnd() throws IOException {
        OddClass odd = new OddClass("FallsOffEnd", V1_8, AS_GIVEN);
        MethodVisitor code = odd.method("run");
        code.visitIincInsn(0, 1);
        code.visitMaxs(1, 1);
        odd.save();
    }
}
