#include "sample/objects.h"

#include "base/scoped.h"
#include "profile/draft_rows.h"
#include "target/socket.h"

#include <fcntl.h>
#include <sys/stat.h>

#define DESCRIPTOR_LIFE_NS (2 * MILLISECONDS)

enum {
    MOST_OBJECTS = 1 << 16, /* past that, new ones have no name */
    MOST_REMEMBERED = 1 << 14,
    /* Reading a table of the kernel's takes at most this fraction of the time. */
    TABLE_DUTY_DIVISOR = 20,
    CROWDED_TABLE_DUTY_DIVISOR = 300,
    FREE_TABLES = 3, /* so that a short run names more than the first thing that it meets */
};

typedef struct {
    Channel channel;
    int64_t read_ns;
} Descriptor;

typedef struct {
    Range addrs;
    ObjectId object;
} Stretch;

struct Objects {
    Session *session;
    GHashTable *descriptors; /* by pid and number */
    GHashTable *sockets;     /* by inode */
    GHashTable *futexes;     /* by pid and address */
    GArray *stretches;       /* the map of one process */
    pid_t mapped_pid;
    unsigned tables_read;
    int64_t next_table_ns;
};

Objects *objects_new(Session *session)
{
    Objects *objects = g_new(Objects, 1);
    *objects = (Objects){session, g_hash_table_new_full(NULL, NULL, NULL, g_free), g_hash_table_new(NULL, NULL),
                         g_hash_table_new(NULL, NULL), .stretches = g_array_new(FALSE, FALSE, sizeof(Stretch))};
    return objects;
}

void objects_free(Objects *objects)
{
    g_hash_table_unref(objects->descriptors);
    g_hash_table_unref(objects->sockets);
    g_hash_table_unref(objects->futexes);
    g_array_unref(objects->stretches);
    g_free(objects);
}

static ObjectId add_object(const Objects *objects, ObjectKind kind, const char *name)
{
    Draft *draft = objects->session->draft;
    return draft->objects->len < MOST_OBJECTS ? draft_object(draft, kind, name) : 0;
}

static void remember(GHashTable *table, uint64_t key, void *value)
{
    if (g_hash_table_size(table) == MOST_REMEMBERED)
        g_hash_table_remove_all(table);
    g_hash_table_insert(table, (void *)key, value);
}

static void note_table_read(Objects *objects, int64_t started_cpu_ns)
{
    if (objects->tables_read++ < FREE_TABLES)
        return;
    int divisor = target_leaves_cpu_idle(objects->session->target) ? TABLE_DUTY_DIVISOR : CROWDED_TABLE_DUTY_DIVISOR;
    objects->next_table_ns = clock_now_ns() + (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_cpu_ns) * divisor;
}

static bool find_socket_end(Objects *objects, const Process *process, int fd, uint64_t inode, SocketEnd *end)
{
    if (socket_ask(process, fd, end))
        return true;
    if (errno == EBADF || clock_now_ns() < objects->next_table_ns)
        return false;
    int64_t started_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    bool is_found = socket_look_up(process, inode, end);
    note_table_read(objects, started_cpu_ns);
    return is_found;
}

static ObjectId name_socket(Objects *objects, pid_t pid, int fd, const char *link)
{
    uint64_t inode = strtoull(strchr(link, '[') + 1, NULL, 10);
    ObjectId id = GPOINTER_TO_UINT(g_hash_table_lookup(objects->sockets, (void *)inode));
    const Process *process = target_find_process(objects->session->target, pid);
    SocketEnd end;
    if (id || !process || !find_socket_end(objects, process, fd, inode, &end))
        return id;
    g_autofree char *name = end.is_accepted ? g_strconcat("clients of ", end.name, NULL) : g_strdup(end.name ?: link);
    g_free(end.name);
    id = add_object(objects, end.is_accepted ? OBJECT_CLIENTS : OBJECT_PEER, name);
    remember(objects->sockets, inode, GUINT_TO_POINTER(id));
    return id;
}

/* From what the kernel has cached, since asking a file server could block. */
static bool is_pipe(const char *path)
{
    struct statx status;
    return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &status) == 0 && S_ISFIFO(status.stx_mode);
}

static bool read_channel(Objects *objects, pid_t pid, int fd, Channel *channel)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", procfs_living_id(pid), fd);
    g_autofree char *link = g_file_read_link(path, NULL);
    if (!link)
        return false;
    link[procfs_path_length(link)] = '\0';
    bool is_terminal = g_str_has_prefix(link, "/dev/pts/") || g_str_has_prefix(link, "/dev/tty") ||
                       g_str_equal(link, "/dev/ptmx") || g_str_equal(link, "/dev/console");
    if (g_str_has_prefix(link, "socket:["))
        *channel = (Channel){CHANNEL_DATA, name_socket(objects, pid, fd, link)};
    else if (g_str_has_prefix(link, "anon_inode:"))
        *channel = (Channel){strstr(link, "timerfd") ? CHANNEL_TIMER : CHANNEL_EVENTS, 0};
    else
        *channel = (Channel){is_terminal ? CHANNEL_EVENTS : CHANNEL_DATA,
                             add_object(objects, is_pipe(path) ? OBJECT_PIPE : OBJECT_FILE, link)};
    return true;
}

/* The last samples of a process are read when it has gone, and keep the names that it had. */
Channel objects_of_descriptor(Objects *objects, pid_t pid, int fd)
{
    uint64_t key = (uint64_t)pid << 32 | (uint32_t)fd;
    Descriptor *descriptor = g_hash_table_lookup(objects->descriptors, (void *)key);
    if (!descriptor) {
        descriptor = g_new0(Descriptor, 1);
        remember(objects->descriptors, key, descriptor);
    }
    if (clock_now_ns() - descriptor->read_ns < DESCRIPTOR_LIFE_NS)
        return descriptor->channel;
    if (!read_channel(objects, pid, fd, &descriptor->channel) && target_find_process(objects->session->target, pid))
        descriptor->channel = (Channel){0};
    descriptor->read_ns = clock_now_ns();
    return descriptor->channel;
}

ObjectId objects_of_path(Objects *objects, pid_t pid, uint64_t path_addr)
{
    const Process *process = target_find_process(objects->session->target, pid);
    char path[PATH_MAX] = "";
    return process && pread(process->memory_fd, path, sizeof path - 1, (off_t)path_addr) > 0 && *path
               ? add_object(objects, OBJECT_FILE, path)
               : 0;
}

static char *variable_name(const Process *process, uint64_t addr)
{
    EACH_ITEM (Mapping, mapping, process->space->mappings) {
        size_t count = 0;
        const Segment *segments = mapping->module ? module_segments(mapping->module, &count) : NULL;
        uint64_t module_addr = addr - mapping->bias;
        if (count > 0 && range_holds((Range){segments[0].addrs.start, segments[count - 1].memory_end}, module_addr))
            return module_variable_name(mapping->module, module_addr)
                       ?: g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", module_name(mapping->module), module_addr);
    }
    return NULL;
}

ObjectId objects_of_futex(Objects *objects, pid_t pid, uint64_t addr, ObjectKind kind)
{
    uint64_t key = (uint64_t)pid << 42 ^ addr ^ kind;
    ObjectId id = GPOINTER_TO_UINT(g_hash_table_lookup(objects->futexes, (void *)key));
    Process *process = id ? NULL : target_find_process(objects->session->target, pid);
    if (!process)
        return id;
    if (process->space->mappings->len == 0)
        process_refresh_map(process);
    g_autofree char *name = variable_name(process, addr)
                                ?: g_strdup_printf("%s at 0x%" G_GINT64_MODIFIER "x",
                                                   kind == OBJECT_LOCK ? "the lock" : "the condition", addr);
    id = add_object(objects, kind, name);
    remember(objects->futexes, key, GUINT_TO_POINTER(id));
    return id;
}

static void read_stretches(Objects *objects, pid_t pid)
{
    int64_t started_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    g_autofree char *maps = procfs_read(pid, procfs_living_id(pid), "maps");
    g_array_set_size(objects->stretches, 0);
    objects->mapped_pid = pid;
    MapEntry entry;
    for (char *rest = maps; map_entry_parse(&rest, &entry);) {
        g_autofree char *path = g_strndup(entry.file.path, procfs_path_length(entry.file.path));
        Stretch stretch = {entry.addrs, add_object(objects, OBJECT_MEMORY, *path ? path : "anonymous memory")};
        g_array_append_val(objects->stretches, stretch);
    }
    note_table_read(objects, started_cpu_ns);
}

ObjectId objects_of_memory(Objects *objects, pid_t pid, uint64_t addr)
{
    if (clock_now_ns() >= objects->next_table_ns && target_find_process(objects->session->target, pid))
        read_stretches(objects, pid);
    EACH_ITEM (Stretch, stretch, objects->stretches)
        if (pid == objects->mapped_pid && range_holds(stretch->addrs, addr))
            return stretch->object;
    return 0;
}
