/* Rewriting gives a method more locals, stack and constants. That must not make a wrong method right, since the JVM
 * would then run what it refuses to run alone. The verifier still checks all else. */
#pragma once

#include "classfile/class_file.h"

/* Passes a method whose code decodes, jumps only to its own instructions, and keeps within the limits it declares. */
Refusal method_check(const ClassFile *file, const Method *method);
