/* .eh_frame is a list of records, each a length and an id. Id 0 marks a CIE, which says how its FDEs are encoded.
 * In an FDE the id is the distance back to its CIE; then come the code's start and size, and the unwind program. */
#include "binary/unwind_entries.h"

#include "arch/registers.h"
#include "binary/by_addr.h"
#include "binary/module_private.h"

#include <dwarf.h>

enum {
    CFA_PRIMARY_MASK = 0xc0,
    SIGNAL_TRAMPOLINE_ALIGNMENT = 8,
};

typedef struct {
    Reader records;
    uint64_t max_entries;
} EhFrame;

typedef struct {
    uint64_t addr;
    bool readable;
    bool has_augmentation_data;
    bool is_signal_frame;
    uint8_t addr_encoding;
    uint8_t lsda_encoding;
} Cie;

/* Without its section the table's end is unknown, and it need not have a terminator: the header's count bounds it. */
static EhFrame find_eh_frame(const Module *module)
{
    const Section *section = elf_file_section(module->file, ".eh_frame");
    if (section)
        return (EhFrame){section->contents, UINT64_MAX};
    const GElf_Phdr *segment = elf_file_program_header(module->file, PT_GNU_EH_FRAME);
    if (!segment)
        return (EhFrame){0};
    Reader header = module_reader(module, segment->p_vaddr);
    struct {
        uint8_t version, addr_encoding, count_encoding, table_encoding;
    } start;
    reader_copy(&header, &start, sizeof start);
    Reader records = module_reader(module, reader_pointer(&header, start.addr_encoding));
    if (header.failed)
        return (EhFrame){.records.failed = true};
    uint64_t count = reader_encoded(&header, start.count_encoding);
    return (EhFrame){records, header.failed ? UINT64_MAX : count};
}

static Reader take_record(Reader *records)
{
    uint64_t length = reader_unsigned(records, 4);
    return reader_take(records, length == DWARF3_LENGTH_64_BIT ? reader_unsigned(records, 8) : length);
}

static bool read_augmentation(Cie *cie, const char *letters, Reader data)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            cie->addr_encoding = (uint8_t)reader_unsigned(&data, 1);
        else if (*letters == 'L')
            cie->lsda_encoding = (uint8_t)reader_unsigned(&data, 1);
        else if (*letters == 'P')
            reader_encoded(&data, (uint8_t)reader_unsigned(&data, 1)); /* the personality routine */
        else if (*letters == 'S')
            cie->is_signal_frame = true;
        else if (*letters != 'B' && *letters != 'G') /* AArch64's second key for signatures, and its tagged stacks */
            return false;
    }
    return !data.failed;
}

static Cie read_cie(Reader eh_frame, uint64_t addr)
{
    Cie cie = {.addr = addr, .addr_encoding = DW_EH_PE_absptr, .lsda_encoding = DW_EH_PE_omit};
    Reader rest = reader_from(eh_frame, addr - eh_frame.addr);
    Reader record = take_record(&rest);
    uint64_t id = reader_unsigned(&record, 4);
    reader_take(&record, 1); /* version */
    const char *augmentation = reader_string(&record);
    reader_uleb(&record); /* code alignment */
    reader_sleb(&record); /* data alignment */
    reader_uleb(&record); /* return address column */
    if (id != 0 || record.failed)
        return cie;
    cie.has_augmentation_data = *augmentation == 'z';
    if (cie.has_augmentation_data)
        cie.readable = read_augmentation(&cie, augmentation + 1, reader_take(&record, reader_uleb(&record)));
    else
        cie.readable = *augmentation == '\0';
    return cie;
}

/* Whether the program changes the frame's address from what a call leaves, before it passes any instruction. */
static bool starts_in_frame(Reader program)
{
    while (reader_has_more(&program)) {
        uint64_t op = reader_unsigned(&program, 1);
        if (op == DW_CFA_def_cfa_offset)
            return reader_uleb(&program) > CALL_PUSHED_BYTES;
        if (op == DW_CFA_def_cfa || op == DW_CFA_def_cfa_register || op == DW_CFA_def_cfa_expression)
            return op != DW_CFA_def_cfa || reader_uleb(&program) != REGISTER_SP ||
                   reader_uleb(&program) > CALL_PUSHED_BYTES;
        if ((op & CFA_PRIMARY_MASK) != DW_CFA_offset)
            return false;
        reader_uleb(&program);
    }
    return false;
}

static bool read_fde(Reader record, const Cie *cie, UnwindEntry *entry)
{
    entry->addrs.start = reader_pointer(&record, cie->addr_encoding);
    entry->addrs.end = entry->addrs.start + reader_encoded(&record, cie->addr_encoding);
    Reader data = reader_take(&record, cie->has_augmentation_data ? reader_uleb(&record) : 0);
    if (cie->lsda_encoding != DW_EH_PE_omit) {
        entry->lsda_addr = reader_pointer(&data, cie->lsda_encoding);
        entry->lsda_unreadable = data.failed;
    }
    entry->starts_in_frame = starts_in_frame(record);
    entry->is_signal_frame = cie->is_signal_frame;
    entry->has_lead_byte = cie->is_signal_frame && (entry->addrs.start + 1) % SIGNAL_TRAMPOLINE_ALIGNMENT == 0;
    entry->addrs.start += entry->has_lead_byte;
    return cie->readable && !record.failed;
}

GArray *unwind_entries_load(const Module *module, bool *whole)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(UnwindEntry));
    EhFrame eh_frame = find_eh_frame(module);
    Reader rest = eh_frame.records;
    Cie cie = {0};
    *whole = true;
    for (uint64_t seen = 0; seen < eh_frame.max_entries && reader_has_more(&rest);) {
        Reader record = take_record(&rest);
        if (!reader_has_more(&record))
            break;
        uint64_t id_addr = record.addr;
        uint64_t id = reader_unsigned(&record, 4);
        if (id == 0)
            continue;
        seen++;
        if (cie.addr != id_addr - id)
            cie = read_cie(eh_frame.records, id_addr - id);
        UnwindEntry entry = {.position = entries->len};
        if (!read_fde(record, &cie, &entry))
            *whole = false;
        else if (entry.addrs.start != 0 && entry.addrs.start < entry.addrs.end)
            g_array_append_val(entries, entry);
    }
    *whole = *whole && !rest.failed;
    by_addr_sort(entries);
    return entries;
}
