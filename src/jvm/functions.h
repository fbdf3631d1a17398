/* Gives the draft a function for each Java method that ran, with its blocks, lines and sites.
 * Methods with the same name, code and jar are one function, in whichever JVM. It borrows the libraries. */
#pragma once

#include "jvm/library.h"
#include "profile/counts.h"

typedef struct JavaFunctions JavaFunctions;
typedef struct JavaFunction JavaFunction;

/* A planned block is cut after each instruction that threw somewhere. */
typedef struct {
    BlockId id;
    uint32_t offset;
    int32_t count_word; /* of its planned block */
    bool starts_block;
} Piece;

typedef struct {
    uint32_t offset;
    uint32_t piece;
    int32_t callee_word;
    uint32_t call_key;
    uint8_t opcode;
    Member named;
    bool is_resolved; /* then the next two are known */
    Reach reach;
    JavaMethod unseen_callee;
    const JavaFunction *unseen_function; /* once it has been called */
} CallSite;

struct JavaFunction {
    JavaMethod method;
    const Library *library;
    FunctionId id;
    uint32_t word_count;
    GArray *cuts;   /* offsets, until it has an id */
    GArray *pieces; /* none where the method has no counted code */
    GArray *sites;
};

JavaFunctions *java_functions_new(Draft *draft);
void java_functions_free(JavaFunctions *functions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JavaFunctions, java_functions_free)

/* All cuts come before the first function is asked for. */
void java_functions_add_cut(JavaFunctions *functions, const Library *library, StoreRef method_record, uint32_t offset);

/* NULL if the store is damaged. */
JavaFunction *java_function_of_record(JavaFunctions *functions, const Library *library, StoreRef method_record);
JavaFunction *java_function_of(JavaFunctions *functions, const Library *library, JavaMethod method);

/* Says what the instructions that ran refer to. Call it once all contexts are in. */
void java_functions_add_sites(const JavaFunctions *functions);
