/* The phrases that all kinds of findings share. They read debug information, so wait until the run is over. */
#pragma once

#include "base/text.h"
#include "search/inquiry.h"

#define NEARLY_ALL 0.9
#define WORTH_NAMING 0.1 /* of a finding's time */

enum {
    NAME_WIDTH = 44,
    LISTED = 3,
};

/* A finding while it is put into words. */
typedef struct {
    const Inquiry *inquiry;
    GString *text;
    double whole_ns; /* what its shares are of */
    FindingRow row;
} Prose;

Prose prose_begin(const Inquiry *inquiry, Hypothesis kind, Share share, int64_t found_at_ns);

/* Adds the finding to the draft, and frees the text. */
void prose_end(Prose *prose);

void prose_add(const Prose *prose, const char *format, ...) G_GNUC_PRINTF(2, 3);
void prose_add_name(const Prose *prose, FunctionId function);
void prose_add_source(const Prose *prose, const SourceFrame *frame);
ShortText prose_share(const Prose *prose, double ns);

/* Where an instruction lies in the program's own source, which a library's headers are no part of. */
typedef struct {
    SourceFrame inner;   /* without a file, if there is no line */
    SourceFrame between; /* the call at which that was inlined, if that has been inlined too */
    SourceFrame outer;   /* the outermost such call, or else the same as `inner` */
} OwnLines;

/* Code that is all a library's has the line in its real function. */
OwnLines prose_own_lines(const Prose *prose, Place place);

static inline bool is_same_line(const SourceFrame *a, const SourceFrame *b)
{
    return a->line == b->line && g_strcmp0(a->file, b->file) == 0;
}

/* "rank 2 (pid 4314)" or "thread 4315 (worker)". The caller frees it. */
char *prose_thread_name(const ThreadRow *thread);

/* A line on the loop that holds most of these Portions of one function, if one does. The loop joins the history too. */
bool prose_explain_loop(Prose *prose, const GArray *portions, uint32_t experiment);

/* A line on the threads or processes that have these Charges, unless there is only one that works at all. */
void prose_explain_machine(Prose *prose, const GArray *charges);

/* With --slower-than: a line that sets a slow call's part of `ns` against another call's part of `compared_ns`. */
void prose_compare(const Prose *prose, double ns, double compared_ns);
