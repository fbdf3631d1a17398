#include "target/pacer.h"

#include "base/clock.h"
#include "target/load.h"

#include <errno.h>
#include <sys/time.h>
#include <unistd.h>

/* Out of the promise's slack, so that an ordinary start or finish is not drawn out. */
#define UNPACED_NS (8 * MILLISECONDS)
#define STINT_NS (2 * MILLISECONDS)

static struct {
    bool is_on;
    double share;
    sigset_t urgent;
    Load load;
    int64_t cpu_ns; /* that has been made up for */
} pacer;

static void set_timer(int64_t period_ns)
{
    struct timeval period = {.tv_usec = period_ns / MICROSECONDS};
    setitimer(ITIMER_PROF, &(struct itimerval){period, period}, NULL);
}

static void rest(G_GNUC_UNUSED int signal)
{
    int saved_errno = errno;
    int64_t used_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - pacer.cpu_ns;
    pacer.cpu_ns += MAX(used_ns, 0);
    load_read_runnable(&pacer.load);
    if (used_ns > 0 && !load_leaves_cpu_idle(&pacer.load)) {
        struct timespec length = timespec_from_ns((int64_t)((double)used_ns / pacer.share) - used_ns);
        int urgent = sigtimedwait(&pacer.urgent, NULL, &length);
        if (urgent > 0) {
            set_timer(0);
            kill(getpid(), urgent);
        }
    }
    errno = saved_errno;
}

void pacer_begin(double share, const sigset_t *urgent)
{
    if (pacer.is_on || share >= 1)
        return;
    pacer.is_on = true;
    pacer.share = share;
    pacer.urgent = *urgent;
    pacer.load = load_open();
    pacer.cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) + UNPACED_NS;
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = rest, .sa_flags = SA_RESTART}, NULL);
    set_timer(STINT_NS);
}

void pacer_end(void)
{
    if (!pacer.is_on)
        return;
    set_timer(0);
    pacer.is_on = false;
    load_clear(&pacer.load);
}
