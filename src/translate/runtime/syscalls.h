/* The program's system calls. Most go to the kernel as they are. */
#pragma once

#include "translate/runtime/block.h"

/* Makes the call that the block ends with, and aims the thread at what follows. */
void syscall_run(Thread *thread, const Block *from);
