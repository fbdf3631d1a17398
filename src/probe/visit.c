#include "probe/visit.h"

#include "probe/remains.h"

static void note_own_remains(const Process *process, const char *failure, void *draft)
{
    g_autofree char *what = g_strdup_printf("cleaning process %d", process->pid);
    if (failure)
        draft_add_skipped(draft, what, failure);
}

static void note_old_remains(const Process *process, const char *failure, void *draft)
{
    note_own_remains(process, failure, draft);
    if (!failure)
        draft_set_integer(draft, "cleaned_up", true);
}

bool visit_begin(Session *session, GError **error)
{
    if (!target_is_attached(session->target))
        return true;
    if (!remains_check_abandoned(session->target, error))
        return false;
    remains_remove(session->target, note_old_remains, session->draft);
    return true;
}

void visit_end(Session *session)
{
    session_waive_own_time(session);
    remains_remove(session->target, note_own_remains, session->draft);
    if (target_is_attached(session->target))
        session_charge_stop_work(session, 0);
    target_leave(session->target);
}
