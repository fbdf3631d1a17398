#include "binary/by_addr.h"

enum {
    DIGIT_BITS = 11,
    DIGIT_VALUES = 1 << DIGIT_BITS,
};

static uint64_t addr_of(const char *elements, size_t element_size, size_t index)
{
    uint64_t addr;
    memcpy(&addr, elements + index * element_size, sizeof addr);
    return addr;
}

/* One pass of a radix sort, over indexes rather than the elements, which are far larger. */
static void order_by_digit(GArray *array, unsigned shift, const uint32_t *from, uint32_t *to)
{
    size_t size = g_array_get_element_size(array);
    uint32_t next[DIGIT_VALUES + 1] = {0};
    for (size_t i = 0; i < array->len; i++)
        next[(addr_of(array->data, size, i) >> shift) % DIGIT_VALUES + 1]++;
    for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < array->len; i++)
        to[next[(addr_of(array->data, size, from[i]) >> shift) % DIGIT_VALUES]++] = from[i];
}

/* Moves element order[i] to place i, a cycle at a time, since fresh memory for a copy costs more than the sort. */
static void permute(GArray *array, uint32_t *order)
{
    size_t size = g_array_get_element_size(array);
    g_autofree char *first = g_malloc(size);
    for (uint32_t start = 0; start < array->len; start++) {
        if (order[start] == start)
            continue;
        memcpy(first, array->data + start * size, size);
        for (uint32_t to = start; order[to] != to;) {
            uint32_t from = order[to];
            memcpy(array->data + to * size, from == start ? first : array->data + from * size, size);
            order[to] = to;
            to = from;
        }
    }
}

void by_addr_sort(GArray *array)
{
    size_t size = g_array_get_element_size(array);
    g_autofree uint32_t *order = g_new0(uint32_t, array->len);
    g_autofree uint32_t *spare = g_new0(uint32_t, array->len);
    uint64_t differing_bits = 0;
    for (uint32_t i = 0; i < array->len; i++) {
        order[i] = i;
        differing_bits |= addr_of(array->data, size, i) ^ addr_of(array->data, size, 0);
    }
    for (unsigned shift = 0; shift < 64 && differing_bits >> shift; shift += DIGIT_BITS) {
        order_by_digit(array, shift, order, spare);
        uint32_t *sorted = spare;
        spare = order;
        order = sorted;
    }
    permute(array, order);
}

size_t by_addr_count_up_to(GArray *array, uint64_t addr)
{
    size_t size = g_array_get_element_size(array);
    size_t low = 0;
    for (size_t high = array->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (addr_of(array->data, size, middle) <= addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
