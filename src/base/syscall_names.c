#include "base/syscall_names.h"

#include <glib.h>
#include <sys/syscall.h>

static const char *const names[] = {
#define SYSCALL(name) [__NR_##name] = #name,
#include "syscall_list.inc"
};

const char *syscall_name(unsigned number)
{
    return number < G_N_ELEMENTS(names) ? names[number] : NULL;
}
