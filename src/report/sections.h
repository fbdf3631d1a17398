/* The parts that views are made of. NAME_build adds fields to the report's document, and NAME_write makes text of them.
 * A limit counts rows or branches, and 0 means all. A failed query is left for profile_check(). */
#pragma once

#include "report/document.h"

/* The run: what ran, and at the end what was lost or skipped and what measuring cost. */
void overview_build(Profile *profile, json_t *document);
void overview_write_header(const json_t *document, GString *out);
void overview_write_losses(const json_t *document, GString *out);
void overview_write_cost(const json_t *document, GString *out);

void summary_build(Profile *profile, int limit, json_t *document);
void summary_write(const json_t *document, GString *out);

void findings_build(Profile *profile, int limit, json_t *document);
void findings_write(const json_t *document, GString *out);
/* For the page, which lays them out itself: each finding's `label` and `subject`, `division` and `remarks`. */
void findings_add_words(json_t *document);

/* Sampled time by function. */
void flat_build(Profile *profile, int limit, json_t *document);
void flat_write(const json_t *document, GString *out);

/* Counted instructions and calls by function. */
#define COUNTED_FUNCTION_COLUMNS                                                                                       \
    "function_id, function, module, file, line, calls, exact, self_instructions, total_instructions, total_exact"
void counted_build(Profile *profile, int limit, json_t *document);
void counted_write(const json_t *document, GString *out);

/* The hottest source lines, by instructions or by sampled time. */
void lines_build(Profile *profile, int limit, json_t *document);
void lines_write(const json_t *document, GString *out);

/* These annotate the document's `functions`, as from listing_choose(). Of samples, source_build() gives each line its
 * `self_ns` in place of `instructions`. */
void source_build(Profile *profile, int limit, json_t *document);
void source_write(const json_t *document, GString *out);
void disassembly_build(Profile *profile, int limit, json_t *document);
void disassembly_write(const json_t *document, GString *out);

/* The phases of a profile of watch. phases_select() gives only the rows of their table, each in the place of its
 * number. */
json_t *phases_select(Profile *profile, int limit);
void phases_build(Profile *profile, int limit, json_t *document);
void phases_write(const json_t *document, GString *out);

/* Where threads wait, and each thread's time. */
void waits_build(Profile *profile, int limit, json_t *document);
void waits_write(const json_t *document, GString *out);
void threads_build(Profile *profile, int limit, json_t *document);
void threads_write(const json_t *document, GString *out);

/* Whether the waits are worth a place in a summary. */
#define TELLING_WAIT_SHARE 0.05
bool waits_are_telling(const json_t *document);

/* What probes counted and timed. */
void probed_build(Profile *profile, int limit, json_t *document);
void probed_write(const json_t *document, GString *out);

void top_down_build(Profile *profile, int limit, json_t *document);
void top_down_write(const json_t *document, GString *out);
void bottom_up_build(Profile *profile, int limit, json_t *document);
void bottom_up_write(const json_t *document, GString *out);
void contexts_build(Profile *profile, int limit, json_t *document);
void contexts_write(const json_t *document, GString *out);

void history_build(Profile *profile, int limit, json_t *document);
void history_write(const json_t *document, GString *out);

enum {
    STATUS_OF_SIGNALS = 128
};

/* Trees, and the inlined functions of the flat view, leave out what has less than this share of the whole. */
#define SMALLEST_SHARE_SHOWN 0.005

static inline const json_t *document_run(const json_t *document)
{
    return json_object_get(document, "run");
}

/* Brief pauses fall on all of a program alike, but a long one can hide a phase. */
static inline bool run_has_long_pause(const json_t *run)
{
    return field_number(run, "longest_sampling_pause_ns") > 0.1 * field_number(run, "wall_ns");
}

/* The running time of all samples, which shares are fractions of. */
static inline double document_sampled_ns(const json_t *document)
{
    return (double)field_count(document, "sampled_ns");
}

static inline bool document_mode_is(const json_t *document, const char *mode)
{
    return g_str_equal(field_text(document_run(document), "mode", ""), mode);
}

static inline double document_instructions(const json_t *document)
{
    return (double)field_count(document_run(document), "instructions");
}

/* Whether its work is in instructions, and not in time. */
static inline bool document_has_instructions(const json_t *document)
{
    return document_mode_is(document, "count") || document_mode_is(document, "flow");
}

/* Whether all that was counted ran on a JVM. */
static inline bool document_is_bytecode(const json_t *document)
{
    uint64_t bytecodes = field_count(document_run(document), "bytecodes");
    return bytecodes > 0 && bytecodes == field_count(document_run(document), "instructions");
}

/* Whichever of the two the profile's shares are fractions of. */
static inline double document_whole(const json_t *document)
{
    return document_mode_is(document, "count") ? document_instructions(document) : document_sampled_ns(document);
}

static inline bool document_conclusion_is(const json_t *document, const char *conclusion)
{
    return g_str_equal(field_text(document_run(document), "conclusion", ""), conclusion);
}

static inline size_t limit_count(int limit, size_t count)
{
    return limit > 0 ? MIN((size_t)limit, count) : count;
}

/* SQL's LIMIT takes -1 for all. */
static inline int limit_sql(int limit)
{
    return limit > 0 ? limit : -1;
}
