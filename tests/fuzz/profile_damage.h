/* Damages a profile as a script of bytes says. Most steps go through SQL, since a byte changed at random seldom gets
 * past SQLite. The fuzzer and the unit tests share it. */
#pragma once

#include "binary/reader.h"

#include <glib.h>

/* Any bytes are a script. `donor` is another profile, from which tables may be taken. Each step is added to `log`. */
GBytes *profile_damage(GBytes *image, GBytes *donor, Reader script, GString *log);
