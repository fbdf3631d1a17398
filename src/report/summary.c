#include "report/summary.h"

#include "report/sections.h"
#include "report/view.h"
#include "report/words.h"

void summary_build(Profile *profile, int limit, json_t *document)
{
    if (document_mode_is(document, "probe")) {
        probed_build(profile, limit, document);
        return;
    }
    if (document_mode_is(document, "diagnose"))
        findings_build(profile, limit, document);
    if (json_array_size(json_object_get(document, "findings")) > 0)
        return;
    flat_build(profile, limit, document);
    if (!document_mode_is(document, "watch"))
        waits_build(profile, limit, document);
    else if (!field_count(document_run(document), "phase"))
        phases_build(profile, limit, document);
}

/* Where a diagnosis found nothing, the flat profile follows its verdict; but not one too thin to mean anything. */
void summary_write(const json_t *document, GString *out)
{
    if (json_object_get(document, "probed"))
        probed_write(document, out);
    if (json_object_get(document, "findings"))
        findings_write(document, out);
    if (json_array_size(json_object_get(document, "phases")) > 0)
        phases_write(document, out);
    if (!json_object_get(document, "functions") || document_conclusion_is(document, "too_short"))
        return;
    if (!document_conclusion_is(document, "idle")) {
        append_break(out);
        flat_write(document, out);
    }
    if (waits_are_telling(document)) {
        append_break(out);
        waits_write(document, out);
    }
}

char *report_summary(Profile *profile, GError **error)
{
    return report_view(profile, &(ViewRequest){.view = "summary", .limit = LIMIT_DEFAULT}, error);
}
