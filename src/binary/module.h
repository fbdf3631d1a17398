/* One ELF file, executable or shared library, and its functions.
 *
 * Every address here is a module address: the virtual address that the file itself states. A process adds its load
 * bias. Opening is cheap; tables are built when first needed. The module owns all that it returns. Use it from one
 * thread. */
#pragma once

#include "arch/registers.h"
#include "base/error.h"
#include "base/range.h"

typedef struct Module Module;

enum {
    FUNCTION_MAX_PARTS = 2
};

/* A function is bounded by its symbol, or without one by its unwind entry. Its address in memory is its identity. */
typedef struct {
    Module *module;
    Range parts[FUNCTION_MAX_PARTS]; /* the body, whose start is the entry; then its cold part, or an empty range */
    bool has_symbol;
    bool is_ifunc_resolver;
    bool is_plt; /* linkage stubs, named "MODULE@plt" */
} Function;

typedef struct {
    Range addrs;          /* as much as the file holds */
    uint64_t memory_end;  /* past addrs.end where the loader adds zeros */
    const uint8_t *bytes; /* of addrs */
    bool executable;
} Segment;

/* Takes over the descriptor. The path only names the module and helps to find its debug file. */
Module *module_open(int fd, const char *path, GError **error);
/* For an image that has no file, as the vdso. Copies the bytes. */
Module *module_open_image(const void *image, size_t size, const char *name, GError **error);
/* Each call of module_hold() needs one more of module_free(). Both take NULL. */
Module *module_hold(Module *module);
bool module_is_held(const Module *module);
void module_free(Module *module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Module, module_free)

/* Takes over a descriptor of the root folder that the path counts from, to look for a debug file there first. */
void module_set_root(Module *module, int root_fd);

/* Both give back memory that is quickly filled again. */
void module_shed_pages(const Module *module);
void module_shed_rules(Module *module);

const char *module_path(const Module *module);
const char *module_name(const Module *module);     /* the path's last part */
const char *module_build_id(const Module *module); /* in hex, or NULL */
uint64_t module_entry_addr(const Module *module);
bool module_is_native(const Module *module); /* for this CPU; of any other, only names and lines can be read */
bool module_is_fixed(const Module *module);  /* linked to run at one address, so its code may hold absolute ones */
bool module_is_libc(Module *module);         /* or has one linked into it */
bool module_is_go(const Module *module);
bool module_has_section(Module *module, const char *name);
bool module_has_text_relocations(Module *module);

const Segment *module_segments(const Module *module, size_t *count);
size_t module_code_bytes(const Module *module);
/* The file's bytes at an address, and how many follow in that segment. NULL outside the file. */
const uint8_t *module_bytes(const Module *module, uint64_t addr, size_t *available);
/* The same for src/arch to read. A NULL module has no bytes. */
CodePlace module_code_at(const Module *module, uint64_t addr);
/* A copy of some of those, which the caller frees. Going through a vast module so leaves none of it in memory. */
uint8_t *module_copy_bytes(const Module *module, const uint8_t *bytes, size_t size);
/* What a mapping of the file shows at these addresses, in the last page of some code: also past the segment's end. */
void module_copy_code_page(const Module *module, uint64_t addr, void *bytes, size_t size);

/* The module address of the byte at this page-aligned offset of an executable mapping. */
bool module_addr_of_code_offset(const Module *module, uint64_t file_offset, uint64_t *addr);

/* The function that holds an address, in either part, or NULL. A signal trampoline is also found at the byte before
 * it, since it is returned to without having made a call. */
const Function *module_function_at(Module *module, uint64_t addr);
/* Every function, in the order of their entries. */
const Function *module_functions(Module *module, size_t *count);
/* The first function with exactly this symbol, as the file spells it, or NULL. */
const Function *module_function_named(Module *module, const char *symbol);

/* The name of the variable that holds an address, with the offset into a large one; or NULL. The caller frees it. */
char *module_variable_name(Module *module, uint64_t addr);

/* Demangled; or "MODULE+0xSTART" without a symbol. Of several aliases, the one that a programmer would write. */
const char *function_name(const Function *function);

/* The same by the symbols alone, for a debug file, which has no code; or NULL. The caller frees it. */
char *module_name_at_entry(Module *module, uint64_t entry_addr);

/* Visits each demangled name, aliases and "MODULE+0xSTART" included. C++ names come with their
 * parameters, and `bare_name` is the same without them. Both last only for the visit. */
typedef void FunctionNameVisitor(const Function *function, const char *name, const char *bare_name, void *data);
void function_visit_names(const Function *function, FunctionNameVisitor *visit, void *data);
void module_visit_names(Module *module, FunctionNameVisitor *visit, void *data);

static inline uint64_t function_entry(const Function *function)
{
    return function->parts[0].start;
}

static inline bool function_holds(const Function *function, uint64_t addr)
{
    return range_holds(function->parts[0], addr) || range_holds(function->parts[1], addr);
}
