/* The classes that one JVM loaded, read back from the store, and what their call sites can reach. */
#pragma once

#include "jvm/records.h"
#include "profile/draft.h"

typedef struct Library Library;

typedef struct {
    const ClassRecord *record;
    ClassFile file;
    Name origin;
} JavaClass;

/* It has no class where there is no such method. */
typedef struct {
    const JavaClass *class;
    const Method *method;
} JavaMethod;

/* What the agent left unchanged goes into the draft's `skipped`. */
Library *library_read(const Machine *machine, Draft *draft);
void library_free(Library *library);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Library, library_free)

JavaMethod library_method(const Library *library, StoreRef method_record);

/* pkg.Class.name(descriptor), or pkg.Class.name:descriptor for a field. */
char *member_text(Member member);

static inline Member java_method_member(JavaMethod method)
{
    return (Member){method.class->file.name, method.method->name, method.method->descriptor};
}

typedef enum {
    REACH_NOTHING,
    REACH_UNPROBED,  /* a method that is native, or was left unchanged */
    REACH_OVERRIDE,  /* the only native method that overrides the one that is named */
    REACH_INTRINSIC, /* one that has probes, in whose place the JVM can run machine code of its own */
} Reach;

/* Where a site's calls have gone if they met no probe. */
Reach library_find_unseen_callee(const Library *library, uint8_t opcode, Member named, JavaMethod *callee);
