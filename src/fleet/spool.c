/* A batch's file is ID.detailed or ID.brief. The count of unreported drops is in the name of an empty file,
 * COUNT.dropped, since a full disk can still rename. */
#include "fleet/spool.h"

#include "base/scoped.h"
#include "fleet/spool_folders.h"
#include "fleet/wire.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    BLOCK_BYTES = 4096, /* a file takes whole ones */
    MOST_MEMORY_BYTES = 2 << 20,
    MOST_FILE_BYTES = 2 * WIRE_MOST_BODY_BYTES,
    PRIVATE = S_IRUSR | S_IWUSR,
};

struct Spool {
    GArray *folders; /* SpoolFolder; new files go in the first */
    GQueue entries;
    uint64_t last_id;
    uint64_t most_disk_bytes, disk_bytes, memory_bytes;
    char *drops_path;
    char *disk_trouble;
    SpoolTally tally;
};

static uint64_t footprint(uint64_t size)
{
    return MAX(1, (size + BLOCK_BYTES - 1) / BLOCK_BYTES) * BLOCK_BYTES;
}

static char *path_for(const Spool *spool, uint64_t number, const char *suffix)
{
    return g_strdup_printf("%s/%010" PRIu64 "%s", g_array_index(spool->folders, SpoolFolder, 0).path, number, suffix);
}

static void save_unreported(Spool *spool)
{
    char *path =
        spool->tally.unreported && spool->folders->len ? path_for(spool, spool->tally.unreported, ".dropped") : NULL;
    if (!path && spool->drops_path)
        unlink(spool->drops_path);
    else if (path && (!spool->drops_path || rename(spool->drops_path, path) != 0))
        mknod(path, S_IFREG | PRIVATE, 0);
    g_free(spool->drops_path);
    spool->drops_path = path;
}

static uint64_t *bytes_used(Spool *spool, const SpoolEntry *entry)
{
    return entry->path ? &spool->disk_bytes : &spool->memory_bytes;
}

static void enqueue(Spool *spool, SpoolEntry entry)
{
    g_queue_push_tail(&spool->entries, g_memdup2(&entry, sizeof entry));
    *bytes_used(spool, &entry) += footprint(entry.size);
    spool->last_id = MAX(spool->last_id, entry.id);
    spool->tally.waiting++;
}

static void entry_free(void *data)
{
    SpoolEntry *entry = data;
    g_bytes_unref(entry->bytes);
    g_free(entry->path);
    g_free(entry);
}

void spool_remove(Spool *spool, SpoolEntry *entry)
{
    if (entry->path)
        unlink(entry->path);
    *bytes_used(spool, entry) -= footprint(entry->size);
    spool->tally.waiting--;
    g_queue_remove(&spool->entries, entry);
    entry_free(entry);
}

void spool_drop(Spool *spool, SpoolEntry *entry, const char *reason)
{
    if (entry)
        spool_remove(spool, entry);
    spool->tally.dropped++;
    spool->tally.unreported++;
    g_free(spool->tally.trouble);
    spool->tally.trouble = g_strconcat("a batch was dropped: ", reason, NULL);
    save_unreported(spool);
}

void spool_mark_reported(Spool *spool, uint64_t drops)
{
    spool->tally.unreported -= drops;
    if (drops)
        save_unreported(spool);
}

/* The newest is spared, or a spool full of details would never take another batch. */
static SpoolEntry *least_valuable(const Spool *spool, bool is_on_disk)
{
    SpoolEntry *least = NULL;
    for (const GList *link = spool->entries.head; link; link = link->next) {
        SpoolEntry *entry = link->data;
        if ((entry->path != NULL) == is_on_disk && !entry->is_in_use && entry->id != spool->last_id &&
            (!least || (COMPARE(entry->has_details, least->has_details) ?: COMPARE(entry->id, least->id)) < 0))
            least = entry;
    }
    return least;
}

static void trim(Spool *spool)
{
    SpoolEntry *entry = NULL;
    while (spool->disk_bytes > spool->most_disk_bytes && (entry = least_valuable(spool, true)))
        spool_drop(spool, entry, "the spool is full");
    while (spool->memory_bytes > MOST_MEMORY_BYTES && (entry = least_valuable(spool, false)))
        spool_drop(spool, entry, spool->disk_trouble);
}

static void take_over_drops(Spool *spool, const char *path, uint64_t count)
{
    spool->tally.unreported += MIN(count, UINT32_MAX);
    if (spool->drops_path)
        unlink(path);
    else
        spool->drops_path = g_strdup(path);
}

/* A further suffix marks a file whose writing was cut short. */
static void take_over_file(Spool *spool, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *suffix = NULL;
    uint64_t number = g_ascii_strtoull(name, &suffix, 10);
    bool has_details = g_str_equal(suffix, ".detailed");
    struct stat file;
    if (lstat(path, &file) != 0 || !S_ISREG(file.st_mode) || number > WIRE_MOST_SUM)
        return;
    if (has_details || g_str_equal(suffix, ".brief"))
        enqueue(spool, (SpoolEntry){number, has_details, g_steal_pointer(&path), .size = file.st_size});
    else if (g_str_equal(suffix, ".dropped"))
        take_over_drops(spool, path, number);
    else if (g_str_has_prefix(suffix, ".detailed.") || g_str_has_prefix(suffix, ".brief."))
        unlink(path);
}

static int compare_entries(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    return COMPARE(((const SpoolEntry *)a)->id, ((const SpoolEntry *)b)->id);
}

/* Each folder has counted for itself, so the ids are given afresh, above any that names a file. */
static void take_over(Spool *spool)
{
    EACH_ITEM (SpoolFolder, folder, spool->folders) {
        g_autoptr(GDir) listing = g_dir_open(folder->path, 0, NULL);
        for (const char *name; listing && (name = g_dir_read_name(listing));)
            take_over_file(spool, folder->path, name);
    }
    g_queue_sort(&spool->entries, compare_entries, NULL);
    for (const GList *link = spool->entries.head; link; link = link->next)
        ((SpoolEntry *)link->data)->id = ++spool->last_id;
    save_unreported(spool);
}

Spool *spool_open(const char *parent, const char *url, uint64_t most_bytes, GError **error)
{
    GArray *folders = spool_folders_claim(parent, url, error);
    if (!folders)
        return NULL;
    Spool *spool = g_new(Spool, 1);
    *spool = (Spool){folders, .most_disk_bytes = most_bytes};
    take_over(spool);
    return spool;
}

/* Returns why not, or NULL. */
static char *write_entry(const Spool *spool, SpoolEntry *entry)
{
    if (!spool->folders->len)
        return g_strdup("the spool's disk is full");
    if (footprint(entry->size) > spool->most_disk_bytes)
        return g_strdup("it is larger than the whole spool");
    g_autofree char *path = path_for(spool, entry->id, entry->has_details ? ".detailed" : ".brief");
    g_autoptr(GError) error = NULL;
    if (!g_file_set_contents_full(path, g_bytes_get_data(entry->bytes, NULL), (gssize)entry->size,
                                  G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, PRIVATE, &error))
        return g_strdup(error->message);
    entry->path = g_steal_pointer(&path);
    g_clear_pointer(&entry->bytes, g_bytes_unref);
    return NULL;
}

static void move_to_disk(Spool *spool, SpoolEntry *entry)
{
    char *trouble = write_entry(spool, entry);
    if (trouble) {
        g_free(spool->disk_trouble);
        spool->disk_trouble = trouble;
        return;
    }
    spool->memory_bytes -= footprint(entry->size);
    spool->disk_bytes += footprint(entry->size);
}

void spool_add(Spool *spool, GBytes *bytes, bool has_details)
{
    enqueue(spool,
            (SpoolEntry){spool->last_id + 1, has_details, NULL, g_bytes_ref(bytes), .size = g_bytes_get_size(bytes)});
    move_to_disk(spool, g_queue_peek_tail(&spool->entries));
    trim(spool);
}

SpoolEntry *spool_next(const Spool *spool)
{
    return spool->entries.head ? spool->entries.head->data : NULL;
}

GBytes *spool_read(const SpoolEntry *entry, GError **error)
{
    if (entry->bytes)
        return g_bytes_ref(entry->bytes);
    size_t size = MIN(entry->size, MOST_FILE_BYTES);
    g_autofree void *bytes = g_malloc(size);
    scoped_fd fd = open(entry->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : read(fd, bytes, size);
    if (got >= 0)
        return g_bytes_new_take(g_steal_pointer(&bytes), got);
    fail_errno(error, "cannot read %s", entry->path);
    return NULL;
}

void spool_postpone(Spool *spool, SpoolEntry *entry)
{
    g_queue_remove(&spool->entries, entry);
    g_queue_push_tail(&spool->entries, entry);
}

const SpoolTally *spool_tally(const Spool *spool)
{
    return &spool->tally;
}

void spool_flush(Spool *spool)
{
    for (const GList *link = spool->entries.head; link;) {
        SpoolEntry *entry = link->data;
        link = link->next;
        if (entry->bytes)
            move_to_disk(spool, entry);
        if (entry->bytes)
            spool_drop(spool, entry, spool->disk_trouble);
    }
    trim(spool);
}

void spool_free(Spool *spool)
{
    g_queue_clear_full(&spool->entries, entry_free);
    g_array_unref(spool->folders);
    g_free(spool->drops_path);
    g_free(spool->disk_trouble);
    g_free(spool->tally.trouble);
    g_free(spool);
}
