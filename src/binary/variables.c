#include "binary/variables_private.h"

#include <dwarf.h>
#include <stdio.h>

#define FORTRAN_RESULT_PREFIX "__result_"

/* gfortran's descriptor of an array, which starts with the address of the elements. */
enum {
    DESCRIPTOR_HEADER_BYTES = 40,
    DESCRIPTOR_DIMENSION_BYTES = 24,
};

VariableIndex *variable_index_of(Module *module)
{
    if (!module->variable_index) {
        module->variable_index = g_new(VariableIndex, 1);
        *module->variable_index = (VariableIndex){
            .units = unit_table_new(module, true),
            .locals = g_hash_table_new_full(NULL, NULL, NULL, locals_free),
            .statics = g_hash_table_new_full(NULL, NULL, NULL, statics_free),
            .names = g_string_chunk_new(BUFSIZ),
        };
    }
    return module->variable_index;
}

void variable_index_free(VariableIndex *index)
{
    g_hash_table_unref(index->locals);
    g_hash_table_unref(index->statics);
    g_string_chunk_free(index->names);
    unit_table_free(index->units);
    g_free(index);
}

static uint64_t descriptor_bytes(Dwarf_Die *array)
{
    uint64_t bytes = DESCRIPTOR_HEADER_BYTES;
    Dwarf_Die die;
    for (int end = dwarf_child(array, &die); !end; end = dwarf_siblingof(&die, &die))
        bytes += DESCRIPTOR_DIMENSION_BYTES;
    return bytes;
}

/* Returns how much lies at the variable's location. */
static uint64_t describe_type(Dwarf_Die *type, Variable *variable)
{
    int tag = dwarf_tag(type);
    variable->is_pointer =
        tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
    variable->is_aggregate = tag == DW_TAG_array_type || tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
                             tag == DW_TAG_union_type || tag == DW_TAG_string_type;
    if (tag == DW_TAG_array_type && dwarf_hasattr(type, DW_AT_data_location)) {
        variable->is_indirect = true;
        return descriptor_bytes(type);
    }
    if (dwarf_aggregate_size(type, &variable->bytes) != 0)
        variable->bytes = 0;
    return variable->bytes;
}

Variable variable_describe(VariableIndex *index, Unit *unit, Dwarf_Die *die, uint64_t *own_bytes)
{
    Dwarf_Attribute attribute;
    Variable variable = {
        .name = die_inherited_string(die, DW_AT_name),
        .is_artificial = dwarf_hasattr_integrate(die, DW_AT_artificial),
        .file = unit_file_named_by(index->units, unit, dwarf_attr_integrate(die, DW_AT_decl_file, &attribute)),
        .line = (int)die_inherited_number(die, DW_AT_decl_line),
    };
    if (variable.name && g_str_has_prefix(variable.name, FORTRAN_RESULT_PREFIX)) {
        variable.name += strlen(FORTRAN_RESULT_PREFIX);
        variable.is_artificial = false;
    }
    Dwarf_Die type;
    bool has_type = dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &type) &&
                    dwarf_peel_type(&type, &type) == 0;
    *own_bytes = has_type ? describe_type(&type, &variable) : 0;
    return variable;
}
