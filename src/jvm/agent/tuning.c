#include "jvm/agent/tuning.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    FLAG_ORIGIN_MASK = 0xf /* 0 while it has its default */
};

/* HotSpot describes its own structures for debuggers, in tables whose layout it exports too. */
typedef struct {
    const char *flags;
    size_t count;
    size_t stride;
    size_t name_at, value_at, origin_at;
} FlagTable;

static uint64_t exported(const char *symbol)
{
    const uint64_t *value = dlsym(RTLD_DEFAULT, symbol);
    return value ? *value : 0;
}

static uint64_t word_at(const char *entry, uint64_t offset)
{
    uint64_t word;
    memcpy(&word, entry + offset, sizeof word);
    return word;
}

static const char *text_at(const char *entry, uint64_t offset)
{
    return (const char *)word_at(entry, offset);
}

static bool is_flag_type(const char *name)
{
    return strcmp(name, "JVMFlag") == 0 || strcmp(name, "Flag") == 0;
}

/* `what` is the symbol of the place in the entry that holds its offset, or its address. 0 if there is none. */
static uint64_t flag_field(const char *field, const char *what)
{
    uint64_t type_at = exported("gHotSpotVMStructEntryTypeNameOffset");
    uint64_t field_at = exported("gHotSpotVMStructEntryFieldNameOffset");
    uint64_t stride = exported("gHotSpotVMStructEntryArrayStride");
    for (const char *entry = (const char *)exported("gHotSpotVMStructs"); entry && text_at(entry, type_at);
         entry += stride)
        if (is_flag_type(text_at(entry, type_at)) && strcmp(text_at(entry, field_at), field) == 0)
            return word_at(entry, exported(what));
    return 0;
}

static uint64_t flag_size(void)
{
    uint64_t type_at = exported("gHotSpotVMTypeEntryTypeNameOffset");
    uint64_t stride = exported("gHotSpotVMTypeEntryArrayStride");
    for (const char *entry = (const char *)exported("gHotSpotVMTypes"); entry && text_at(entry, type_at);
         entry += stride)
        if (is_flag_type(text_at(entry, type_at)))
            return word_at(entry, exported("gHotSpotVMTypeEntrySizeOffset"));
    return 0;
}

static FlagTable find_flags(void)
{
    static const char address[] = "gHotSpotVMStructEntryAddressOffset";
    static const char offset[] = "gHotSpotVMStructEntryOffsetOffset";
    const char *const *flags = (const char *const *)flag_field("flags", address);
    const size_t *count = (const size_t *)flag_field("numFlags", address);
    FlagTable table = {
        NULL, 0, flag_size(), flag_field("_name", offset), flag_field("_addr", offset), flag_field("_flags", offset)};
    if (flags && count && table.stride && table.name_at != table.value_at && table.origin_at) {
        table.flags = *flags;
        table.count = *count;
    }
    return table;
}

/* NULL if there is no such flag, or it is set. */
static void *default_flag(const FlagTable *table, const char *name)
{
    for (size_t i = 0; i < table->count; i++) {
        const char *flag = table->flags + i * table->stride;
        if (text_at(flag, table->name_at) && strcmp(text_at(flag, table->name_at), name) == 0)
            return flag[table->origin_at] & FLAG_ORIGIN_MASK ? NULL : (void *)word_at(flag, table->value_at);
    }
    return NULL;
}

static void turn_off(const FlagTable *table, const char *name)
{
    bool *value = default_flag(table, name);
    if (value)
        *value = false;
}

/* Those of the core library that have bytecodes, and gain little on short data. Unknown names are ignored. */
static const char counted_intrinsics[] =
    "_min,_max,_min_strict,_max_strict,_iabs,_labs,_fabs,_maxF,_minF,_maxD,_minD,_maxL,_minL,_signum,_dsignum,_fsignum,"
    "_addExactI,_addExactL,_subtractExactI,_subtractExactL,_multiplyExactI,_multiplyExactL,_negateExactI,_negateExactL,"
    "_incrementExactI,_incrementExactL,_decrementExactI,_decrementExactL,_floatToIntBits,_doubleToLongBits,"
    "_numberOfLeadingZeros_i,_numberOfLeadingZeros_l,_numberOfTrailingZeros_i,_numberOfTrailingZeros_l,_bitCount_i,"
    "_bitCount_l,_reverseBytes_i,_reverseBytes_l,_reverseBytes_c,_reverseBytes_s,_copyOf,_copyOfRange,_Class_cast,"
    "_equals,_equalsB,_equalsC,_equalsL,_equalsU,_compareTo,_compareToL,_compareToU,_compareToLU,_compareToUL,_indexOf,"
    "_indexOfL,_indexOfU,_indexOfUL,_indexOfIL,_indexOfIU,_indexOfIUL,_indexOfL_char,_indexOfU_char,_inflateStringB,"
    "_inflateStringC,_compressStringB,_compressStringC,_toBytesStringU,_getCharsStringU,_getCharStringU,"
    "_putCharStringU,_hasNegatives,_countPositives,_encodeISOArray,_encodeByteISOArray,_encodeAsciiArray,"
    "_vectorizedMismatch,_vectorizedHashCode,_Preconditions_checkIndex,_Preconditions_checkLongIndex,_checkIndex,"
    "_allocateUninitializedArray,_isDigit,_isLowerCase,_isUpperCase,_isWhitespace,_arraySort,_arrayPartition";

void tuning_apply(void)
{
    FlagTable table = find_flags();
    /* Each of these lets compiled code do without some bytecodes, and so without their probes. */
    turn_off(&table, "OmitStackTraceInFastThrow");
    turn_off(&table, "OptimizeStringConcat");
    turn_off(&table, "EliminateAutoBox");
    const char **disabled = default_flag(&table, "DisableIntrinsic");
    if (disabled)
        *disabled = counted_intrinsics;
    /* The probes make methods longer. */
    turn_off(&table, "DontCompileHugeMethods");
}
