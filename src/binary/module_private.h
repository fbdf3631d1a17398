/* What the files of this folder share about a module. Each table is built by its own file when first needed. */
#pragma once

#include "arch/instruction.h"
#include "binary/elf_file.h"
#include "binary/module.h"

typedef struct FunctionIndex FunctionIndex;
typedef struct RuleCache RuleCache;
typedef struct SourceIndex SourceIndex;
typedef struct VariableIndex VariableIndex;

struct Module {
    unsigned holders; /* beyond the first */
    char *path;
    char *name;
    ElfFile *file;
    GArray *segments; /* of Segment */
    ElfFile *debug_file;
    bool debug_file_sought;
    bool libc_sought;
    bool is_libc;
    bool is_go;
    FunctionIndex *functions;
    RuleCache *rules;
    SourceIndex *source;
    VariableIndex *variable_index;
    GHashTable *ways_out;
    GArray *variables; /* of Symbol */
    int root_fd;       /* of the process that it was found in, or -1 */
};

void function_index_free(FunctionIndex *table);
void rule_cache_free(RuleCache *cache);
void source_index_free(SourceIndex *index);
void variable_index_free(VariableIndex *index);

/* From an address to the end of its segment. Failed outside the file. */
Reader module_reader(const Module *module, uint64_t addr);

/* False outside the file, and for bytes that are no instruction. */
bool module_decode_at(const Module *module, uint64_t addr, Instruction *instruction);
/* The module's own file if that holds the section, or else its separate debug file if that does, or NULL. */
const ElfFile *module_file_with(Module *module, const char *section_name);
