/* Makes a lack of memory or space end a reading command as any other error does. Left alone, GLib would abort, jansson
 * would drop values in silence, and SQLite's failures would pass for damage. */
#pragma once

/* Call it before the first profile is opened. */
void exhaustion_watch(void);
