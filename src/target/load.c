#include "target/load.h"

#include "base/clock.h"
#include "base/scoped.h"

#include <fcntl.h>
#include <sched.h>

/* The kernel counts idle time in steps of 10 ms. */
#define SLOW_READING_PERIOD_NS (100 * MILLISECONDS)
#define LEAST_IDLE_CPUS 0.6

static unsigned count_cpus(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (unsigned)CPU_COUNT(&cpus) : g_get_num_processors();
}

Load load_open(void)
{
    return (Load){open("/proc/loadavg", O_RDONLY | O_CLOEXEC), open("/proc/uptime", O_RDONLY | O_CLOEXEC), count_cpus(),
                  .own_limit = cpu_limit_find(getpid())};
}

void load_clear(Load *load)
{
    fd_close(&load->load_fd);
    fd_close(&load->uptime_fd);
    g_clear_pointer(&load->own_limit, cpu_limit_free);
}

/* Threads that are tied to some CPUs, or that wake in bursts, can be many while another CPU idles. */
static void read_slowly(Load *load, int64_t now_ns)
{
    char line[64] = "";
    double idle_s =
        pread(load->uptime_fd, line, sizeof line - 1, 0) > 0 ? g_ascii_strtod(strchrnul(line, ' '), NULL) : 0;
    double idle_cpus = (idle_s - load->idle_s) * SECONDS / (double)(now_ns - load->read_ns);
    bool may_use_any = load->cpu_count == sysconf(_SC_NPROCESSORS_ONLN);
    load->has_idled = load->read_ns && may_use_any && idle_cpus >= LEAST_IDLE_CPUS;
    load->idle_s = idle_s;

    int64_t throttled_ns = load->own_limit ? cpu_limit_throttled_ns(load->own_limit) : 0;
    load->is_throttled = load->read_ns && throttled_ns > load->throttled_ns;
    load->throttled_ns = throttled_ns;
    load->read_ns = now_ns;
}

void load_read(Load *load)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns - load->read_ns >= SLOW_READING_PERIOD_NS)
        read_slowly(load, now_ns);
    load_read_runnable(load);
}

void load_read_runnable(Load *load)
{
    /* 0.10 0.20 0.30 RUNNABLE/ALL NEWEST */
    char line[128] = "";
    char *slash = pread(load->load_fd, line, sizeof line - 1, 0) > 0 ? strchr(line, '/') : NULL;
    load->newest_pid = slash ? strtol(strrchr(line, ' '), NULL, 10) : load->newest_pid + 1;
    if (!slash)
        return;
    *slash = '\0';
    load->runnable = strtol(strrchr(line, ' '), NULL, 10);
}

bool load_leaves_cpu_idle(const Load *load)
{
    return (load->runnable <= (long)load->cpu_count || load->has_idled) && !load->is_throttled;
}
