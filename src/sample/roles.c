#include "sample/roles.h"

#include "base/symbol_name.h"

#include <dlfcn.h>
#include <glib.h>
#include <gnu/lib-names.h>
#include <stdbool.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Its outline, without any result's type, as a JIT's map gives one, and without Rust's "<Type as Trait>". */
static char *own_part(const char *name)
{
    if (!strpbrk(name, "(< "))
        return g_strdup(name);
    g_autofree char *outline = name_outline(name);
    const char *start = name[0] == '<' ? g_strrstr(outline, ">::") ?: outline : outline;
    for (const char *at = start; *at && !g_str_has_prefix(at, " ["); at += name_false_brackets_length(outline, at) ?: 1)
        if (*at == ' ' && !g_str_has_prefix(at, " const"))
            start = at + 1;
    return g_strdup(start);
}

/* "LWLockAcquire" and "lw_lock_acquire" both give lw, lock and acquire. */
static char **split_words(const char *name)
{
    g_autoptr(GString) spaced = g_string_new(NULL);
    for (const char *at = name; *at; at++) {
        if (g_ascii_isupper(*at) && at > name && (g_ascii_islower(at[-1]) || g_ascii_islower(at[1])))
            g_string_append_c(spaced, ' ');
        g_string_append_c(spaced, g_ascii_isalpha(*at) ? g_ascii_tolower(*at) : ' ');
    }
    return g_strsplit(spaced->str, " ", -1);
}

static bool has_word(char **words, const char *const *wanted)
{
    for (; *wanted; wanted++)
        if (g_strv_contains((const char *const *)words, *wanted))
            return true;
    return false;
}

static bool has_prefix(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (g_str_has_prefix(text, *prefixes))
            return true;
    return false;
}

/* Sonde's own libc knows the public names; the others start with an underscore. */
static bool is_libc_name(const char *name)
{
    void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    return name[0] == '_' ||
           has_prefix(name, LIST("new_do_write", "do_futex_wait", "futex_", "sccp", "start_thread")) ||
           (libc && dlsym(libc, name));
}

static unsigned roles_of_words(char **words)
{
    bool is_of_locks =
        has_word(words, LIST("lock", "unlock", "mutex", "rwlock", "spinlock", "lwlock", "critical", "gil", "gvl")) ||
        (has_word(words, LIST("monitor")) && has_word(words, LIST("enter")));
    bool takes = is_of_locks || has_word(words, LIST("acquire", "borrow", "checkout"));
    bool has_taken = has_word(words, LIST("unlock", "release", "hold", "holds", "holder", "holding", "held", "with",
                                          "under", "free", "end", "drop"));
    return (is_of_locks ? ROLE_OF_LOCKS : 0) | (takes && !has_taken ? ROLE_TAKES_LOCK : 0) |
           (has_word(words, LIST("cond", "condvar", "condition", "sem", "semaphore", "park")) ? ROLE_CONDITION : 0) |
           (has_word(words, LIST("barrier")) ? ROLE_BARRIER : 0) |
           (has_word(words, LIST("join", "clockjoin", "timedjoin")) ? ROLE_JOIN : 0) |
           (has_word(words, LIST("wait")) ? ROLE_WAITS : 0) | (has_word(words, LIST("spin")) ? ROLE_SPINS : 0);
}

/* Such as <i32 as core::fmt::Display>::fmt. A program's own type would have a path. */
static bool is_rust_primitives_trait(const char *name)
{
    const char *as = name[0] == '<' ? strstr(name, " as ") : NULL;
    return as && strstr(name, "::") > as && has_prefix(as, LIST(" as std::", " as core::", " as alloc::"));
}

static bool is_standard(const char *name, const char *part)
{
    return has_prefix(name, LIST("<std::", "<core::", "<alloc::", "<&std::")) || is_rust_primitives_trait(name) ||
           has_prefix(part, LIST("std::", "core::", "alloc::", "parking_lot", "__gnu_cxx::", "__gthread", "runtime.",
                                 "runtime/", "syscall.", "internal/", "os.", "net.", "sync.", "time.", "io.", "bufio.",
                                 "fmt."));
}

unsigned roles_of(const char *name, const char *module)
{
    g_autofree char *part = own_part(name);
    bool is_address = g_str_has_prefix(name, module) && strstr(name, "+0x");
    g_auto(GStrv) words = split_words(is_address ? "" : part);
    bool is_openmp = has_prefix(module, LIST("libgomp.so", "libomp.so", "libiomp5.so")) ||
                     has_prefix(name, LIST("GOMP_", "gomp_", "__kmp"));
    bool is_mpi = has_prefix(module, LIST("libmpi.so", "libmpi_", "libmpich", "libmpifort")) ||
                  has_prefix(name, LIST("MPI_", "PMPI_"));
    bool hosts_closure = name_hosts_closure(name) || strstr(part, "__rust_begin_short_backtrace");
    return roles_of_words(words) | (is_standard(name, part) ? ROLE_STANDARD_LIBRARY : 0) |
           (is_libc_name(name) ? ROLE_LIBC : 0) | (is_openmp ? ROLE_OPENMP : 0) | (is_mpi ? ROLE_MPI : 0) |
           (hosts_closure ? ROLE_HOSTS_CLOSURE : 0) | (name_is_cxx_library(name) ? ROLE_CXX_LIBRARY : 0);
}
