/* One line of progress on the terminal's last row. The rows above it are made the scrolling region, so the target's
 * output goes by as usual and never meets it. There is one terminal, so the state is the process's. */
#pragma once

#include <stdbool.h>

bool progress_is_possible(void);
/* Gives the row back instead while sonde is in the background, or the target has taken over the screen. */
void progress_show(const char *line);
void progress_hide(void);
