/* What follows a method's code and refers to its offsets: handlers, frames, lines and the names of locals. */
#pragma once

#include "classfile/layout.h"
#include "classfile/pool.h"

/* Writes the rest of a Code attribute. Other attributes than these are dropped: the JVM reads none, and their offsets
 * would be wrong. False if a table is malformed, or there are too many. */
bool code_tables_rewrite(Pool *pool, const Layout *layout, Writer *out);

/* Fills in the source line of each byte of the code, or 0. */
void code_tables_read_lines(const ClassFile *file, const Method *method, uint16_t *lines);
