#include "target/jit_map.h"

#include "base/clock.h"
#include "base/scoped.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    LONGEST_LINE = 4096,
    MOST_FILE_BYTES = 1 << 28,
};

/* The clocks of files and of processes both move in steps. */
#define CLOCK_SLACK_NS (50 * MILLISECONDS)

struct JitMap {
    int folder_fd;
    char *name;
    uid_t owner;
    int64_t born_ns; /* by the calendar: an older file is that of an earlier process with the same id */
    ino_t inode;
    off_t offset;
    GTree *symbols;
};

JitMap *jit_map_new(pid_t pid, const Process *process)
{
    g_autofree char *status = procfs_read(pid, pid, "status");
    int64_t age_ns = process ? clock_read_ns(CLOCK_BOOTTIME) - process->started_ns : SECONDS;
    JitMap *map = g_new(JitMap, 1);
    *map = (JitMap){
        .folder_fd = procfs_open(status ? pid : getpid(), status ? pid : getpid(), "root/tmp", O_PATH),
        .name = g_strdup_printf("perf-%d.map", procfs_inner_id(pid, pid)),
        .owner = status ? (uid_t)procfs_status_number(status, "Uid", 10) : geteuid(),
        .born_ns = clock_read_ns(CLOCK_REALTIME) - age_ns - CLOCK_SLACK_NS,
        .symbols = g_tree_new_full(range_compare, NULL, g_free, NULL),
    };
    return map;
}

void jit_map_free(JitMap *map)
{
    fd_close(&map->folder_fd);
    g_free(map->name);
    g_tree_unref(map->symbols);
    g_free(map);
}

/* START SIZE NAME. The numbers are in hex, with or without 0x, and the name may hold spaces. */
static void add_line(const JitMap *map, char *line)
{
    uint64_t start = strtoull(line, &line, 16);
    uint64_t end = start + strtoull(line, &line, 16);
    const char *name = g_strstrip(line);
    if (end <= start || !*name)
        return;
    JitSymbol *symbol = g_malloc(sizeof *symbol + strlen(name) + 1);
    symbol->addrs = (Range){start, end};
    g_stpcpy(symbol->name, name);
    while (g_tree_remove(map->symbols, &symbol->addrs)) {
    }
    g_tree_insert(map->symbols, symbol, symbol);
}

/* A line that is still being written is left for the next time. */
static void read_lines(JitMap *map, FILE *file)
{
    char line[LONGEST_LINE];
    for (bool is_overlong = false; fgets(line, sizeof line, file) && !feof(file);) {
        bool is_start = !is_overlong;
        is_overlong = !strchr(line, '\n');
        if (is_start)
            add_line(map, line);
        map->offset = is_overlong ? map->offset : ftello(file);
    }
}

/* Anybody can write to /tmp. */
static bool is_its_own(const JitMap *map, const struct stat *status)
{
    return S_ISREG(status->st_mode) && (status->st_uid == map->owner || status->st_uid == 0) &&
           timespec_to_ns(status->st_mtim) >= map->born_ns && status->st_size <= MOST_FILE_BYTES;
}

void jit_map_refresh(JitMap *map)
{
    struct stat status;
    if (fstatat(map->folder_fd, map->name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !is_its_own(map, &status))
        return;
    if (status.st_ino != map->inode || status.st_size < map->offset)
        map->offset = 0;
    map->inode = status.st_ino;
    int fd = status.st_size > map->offset
                 ? openat(map->folder_fd, map->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                 : -1;
    FILE *file = fd >= 0 ? fdopen(fd, "r") : NULL;
    if (!file)
        return;
    if (fseeko(file, map->offset, SEEK_SET) == 0)
        read_lines(map, file);
    fclose(file);
}

const JitSymbol *jit_map_find(const JitMap *map, uint64_t runtime_addr)
{
    return g_tree_lookup(map->symbols, &(Range){runtime_addr, runtime_addr + 1});
}
