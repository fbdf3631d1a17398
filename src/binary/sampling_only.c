/* For a build that can't follow a function's jumps: findings name no loop. */
#include "binary/loops.h"

bool loop_find_heavy(G_GNUC_UNUSED const Function *function, G_GNUC_UNUSED const GArray *addrs,
                     G_GNUC_UNUSED double least_weight, G_GNUC_UNUSED Loop *loop)
{
    return false;
}
