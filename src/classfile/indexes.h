/* Rewriting adds constants after a class's own. An index past those would then mean something, and the JVM would load
 * a class that it refuses alone. So the reader checks each index that the JVM follows as it loads a class.
 * Those in code and in frames are checked with their method. */
#pragma once

#include "classfile/class_file.h"

/* The reader fails if the index lies past the pool. */
uint16_t index_read(const ClassFile *file, Reader *reader);

bool indexes_fit_in_constants(const ClassFile *file);
/* True of an attribute that the JVM passes over. What else is wrong with one stays wrong, so it isn't looked for. */
bool indexes_fit_in_attribute(const ClassFile *file, const Attribute *attribute);
