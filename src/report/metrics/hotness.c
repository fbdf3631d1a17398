/* How little of the code does most of the work, and how long its blocks are. */
#include "base/scoped.h"
#include "report/metrics/parts.h"

static const unsigned percents[] = {50, 90, 99, 100};

/* So many things that each ran this many instructions. */
typedef struct {
    uint64_t each, things;
} Batch;

static void batches_add(GArray *batches, uint64_t each, uint64_t things)
{
    Batch batch = {each, things};
    if (each > 0)
        g_array_append_val(batches, batch);
}

static int compare_hottest_first(const void *a, const void *b)
{
    return COMPARE(((const Batch *)b)->each, ((const Batch *)a)->each);
}

static uint64_t fewest_that_make(const GArray *batches, uint64_t instructions)
{
    uint64_t things = 0;
    EACH_ITEM (Batch, batch, batches) {
        if (instructions == 0)
            break;
        uint64_t taken = MIN(batch->things, instructions / batch->each + (instructions % batch->each > 0));
        things += taken;
        instructions -= MIN(instructions, taken * batch->each);
    }
    return things;
}

json_t *measure_hotness(const MetricScope *scope)
{
    const Ground *ground = scope->ground;
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(Batch));
    g_autoptr(GArray) blocks = g_array_new(FALSE, FALSE, sizeof(Batch));
    g_autoptr(GArray) instructions = g_array_new(FALSE, FALSE, sizeof(Batch));
    for (FunctionId id = 1; id <= function_table_last(ground->functions); id++)
        batches_add(functions, scope->holds[id] * function_table_at(ground->functions, id)->self, 1);
    EACH_ITEM (StaticBlock, block, ground->code.counts->blocks) {
        batches_add(blocks, scope->holds[block->function] * block->count * block->instructions, 1);
        batches_add(instructions, scope->holds[block->function] * block->count, block->instructions);
    }
    g_array_sort(functions, compare_hottest_first);
    g_array_sort(blocks, compare_hottest_first);
    g_array_sort(instructions, compare_hottest_first);

    json_t *rows = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(percents); i++) {
        uint64_t work = (uint64_t)(((unsigned __int128)scope->instructions * percents[i] + 99) / 100);
        json_array_append_new(rows, json_pack("{sfsososo}", "share", percents[i] / 100.0, "functions",
                                              document_count(fewest_that_make(functions, work)), "blocks",
                                              document_count(fewest_that_make(blocks, work)), "instructions",
                                              document_count(fewest_that_make(instructions, work))));
    }
    return rows;
}

enum {
    LENGTH_CLASSES = 33 /* 1, 2, 3 to 4, 5 to 8 and so on */
};

json_t *measure_blocks(const MetricScope *scope)
{
    uint64_t runs[LENGTH_CLASSES] = {0};
    uint64_t all = 0;
    EACH_ITEM (StaticBlock, block, scope->ground->code.counts->blocks) {
        uint64_t count = scope->holds[block->function] * block->count;
        runs[block->instructions > 1 ? g_bit_storage(block->instructions - 1) : 0] += count;
        all += count;
    }
    json_t *lengths = json_array();
    for (unsigned i = 0; i < LENGTH_CLASSES; i++)
        if (runs[i] > 0)
            json_array_append_new(lengths, json_pack("{sososo}", "from", document_count((1ULL << i) / 2 + 1), "to",
                                                     document_count(1ULL << i), "count", document_count(runs[i])));
    rows_add_shares(lengths, "share", "count", (double)all);
    return json_pack("{sososo}", "count", document_count(all), "mean_length",
                     document_real((double)scope->instructions / (double)all), "lengths", lengths);
}
