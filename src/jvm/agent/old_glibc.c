#include <sys/syscall.h>
#include <unistd.h>

/* Glibc has had it only since 2.30. */
pid_t gettid(void)
{
    return (pid_t)syscall(SYS_gettid);
}
