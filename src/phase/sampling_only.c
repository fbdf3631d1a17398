/* Stands for counting.c where the processor has no probes. */
#include "phase/counting.h"

Counting *counting_new(G_GNUC_UNUSED Session *session, GError **error)
{
    fail(error, SONDE_ERROR_DECLINED, "probes need an x86-64 processor");
    return NULL;
}

void counting_free(G_GNUC_UNUSED Counting *counting)
{
}

void counting_note_detail(G_GNUC_UNUSED Key phase, G_GNUC_UNUSED const Digest *detail, G_GNUC_UNUSED void *counting)
{
}

void counting_turn(G_GNUC_UNUSED Counting *counting, G_GNUC_UNUSED Key phase, G_GNUC_UNUSED bool is_free,
                   G_GNUC_UNUSED Digest *digest)
{
}

bool counting_has_probes(G_GNUC_UNUSED const Counting *counting)
{
    return false;
}

int64_t counting_step(G_GNUC_UNUSED Counting *counting)
{
    return NEVER;
}

void counting_finish(G_GNUC_UNUSED Counting *counting, G_GNUC_UNUSED Digest *digest)
{
}
