#include "target/cpu_limit.h"

#include "base/clock.h"
#include "target/procfs.h"

#define VERSION_1_ROOT "/sys/fs/cgroup/cpu"
#define VERSION_2_ROOT "/sys/fs/cgroup"

static char *read_in(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* 0 or less for no limit. */
static double read_cpus(const char *folder, bool is_version_1)
{
    g_autofree char *quota = read_in(folder, is_version_1 ? "cpu.cfs_quota_us" : "cpu.max");
    g_autofree char *period = is_version_1 ? read_in(folder, "cpu.cfs_period_us") : g_strdup(strchrnul(quota, ' '));
    return g_ascii_strtod(quota, NULL) / MAX(g_ascii_strtod(period, NULL), 1);
}

/* Lines are "NUMBER:CONTROLLERS:PATH". Version 2 lists no controllers, and has those that version 1 hasn't. */
static char *find_cgroup(pid_t pid, bool *is_version_1)
{
    g_autofree char *text = procfs_read(pid, pid, "cgroup");
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
    for (char **line = lines; *line && **line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        g_auto(GStrv) controllers = g_strv_length(fields) == 3 ? g_strsplit(fields[1], ",", -1) : NULL;
        *is_version_1 = controllers && g_strv_contains((const char *const *)controllers, "cpu");
        if (*is_version_1 || (controllers && !*controllers))
            return g_strdup(fields[2]);
    }
    return NULL;
}

/* In a container the mount may show only the container's own cgroup, which is then found at the top. */
CpuLimit *cpu_limit_find(pid_t pid)
{
    bool is_version_1;
    g_autofree char *cgroup = find_cgroup(pid, &is_version_1);
    CpuLimit *tightest = NULL;
    for (char *end = cgroup ? strchr(cgroup, '\0') : NULL; end; end = strrchr(cgroup, '/')) {
        *end = '\0';
        g_autofree char *folder = g_strconcat(is_version_1 ? VERSION_1_ROOT : VERSION_2_ROOT, cgroup, NULL);
        double cpus = read_cpus(folder, is_version_1);
        if (cpus <= 0 || (tightest && tightest->cpus <= cpus))
            continue;
        g_clear_pointer(&tightest, cpu_limit_free);
        tightest = g_new(CpuLimit, 1);
        *tightest = (CpuLimit){g_strdup(*cgroup ? cgroup : "/"), g_steal_pointer(&folder), cpus};
    }
    return tightest;
}

void cpu_limit_free(CpuLimit *limit)
{
    g_free(limit->cgroup);
    g_free(limit->folder);
    g_free(limit);
}

int64_t cpu_limit_throttled_ns(const CpuLimit *limit)
{
    g_autofree char *text = read_in(limit->folder, "cpu.stat");
    const char *ns = strstr(text, "throttled_time ");
    const char *us = strstr(text, "throttled_usec ");
    return ns || us ? strtoll(strchr(ns ?: us, ' '), NULL, 10) * (ns ? 1 : MICROSECONDS) : 0;
}
