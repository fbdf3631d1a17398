#include "search/inquiry.h"

#include "base/clock.h"
#include "base/symbol_name.h"
#include "profile/draft_rows.h"
#include "profile/paths.h"

/* A picture takes a pass over all the tolls, so they come ever more rarely. */
#define SHORTEST_WINDOW_NS (25 * MILLISECONDS)

enum {
    WINDOW_GROWTH_DIVISOR = 12
};

static bool is_system(FunctionId function, void *draft)
{
    const FunctionRow *row = draft_function_row(draft, function);
    return row->is_system || name_is_cxx_library(row->name);
}

static Pile pile_new(Draft *draft)
{
    return (Pile){evidence_new(is_system, draft), tolls_new(draft)};
}

static void pile_clear(Pile *pile)
{
    evidence_free(pile->evidence);
    tolls_clear(&pile->tolls);
}

Inquiry *inquiry_new(Catalog *catalog, Strategy strategy, bool is_confined, HintSource *hints, void *hint_data)
{
    Draft *draft = catalog_draft(catalog);
    Inquiry *inquiry = g_new(Inquiry, 1);
    *inquiry = (Inquiry){catalog,         draft,           is_confined,
                         pile_new(draft), pile_new(draft), .places = g_array_new(FALSE, FALSE, sizeof(Place))};
    inquiry->search = search_new(strategy, inquiry->searched.evidence);
    search_take_hints(inquiry->search, hints, hint_data);
    inquiry->waits = wait_search_new(search_history(inquiry->search), hints, hint_data);
    inquiry->picture = picture_take(&inquiry->searched.tolls, is_confined);
    return inquiry;
}

void inquiry_free(Inquiry *inquiry)
{
    picture_clear(&inquiry->picture);
    wait_search_free(inquiry->waits);
    search_free(inquiry->search);
    pile_clear(&inquiry->searched);
    pile_clear(&inquiry->compared);
    g_array_unref(inquiry->places);
    g_free(inquiry);
}

void inquiry_add(Inquiry *inquiry, const SampleRow *sample, int64_t grain_ns)
{
    if (sample->scope == SCOPE_OUTSIDE || sample->weight_ns == 0)
        return;
    const Pile *pile = sample->scope == SCOPE_SEARCHED ? &inquiry->searched : &inquiry->compared;
    tolls_add(&pile->tolls, sample, grain_ns);
    if (sample->cause != CAUSE_CPU)
        return;
    path_list(inquiry->draft, sample->context, sample->offset, inquiry->places);
    evidence_add(pile->evidence, (const Place *)inquiry->places->data, inquiry->places->len, (double)sample->weight_ns);
}

double inquiry_cpu_share(const Inquiry *inquiry)
{
    return share_of(picture_ns(&inquiry->picture, HYPOTHESIS_CPU), inquiry->picture.whole).value;
}

/* Queueing is left out here, or a busy machine would hide the very functions that keep it busy. */
static void take_picture(Inquiry *inquiry, int64_t now_ns, bool is_last)
{
    Picture *picture = &inquiry->picture;
    picture_clear(picture);
    *picture = picture_take(&inquiry->searched.tolls, inquiry->is_confined);
    wait_search_step(inquiry->waits, picture, now_ns, is_last);
    tolls_begin_window(&inquiry->searched.tolls);
    double unqueued_ns =
        picture->whole.ns - picture_ns(picture, HYPOTHESIS_RUNQUEUE) - picture_ns(picture, HYPOTHESIS_THROTTLED);
    if (unqueued_ns > 0)
        search_set_weight(inquiry->search, fmin(picture_ns(picture, HYPOTHESIS_CPU) / unqueued_ns, 1));
    inquiry->next_picture_ns = now_ns + MAX(SHORTEST_WINDOW_NS, now_ns / WINDOW_GROWTH_DIVISOR);
}

void inquiry_step(Inquiry *inquiry, int64_t now_ns)
{
    if (now_ns >= inquiry->next_picture_ns)
        take_picture(inquiry, now_ns, false);
    if (inquiry->searched.evidence->samples > inquiry->samples_searched)
        search_step(inquiry->search, now_ns);
    inquiry->samples_searched = inquiry->searched.evidence->samples;
}

void inquiry_finish(Inquiry *inquiry, int64_t now_ns)
{
    take_picture(inquiry, now_ns, true);
    search_finish(inquiry->search, now_ns);
}
