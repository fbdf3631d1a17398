#include "target/first_stack.h"

#include "arch/x86_64/cpu_state.h"
#include "base/scoped.h"
#include "target/procfs.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum {
    STACK_ALIGNMENT = 16,
    WORDS_AT_A_TIME = 8, /* the strings that follow are never fewer bytes */
};

/* The count, the arguments and the environment, each ending in a null, and then pairs up to AT_NULL's. */
static GArray *read_vectors(int memory_fd, uint64_t sp)
{
    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    unsigned lists_left = 2;
    for (guint at = 1;; at += lists_left > 0 ? 1 : 2) {
        if (at + 2 > words->len) {
            uint64_t more[WORDS_AT_A_TIME];
            ssize_t size = pread(memory_fd, more, sizeof more, (off_t)(sp + words->len * sizeof *more));
            if (size < (ssize_t)(3 * sizeof *more))
                return NULL;
            g_array_append_vals(words, more, (guint)(size / (ssize_t)sizeof *more));
        }
        if (g_array_index(words, uint64_t, at) != 0)
            continue;
        if (lists_left == 0)
            return g_array_set_size(g_steal_pointer(&words), at + 2);
        at -= --lists_left == 0;
    }
}

/* The vectors move down, and the text goes where they ended. */
bool first_stack_insert_argument(pid_t pid, const char *argument)
{
    CpuState cpu;
    scoped_fd memory_fd = procfs_open(pid, pid, "mem", O_RDWR);
    g_autoptr(GArray) words =
        ptrace(PTRACE_GETREGS, pid, NULL, &cpu) == 0 ? read_vectors(memory_fd, cpu_sp(&cpu)) : NULL;
    if (!words || g_array_index(words, uint64_t, 0) == 0)
        return false;
    size_t text_bytes = strlen(argument) + 1;
    uint64_t sp = (cpu_sp(&cpu) - sizeof(uint64_t) - text_bytes) / STACK_ALIGNMENT * STACK_ALIGNMENT;
    uint64_t text_addr = sp + (words->len + 1) * sizeof(uint64_t);
    g_array_index(words, uint64_t, 0)++;
    g_array_insert_val(words, 2, text_addr);
    const struct iovec parts[] = {{words->data, words->len * sizeof(uint64_t)}, {(void *)argument, text_bytes}};
    cpu_set_sp(&cpu, sp);
    return pwritev(memory_fd, parts, G_N_ELEMENTS(parts), (off_t)sp) == (ssize_t)(text_addr + text_bytes - sp) &&
           ptrace(PTRACE_SETREGS, pid, NULL, &cpu) == 0;
}
