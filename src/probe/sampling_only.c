/* For a build without probes: there is never a meter, nor anything to clean out of a target. */
#include "probe/roster.h"
#include "probe/visit.h"

Meter *meter_new(G_GNUC_UNUSED Session *session, GError **error)
{
    fail(error, SONDE_ERROR_DECLINED, "probes need x86-64, and this is " CPU_NAME);
    return NULL;
}

bool visit_begin(G_GNUC_UNUSED Session *session, G_GNUC_UNUSED GError **error)
{
    return true;
}

void visit_end(Session *session)
{
    session_waive_own_time(session);
    target_leave(session->target);
}

/* Callers reach the rest only through a meter, so it only has to link. */
static __attribute__((used)) void needs_meter(void)
{
    g_assert_not_reached();
}

#define NEEDS_METER(function) __asm__(".globl " #function "\n.set " #function ", needs_meter")

NEEDS_METER(meter_add);
NEEDS_METER(meter_finish);
NEEDS_METER(meter_free);
NEEDS_METER(meter_patcher);
NEEDS_METER(meter_price_watching);
NEEDS_METER(meter_step);
NEEDS_METER(patcher_listen);
NEEDS_METER(patcher_read_stale_maps);
NEEDS_METER(patcher_study);
NEEDS_METER(roster_add_to_draft);
NEEDS_METER(roster_fall_behind);
NEEDS_METER(roster_free);
NEEDS_METER(roster_look_for_new_code);
NEEDS_METER(roster_new);
