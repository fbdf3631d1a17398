/* What must hold when any bytes at all are treated as a class file, by the agent and then by sonde.
 * The fuzzer and the unit tests share it. A claim that fails is printed, and the process aborts. */
#pragma once

#include "classfile/rewrite.h"

/* Reads, plans, prints, and rewrites each method with every treatment and guard. Returns the reader's verdict. */
Refusal check_class(const uint8_t *bytes, size_t size);

/* `rewritten` is what class_rewrite() made of `file` by these orders. */
void check_rewritten(const ClassFile *file, const MethodOrder *orders, const Writer *rewritten);
