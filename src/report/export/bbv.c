/* SimPoint's frequency vectors: a line for each interval, as in "T:45:1024 :189:99343". Dimensions count from 1.
 *
 * SimPoint knows an interval by its line's place, and scales each vector to a sum of 1. So an interval in which nothing
 * ran still has a line, with a dimension of its own. */
#include "base/clock.h"
#include "report/export/formats.h"

#include <inttypes.h>

#define USUAL_INTERVAL_NS (100 * MILLISECONDS)

enum {
    MOST_INTERVALS = 100 * 1000,
    IDLE_DIMENSION = 1
};

/* The query gives an interval from 0, a dimension and a count, in that order. */
static GBytes *write_vectors(Profile *profile, const char *sql, uint64_t intervals, const char *remark)
{
    GString *out = g_string_new(NULL);
    g_autoptr(Query) query = profile_query(profile, sql);
    bool has_row = profile_next_row(profile, query);
    for (uint64_t interval = 0; interval < intervals; interval++) {
        size_t start = g_string_append_c(out, 'T')->len;
        for (; has_row && column_count(query, 0) <= interval; has_row = profile_next_row(profile, query))
            g_string_append_printf(out, ":%" PRIu64 ":%" PRIu64 " ", IDLE_DIMENSION + column_count(query, 1),
                                   column_count(query, 2));
        if (out->len == start)
            g_string_append_printf(out, ":%d:1 ", IDLE_DIMENSION);
        g_string_append_c(out, '\n');
    }
    g_string_append_printf(out, "# %s Dimension %d marks an interval without samples.\n", remark, IDLE_DIMENSION);
    return g_string_free_to_bytes(out);
}

static GBytes *write_signatures(const Export *export)
{
    Profile *profile = export->profile;
    if (!profile_number(profile, "SELECT count(*) FROM _hits") ||
        json_object_get(document_run(export->overview), "devices")) {
        fail(export->error, SONDE_ERROR_USAGE,
             "the bbv format needs the signatures of one run's intervals, which %s lacks; run: sonde watch -- CMD",
             profile_name(profile));
        return NULL;
    }
    return write_vectors(
        profile, "SELECT interval - 1, bucket + 1, hits FROM _hits WHERE hits > 0 ORDER BY 1, 2",
        (uint64_t)profile_number(profile, "SELECT count(*) FROM intervals"),
        "A line for each row of the table intervals, with the samples in each bucket of its signature.");
}

/* Time that no sample saw has no moment of its own. */
#define TIMED_SAMPLES "FROM samples s JOIN contexts c ON c.id = context WHERE state = 'running' AND cause != 'unseen'"

static GBytes *write_samples(const Export *export)
{
    Profile *profile = export->profile;
    if (!profile_number(profile, "SELECT count(*) " TIMED_SAMPLES)) {
        fail(export->error, SONDE_ERROR_USAGE, "%s has no samples of running code; give the program more work",
             profile_name(profile));
        return NULL;
    }
    uint64_t last_ns = (uint64_t)profile_number(profile, "SELECT max(max(time_ns), 0) " TIMED_SAMPLES);
    uint64_t interval_ns = (last_ns / USUAL_INTERVAL_NS / MOST_INTERVALS + 1) * USUAL_INTERVAL_NS;
    g_autofree char *sql =
        g_strdup_printf("SELECT time_ns / %" PRIu64 ", function_id, max(sum(weight_ns) / 1000, 1) " TIMED_SAMPLES
                        " GROUP BY 1, 2 ORDER BY 1, 2",
                        interval_ns);
    g_autofree char *remark =
        g_strdup_printf("A line for each %" PRIu64 " ms, with each function's own microseconds under its id plus 1.",
                        interval_ns / MILLISECONDS);
    return write_vectors(profile, sql, last_ns / interval_ns + 1, remark);
}

GBytes *bbv_write(Export *export)
{
    return document_mode_is(export->overview, "watch") ? write_signatures(export) : write_samples(export);
}
