/* Which classes are counted, and which of the JDK's methods need more than probes. */
#pragma once

#include "jvm/records.h"

/* By --include and --exclude. The first notes which of them have matched a class. */
bool policy_includes(Name class_name);
bool policy_includes_scheduler(void);

/* What the JDK generates to link lambdas and method handles. Its callees show as those of its caller. */
bool policy_is_glue(Name class_name);

/* Sets the order's treatment and guard, and returns the method's flags. */
uint8_t policy_treat(const ClassRecord *class, Member method, uint16_t access, MethodOrder *order);
