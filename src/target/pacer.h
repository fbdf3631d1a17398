/* Spreads out work that can't be done in pieces, such as reading a vast module, while an attached target is short of a
 * CPU. A timer on sonde's own CPU time interrupts the work to rest. So there is one pacer, and nothing that must be on
 * time may go on under it: no stop, no probe, no calibration. */
#pragma once

#include <signal.h>

/* `share` is of one CPU's time. Any of the `urgent` signals, which are blocked, ends the rests and stays pending. */
void pacer_begin(double share, const sigset_t *urgent);
void pacer_end(void);
