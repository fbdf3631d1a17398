#include "binary/locations.h"

#include <dwarf.h>

static bool is_register(const Dwarf_Op *op, unsigned *number)
{
    *number = op->atom == DW_OP_regx ? (unsigned)op->number : (unsigned)op->atom - DW_OP_reg0;
    return op->atom == DW_OP_regx || (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31);
}

static bool reads_register(const Dwarf_Op *op, unsigned *number)
{
    bool has_number = op->atom == DW_OP_bregx || op->atom == DW_OP_regval_type || op->atom == DW_OP_GNU_regval_type;
    *number = has_number ? (unsigned)op->number : (unsigned)op->atom - DW_OP_breg0;
    return has_number || (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31);
}

static bool is_address(Dwarf_Attribute *attribute, const Dwarf_Op *op, Dwarf_Addr *addr)
{
    Dwarf_Attribute indexed;
    *addr = op->number;
    if (op->atom == DW_OP_addrx || op->atom == DW_OP_GNU_addr_index)
        return dwarf_getlocation_attr(attribute, op, &indexed) == 0 && dwarf_formaddr(&indexed, addr) == 0;
    return op->atom == DW_OP_addr;
}

static bool read_base(Dwarf_Attribute *attribute, const Dwarf_Op *op, Location *location)
{
    Dwarf_Addr addr;
    location->offset = (int64_t)op->number;
    if (op->atom == DW_OP_fbreg) {
        location->kind = LOCATION_FRAME;
    } else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
        location->kind = LOCATION_RELATIVE;
        location->number = op->atom - DW_OP_breg0;
    } else if (is_address(attribute, op, &addr) && addr != 0) { /* linkers put discarded data at 0 */
        location->kind = LOCATION_STATIC;
        location->offset = (int64_t)addr;
    } else {
        return false;
    }
    return true;
}

static bool read_memory(Dwarf_Attribute *attribute, const Dwarf_Op *op, const Dwarf_Op *end, Location *location)
{
    if (!read_base(attribute, op++, location))
        return false;
    if (op < end && op->atom == DW_OP_plus_uconst)
        location->offset = (int64_t)((uint64_t)location->offset + op++->number);
    location->holds_address = op < end && op->atom == DW_OP_deref;
    return op + location->holds_address == end;
}

static void read_piece(Dwarf_Attribute *attribute, const Dwarf_Op *op, const Dwarf_Op *end, Location location,
                       GArray *locations)
{
    location.kind = LOCATION_REGISTER;
    if (op < end && (is_register(op, &location.number) || read_memory(attribute, op, end, &location))) {
        g_array_append_val(locations, location);
        return;
    }
    location.kind = LOCATION_COMPUTED;
    location.holds_address = false;
    for (; op < end; op++)
        if (reads_register(op, &location.number))
            g_array_append_val(locations, location);
}

static void read_pieces(Dwarf_Attribute *attribute, const Dwarf_Op *ops, size_t count, Range code, GArray *locations)
{
    Location location = {.is_listed = code.end != UINT64_MAX, .code = code};
    size_t first = 0;
    for (size_t i = 0; i < count; i++) {
        if (ops[i].atom != DW_OP_piece && ops[i].atom != DW_OP_bit_piece)
            continue;
        location.piece_bytes = ops[i].atom == DW_OP_piece ? ops[i].number : (ops[i].number + 7) / 8;
        read_piece(attribute, ops + first, ops + i, location, locations);
        first = i + 1;
    }
    if (first == 0 && count > 0)
        read_piece(attribute, ops, ops + count, location, locations);
}

void locations_read(Dwarf_Die *variable, GArray *locations)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(variable, DW_AT_location, &attribute))
        return;
    Dwarf_Addr base;
    Range code;
    Dwarf_Op *ops;
    size_t count;
    for (ptrdiff_t next = 0;
         (next = dwarf_getlocations(&attribute, next, &base, &code.start, &code.end, &ops, &count)) > 0;)
        read_pieces(&attribute, ops, count, code, locations);
}

int frame_base_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    unsigned number;
    if (dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &ops, &count) != 0 || count != 1)
        return FRAME_BASE_UNKNOWN;
    if (is_register(ops, &number))
        return (int)number;
    return ops->atom == DW_OP_call_frame_cfa ? FRAME_BASE_CFA : FRAME_BASE_UNKNOWN;
}
