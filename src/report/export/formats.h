/* The writers behind export_profile(). Damage that they meet is left for profile_check(). */
#pragma once

#include "report/function_table.h"
#include "report/sections.h"
#include "report/stacks.h"
#include "report/words.h"

typedef struct {
    Profile *profile;
    const json_t *overview;
    const FunctionTable *functions;
    Stacks *stacks; /* as it was read; a writer may rework it */
    TimeKind time;
    Folding folding;
    GError **error; /* set where a writer returns NULL */
} Export;

GBytes *pprof_write(Export *export);
GBytes *folded_write(Export *export);
GBytes *callgrind_write(Export *export);
GBytes *trace_write(Export *export);
GBytes *dot_write(Export *export);
GBytes *bbv_write(Export *export);

static inline const char *export_run_text(const Export *export, const char *key)
{
    return field_text(document_run(export->overview), key, "");
}

/* The unit of counts, in the plural. */
static inline const char *export_count_unit(const Export *export)
{
    return instructions_word(document_is_bytecode(export->overview));
}
