/* Source lines for instructions, and the source's names for registers and memory. Strings last as long as the draft.
 * Use it from one thread. */
#pragma once

#include "base/scoped.h"
#include "binary/variables.h"
#include "flow/observed.h"

typedef struct {
    const Observed *observed;
    GHashTable *spots;
    GHashTable *functions; /* what names_function() gave */
} Names;

Names names_begin(const Observed *observed);
void names_clear(Names *names);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Names, names_clear)

/* Code that was inlined from the system's headers has the line of the call. */
SourceSpot names_spot(const Names *names, Place place);

typedef struct {
    SourceSpot spot;
    int column;
    const char *inlined;
    uint64_t calls; /* a hash of where it was inlined */
    int depth;      /* of that */
} SourcePoint;

SourcePoint names_point(const Names *names, Place place);

/* Short enough for a sentence. */
const char *names_function(const Names *names, FunctionId function);

/* "grid.c:12", or "f+0x2c". */
const char *names_describe(const Names *names, Place place);

#define NAMELESS_REGISTER "register "
#define NAMELESS_BLOCK "block from "

typedef struct {
    const char *text;
    bool is_in_source; /* `variable` is then filled in */
    Variable variable;
} Name;

/* `place` is an instruction that used it. */
Name names_of_home(const Names *names, Home home, Place place);
Name names_of_register(const Names *names, Place place, Location location, bool may_be_derived);

/* A global, or a local that is reached from the stack pointer or the frame pointer. For any other it has no text. */
Name names_of_address(const Names *names, Place place, Address address);

G_GNUC_PRINTF(2, 3) const char *names_format(const Names *names, const char *format, ...);

static inline bool source_is_fortran(const char *file)
{
    const char *extension = file ? strrchr(file, '.') : NULL;
    return extension && g_ascii_tolower(extension[1]) == 'f';
}

/* Points without a line are equal to none. */
static inline bool source_points_equal(SourcePoint a, SourcePoint b)
{
    return a.spot.line && a.spot.line == b.spot.line && a.column == b.column && a.calls == b.calls &&
           g_strcmp0(a.spot.file, b.spot.file) == 0;
}

static inline int spot_compare(SourceSpot a, SourceSpot b)
{
    return COMPARE(a.function, b.function) ?: COMPARE(a.line, b.line) ?: g_strcmp0(a.file, b.file);
}
