#include "target/claim.h"

#include <fcntl.h>
#include <unistd.h>

void claim_take(const Process *process)
{
    fcntl(process->memory_fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK, .l_start = getpid(), .l_len = 1});
}

pid_t claim_rival(const Process *process)
{
    struct flock below_and_above[] = {{F_WRLCK, .l_len = getpid()}, {F_WRLCK, .l_start = getpid() + 1}};
    for (struct flock *lock = below_and_above; lock < below_and_above + G_N_ELEMENTS(below_and_above); lock++)
        if (fcntl(process->memory_fd, F_OFD_GETLK, lock) == 0 && lock->l_type != F_UNLCK)
            return (pid_t)lock->l_start;
    return 0;
}
