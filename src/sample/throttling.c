#include "sample/throttling.h"

#include "base/scoped.h"
#include "profile/draft_rows.h"
#include "target/cpu_limit.h"

/* A process's cgroup is looked up only once it has waited this long, and again each time that has doubled. */
#define LEAST_QUEUED_NS (10 * MILLISECONDS)

typedef struct {
    double queued_ns;
    double ready_ns; /* running or queued */
} Demand;

typedef struct {
    CpuLimit *limit;
    Demand demand; /* of its threads, now and when it was found */
    Demand first_demand;
    int64_t first_throttled_ns;
    int64_t found_ns;
    double share; /* of their queueing */
} Group;

typedef struct {
    Group *group;
    int64_t next_queued_ns;
} Member;

struct Throttling {
    Session *session;
    GPtrArray *groups;
    GHashTable *members; /* by pid */
};

static void group_free(void *data)
{
    cpu_limit_free(((Group *)data)->limit);
    g_free(data);
}

Throttling *throttling_new(Session *session)
{
    Throttling *throttling = g_new(Throttling, 1);
    *throttling = (Throttling){session, g_ptr_array_new_with_free_func(group_free),
                               g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return throttling;
}

void throttling_free(Throttling *throttling)
{
    g_ptr_array_unref(throttling->groups);
    g_hash_table_unref(throttling->members);
    g_free(throttling);
}

static Group *find_group(const Throttling *throttling, pid_t pid)
{
    g_autoptr(CpuLimit) limit = cpu_limit_find(pid);
    if (!limit)
        return NULL;
    EACH_POINTER (Group, group, throttling->groups)
        if (g_str_equal(group->limit->folder, limit->folder))
            return group;
    Group *group = g_new0(Group, 1);
    group->limit = g_steal_pointer(&limit);
    g_ptr_array_add(throttling->groups, group);
    return group;
}

static Group *group_of(const Throttling *throttling, const ThreadRow *thread)
{
    Member *member = g_hash_table_lookup(throttling->members, GINT_TO_POINTER(thread->process));
    int64_t queued_ns = thread->ns[THREAD_RUNNABLE];
    if (member && (member->group || queued_ns < member->next_queued_ns))
        return member->group;
    if (queued_ns < LEAST_QUEUED_NS)
        return NULL;
    member = g_new(Member, 1);
    *member = (Member){find_group(throttling, thread->process), 2 * queued_ns};
    g_hash_table_insert(throttling->members, GINT_TO_POINTER(thread->process), member);
    return member->group;
}

/* While a CPU is kept from the cgroup, every thread that queues on it waits. */
static void update_share(Group *group, int64_t now_ns, unsigned cpu_count)
{
    int64_t throttled_ns = cpu_limit_throttled_ns(group->limit);
    if (!group->found_ns) {
        group->found_ns = MAX(now_ns, 1);
        group->first_throttled_ns = throttled_ns;
        group->first_demand = group->demand;
    }
    double queued_ns = group->demand.queued_ns - group->first_demand.queued_ns;
    double crowd = (group->demand.ready_ns - group->first_demand.ready_ns) /
                   ((double)MAX(now_ns - group->found_ns, 1) * cpu_count);
    /* The cgroup may have gone with its last process. */
    if (queued_ns > 0 && throttled_ns >= group->first_throttled_ns && throttled_ns > 0)
        group->share = fmin((double)(throttled_ns - group->first_throttled_ns) * fmax(crowd, 1) / queued_ns, 1);
}

void throttling_update(Throttling *throttling)
{
    Session *session = throttling->session;
    EACH_POINTER (Group, group, throttling->groups)
        group->demand = (Demand){0};
    EACH_POINTER (ThreadRow, thread, session->draft->threads) {
        Group *group = group_of(throttling, thread);
        if (!group)
            continue;
        group->demand.queued_ns += (double)thread->ns[THREAD_RUNNABLE];
        group->demand.ready_ns += (double)(thread->ns[THREAD_RUNNABLE] + thread->ns[THREAD_RUNNING]);
    }
    double most_ns = 0;
    EACH_POINTER (Group, group, throttling->groups) {
        update_share(group, session_now_ns(session), target_cpu_count(session->target));
        if (group->share * group->demand.queued_ns <= most_ns)
            continue;
        most_ns = group->share * group->demand.queued_ns;
        draft_set_text(session->draft, "cgroup", group->limit->cgroup);
        draft_set_real(session->draft, "cgroup_cpus", group->limit->cpus);
    }
    EACH_POINTER (ThreadRow, thread, session->draft->threads) {
        const Group *group = most_ns > 0 ? group_of(throttling, thread) : NULL;
        thread->throttled_ns = group ? (int64_t)(group->share * (double)thread->ns[THREAD_RUNNABLE]) : 0;
    }
}
