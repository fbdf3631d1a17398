/* A cgroup's limit on CPU time, in either version of cgroups. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    char *cgroup; /* as /proc names it */
    char *folder;
    double cpus;
} CpuLimit;

/* The tightest of those on the process's cgroup and above it, or NULL. */
CpuLimit *cpu_limit_find(pid_t pid);
void cpu_limit_free(CpuLimit *limit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CpuLimit, cpu_limit_free)

/* For how long it has kept threads off a CPU, added up over the CPUs. */
int64_t cpu_limit_throttled_ns(const CpuLimit *limit);
