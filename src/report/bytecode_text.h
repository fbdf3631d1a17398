#pragma once

#include "classfile/bytecode.h"

/* As in "iload 4", "goto 17" or "new java.lang.Object". `named` is the class or member that its constant stands for,
 * or NULL. The caller frees it. */
char *bytecode_format(const Bytecode *bytecode, const char *named);
