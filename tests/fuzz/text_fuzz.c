/* The small parsers of text that users, targets and clients choose. An input's first byte says which. */
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "binary/demangle.h"
#include "cli/quantity.h"
#include "fleet/collector/http/address.h"
#include "fleet/collector/selection.h"
#include "report/words.h"
#include "target/address_space.h"
#include "target/jit_map.h"
#include "target/procfs.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static void try_quantities(const char *text)
{
    int64_t ns;
    uint64_t number;
    double real;
    pid_t pid;
    g_assert(!duration_parse("-x", text, SECONDS, &ns, NULL) || ns > 0);
    g_assert(!count_parse("-x", text, 1000000, &number, NULL) || (number >= 1 && number <= 1000000));
    g_assert(!size_parse("-x", text, 1, UINT32_MAX, &number, NULL) || (number >= 1 && number <= UINT32_MAX));
    g_assert(!percent_parse("-x", text, &real, NULL) || real >= 0);
    g_assert(!rate_parse(text, &real, NULL) || real >= 1);
    g_assert(!pid_parse(text, &pid, NULL) || pid > 0);
    budget_parse(text, &real, NULL);
    address_parse(text, 1, &(Address){0}, NULL);
}

/* Names and values, a line each. */
static void try_query_string(const char *text)
{
    g_auto(GStrv) parameters = g_strsplit(text, "\n", -1);
    g_auto(Selection) selection = {0};
    if (g_strv_length(parameters) % 2 != 0 || !selection_parse(parameters, 20000 * DAYS, &selection, NULL))
        return;
    g_assert(selection.from_ns >= 0 && selection.from_ns < selection.to_ns);
    g_free(unix_time_text(selection.to_ns));
}

static void try_name(const char *text)
{
    g_autofree char *name = demangle(text);
    g_autofree char *printable = text_printable(name);
    g_assert(g_utf8_validate(printable, -1, NULL) && !strpbrk(printable, "\n\x1b"));
    g_free(demangle_bare(text));
    g_free(name_fit(name, 8 + strlen(text) % 64));
}

/* The kernel lays out the files of /proc. What a target chooses in them is its name, and the paths of its files. */
static void try_task_name(const char *text)
{
    char name[TASK_NAME_BYTES];
    g_strlcpy(name, text, sizeof name);
    prctl(PR_SET_NAME, name);
    TaskStat stat;
    g_assert(procfs_stat(getpid(), gettid(), &stat) && g_str_equal(stat.name, name) && stat.parent == getppid());
    g_autofree char *status = procfs_read(getpid(), gettid(), "status");
    g_assert(procfs_status_number(status, "Uid", 10) == getuid());
}

static void try_mapped_path(const char *text)
{
    g_autofree char *line = g_strdelimit(g_strconcat("1000-2000 r-xp 00003000 fe:01 77   /", text, NULL), "\n", '?');
    MapEntry entry;
    g_assert(map_entry_parse(&(char *){line}, &entry) && entry.file.inode == 77 && *entry.file.path == '/');
    g_assert(procfs_path_length(entry.file.path) <= strlen(entry.file.path));
}

/* It is read in two halves, as if it were growing. */
static void try_jit_map(const uint8_t *bytes, size_t size)
{
    JitMap *map = jit_map_new(getpid(), NULL);
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", getpid());
    FILE *file = fopen(path, "wxe");
    for (size_t half = 0; half < 2 && file; half++) {
        fwrite(bytes + half * (size / 2), 1, (size + half) / 2, file);
        fflush(file);
        jit_map_refresh(map);
    }
    if (file && fclose(file) == 0)
        unlink(path);
    for (uint64_t addr = 1; addr != 0; addr <<= 1) {
        const JitSymbol *symbol = jit_map_find(map, addr);
        g_assert(!symbol || (range_holds(symbol->addrs, addr) && *symbol->name));
    }
    jit_map_free(map);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size == 0)
        return 0;
    g_autofree char *text = g_strndup((const char *)bytes + 1, size - 1);
    switch (*bytes) {
    case 'q':
        try_quantities(text);
        break;
    case '?':
        try_query_string(text);
        break;
    case 'n':
        try_name(text);
        break;
    case 'p':
        try_task_name(text);
        try_mapped_path(text);
        break;
    case 'j':
        try_jit_map(bytes + 1, size - 1);
        break;
    default:
        break;
    }
    return 0;
}
