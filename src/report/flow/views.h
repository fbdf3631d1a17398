/* The views of a profile of `sonde flow`. They work as those of report/sections.h do. */
#pragma once

#include "report/sections.h"

/* The summary: what to run in parallel, what stands in the way elsewhere, and what threads share. */
void advice_build(Profile *profile, int limit, json_t *document);
void advice_write(const json_t *document, GString *out);

/* The heaviest loops, each after the one around it. Under a limit, those with too small a share are left out. */
void nest_build(Profile *profile, int limit, json_t *document);
void nest_write(const json_t *document, GString *out);
void nest_build_down_to(Profile *profile, int limit, double least_share, json_t *document);

/* Gives each of the document's `loops`, as from loops_choose(), its variables and its dependences. */
void dependences_build(Profile *profile, int limit, json_t *document);
void dependences_write(const json_t *document, GString *out);
void loops_add_dependences(Profile *profile, const json_t *loops, int limit);

void tasks_build(Profile *profile, int limit, json_t *document);
void tasks_write(const json_t *document, GString *out);

void thread_flows_build(Profile *profile, int limit, json_t *document);
void thread_flows_write(const json_t *document, GString *out);
