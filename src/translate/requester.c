#include "translate/requester.h"

#include "base/scoped.h"
#include "target/procfs.h"

#include <fcntl.h>

static bool is_descendant(pid_t tid)
{
    TaskStat stat = {.parent = tid};
    while (stat.parent > 0 && procfs_stat(stat.parent, stat.parent, &stat))
        if (stat.parent == getpid())
            return true;
    return false;
}

static bool has_ticket(pid_t tid, const Request *request, uint64_t request_addr)
{
    scoped_fd memory_fd = procfs_open(tid, tid, "mem", O_RDONLY);
    uint64_t ticket;
    return pread(memory_fd, &ticket, sizeof ticket, (off_t)request->ticket_addr) == sizeof ticket &&
           ticket == request_addr;
}

static pid_t search_below(pid_t pid, const Request *request, uint64_t request_addr)
{
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GArray) children = g_array_new(FALSE, FALSE, sizeof(pid_t));
    procfs_list_threads(pid, tids);
    EACH_ITEM (pid_t, tid, tids) {
        if (pid != getpid() && procfs_inner_id(pid, *tid) == request->tid && has_ticket(*tid, request, request_addr))
            return *tid;
        procfs_list_children(pid, *tid, children);
    }
    pid_t found = 0;
    EACH_ITEM (pid_t, child, children)
        found = found ?: search_below(*child, request, request_addr);
    return found;
}

pid_t requester_find(const Request *request, uint64_t request_addr)
{
    bool has_our_id = is_descendant(request->tid) && has_ticket(request->tid, request, request_addr);
    return has_our_id ? request->tid : search_below(getpid(), request, request_addr);
}
