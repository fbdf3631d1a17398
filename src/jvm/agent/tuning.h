/* Sets those of HotSpot's flags that the counts or their speed depend on, unless the user has.
 * On the command line they would show in the program's arguments, and a JDK that lacks one would not start. */
#pragma once

/* Call it before the compilers start. It does nothing in another kind of JVM. */
void tuning_apply(void);
