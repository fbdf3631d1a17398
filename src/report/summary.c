#include "report/summary.h"

#include "report/answer.h"

char *report_summary(Profile *profile, GError **error)
{
    return report_answer(profile,
                         "SELECT function, module, self_ns, total_ns, calls FROM functions"
                         " ORDER BY self_ns DESC, calls DESC LIMIT 15",
                         ANSWER_TABLE, error);
}
