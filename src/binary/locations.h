/* Where DWARF says that a variable is, reduced to the forms that can be matched without running anything.
 * Private to this folder. */
#pragma once

#include "base/range.h"

#include <elfutils/libdw.h>
#include <glib.h>

typedef enum {
    LOCATION_REGISTER,
    LOCATION_COMPUTED, /* from the register, among other things */
    LOCATION_RELATIVE, /* in memory, at an offset from the register */
    LOCATION_FRAME,    /* the same from the function's frame base */
    LOCATION_STATIC,   /* the offset is the address */
} LocationKind;

typedef struct {
    LocationKind kind;
    unsigned number; /* of the register */
    int64_t offset;
    uint64_t piece_bytes; /* 0 for the whole variable */
    bool holds_address;   /* of the variable, which is elsewhere */
    bool is_listed;       /* it holds only for `code`, and not for the whole scope */
    Range code;
} Location;

/* Appends a Location for each piece of each of the variable's locations. */
void locations_read(Dwarf_Die *variable, GArray *locations);

/* The register that is the function's frame base, or one of these. */
enum {
    FRAME_BASE_CFA = -1,
    FRAME_BASE_UNKNOWN = -2,
};
int frame_base_of(Dwarf_Die *function);
