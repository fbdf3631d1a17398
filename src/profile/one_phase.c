#include "profile/one_phase.h"

#include "base/scoped.h"
#include "profile/draft_rows.h"
#include "profile/image.h"
#include "profile/load.h"

static bool check_phase(Profile *profile, unsigned phase, GError **error)
{
    unsigned count = (unsigned)profile_number(profile, "SELECT count(*) FROM phases");
    if (!profile_check(profile, error))
        return false;
    if (count == 0)
        return fail(error, SONDE_ERROR_USAGE, "%s has no phases; run: sonde watch -- CMD", profile_name(profile));
    return phase <= count || fail(error, SONDE_ERROR_USAGE, "the last phase of %s is %u; list them with --phases",
                                  profile_name(profile), count);
}

static void keep_samples(Draft *draft, unsigned phase)
{
    guint kept = 0;
    int64_t unprofiled_ns = 0;
    EACH_ITEM (SampleRow, sample, draft->samples) {
        if (sample->phase != phase)
            continue;
        const FunctionRow *function = draft_function_row(draft, draft_context_key(draft, sample->context)->function);
        unprofiled_ns += g_str_equal(function->name, "[unprofiled]") ? sample->weight_ns : 0;
        g_array_index(draft->samples, SampleRow, kept++) = *sample;
    }
    g_array_set_size(draft->samples, kept);
    draft_set_integer(draft, "unprofiled_ns", unprofiled_ns);
    for (FunctionId id = 1; id <= draft->functions->len; id++)
        g_clear_pointer(&draft_function_row(draft, id)->figures, g_free);
}

static void describe_phase(Draft *draft, unsigned phase)
{
    double cpu_ns = 0;
    EACH_ITEM (PhaseRow, row, draft->phases)
        cpu_ns += (double)row->cpu_ns;
    const PhaseRow *row = &g_array_index(draft->phases, PhaseRow, phase - 1);
    draft_set_integer(draft, "phase", phase);
    draft_set_text(draft, "phase_label", row->label);
    draft_set_real(draft, "phase_share", (double)row->cpu_ns / fmax(cpu_ns, 1));
    draft_set_integer(draft, "samples", (int64_t)row->samples);
    draft_set_integer(draft, "intervals", (int64_t)row->intervals);
    draft_set_integer(draft, "intervals_profiled", (int64_t)row->intervals_profiled);
}

Profile *profile_of_one_phase(Profile *profile, unsigned phase, GError **error)
{
    g_autoptr(Draft) draft = check_phase(profile, phase, error) ? draft_read(profile, error) : NULL;
    if (!draft)
        return NULL;
    keep_samples(draft, phase);
    describe_phase(draft, phase);
    g_autoptr(GBytes) image = image_build(draft, error);
    return image ? profile_open_bytes(image, profile_name(profile), error) : NULL;
}
