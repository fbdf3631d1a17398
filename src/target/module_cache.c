#include "target/module_cache.h"

#include "base/scoped.h"
#include "target/lost_file.h"
#include "target/procfs.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#define VDSO_NAME "[vdso]"

struct ModuleCache {
    GHashTable *by_identity; /* to a Module, or to NULL where opening failed */
    GPtrArray *modules;
    GHashTable *failures;
    int foreign_root_fd;
};

ModuleCache *module_cache_new(void)
{
    ModuleCache *cache = g_new(ModuleCache, 1);
    cache->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    cache->modules = g_ptr_array_new_with_free_func((GDestroyNotify)module_free);
    cache->failures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    cache->foreign_root_fd = -1;
    return cache;
}

void module_cache_free(ModuleCache *cache)
{
    g_hash_table_unref(cache->by_identity);
    g_ptr_array_unref(cache->modules);
    g_hash_table_unref(cache->failures);
    fd_close(&cache->foreign_root_fd);
    g_free(cache);
}

/* Every process has the same vdso as we do. Its section headers come last. */
static Module *open_vdso(GError **error)
{
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    return module_open_image(image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize, VDSO_NAME, error);
}

/* Overlay and btrfs mounts show stat and the map different devices. So that is compared only for a path that may count
 * from another root, where the same inode number could be a stranger's. */
static int open_same_file(const char *path, const MappedFile *file, bool compares_device)
{
    struct stat status;
    bool same = stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == file->inode &&
                (!compares_device || status.st_dev == file->device);
    return same ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

/* Its root folder if it has other mounts than sonde, or -1. */
static int open_foreign_root(pid_t pid)
{
    scoped_fd root = procfs_open(pid, pid, "root", O_PATH);
    struct statx theirs;
    struct statx ours;
    bool is_foreign = statx(root, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &theirs) == 0 &&
                      statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &ours) == 0 &&
                      (theirs.stx_mnt_id != ours.stx_mnt_id || theirs.stx_ino != ours.stx_ino);
    return is_foreign ? fcntl(root, F_DUPFD_CLOEXEC, 0) : -1;
}

/* A process that has gone most likely had the root of the last one that had another. */
static int find_file(ModuleCache *cache, pid_t pid, const MappedFile *file, const char *path)
{
    g_autofree char *from_its_root = g_strdup_printf("/proc/%d/root%s", pid, path);
    g_autofree char *as_its_program = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *from_last_root = g_strdup_printf("/proc/self/fd/%d%s", cache->foreign_root_fd, path);
    const char *routes[] = {from_its_root, as_its_program, from_last_root, path};
    int fd = -1;
    for (size_t i = 0; i < G_N_ELEMENTS(routes) && fd < 0; i++)
        fd = open_same_file(routes[i], file, routes[i] == path && cache->foreign_root_fd >= 0);
    return fd;
}

/* A map spells a newline in a path as it does the four characters \012, so only the inode can tell. */
static int find_file_with_newlines(ModuleCache *cache, pid_t pid, const MappedFile *file, const char *path)
{
    g_autoptr(GString) unescaped = g_string_new(path);
    return g_string_replace(unescaped, "\\012", "\n", 0) ? find_file(cache, pid, file, unescaped->str) : -1;
}

static Module *open_file(ModuleCache *cache, pid_t pid, const MappedFile *file, const char *path, GError **error)
{
    scoped_fd root = open_foreign_root(pid);
    if (root >= 0) {
        fd_close(&cache->foreign_root_fd);
        cache->foreign_root_fd = fcntl(root, F_DUPFD_CLOEXEC, 0);
    }
    int fd = find_file(cache, pid, file, path);
    if (fd < 0)
        fd = find_file_with_newlines(cache, pid, file, path);
    Module *module = fd >= 0 ? module_open(fd, path, error) : lost_file_open(pid, file, path, error);
    if (module && !module_is_native(module)) {
        fail(error, SONDE_ERROR_FORMAT, "%s is for another processor; sonde needs an " CPU_NAME " build", path);
        g_clear_pointer(&module, module_free);
    }
    if (module && root >= 0)
        module_set_root(module, fcntl(root, F_DUPFD_CLOEXEC, 0));
    if (module && fd < 0)
        g_hash_table_insert(cache->failures, g_strdup(path),
                            g_strdup("the file was deleted or replaced, and its image in memory has only the exported "
                                     "names; sonde symbolize adds the others"));
    return module;
}

Module *module_cache_get(ModuleCache *cache, pid_t pid, const MappedFile *file)
{
    bool is_vdso = g_str_equal(file->path, VDSO_NAME);
    if (!is_vdso && (file->path[0] != '/' || file->inode == 0))
        return NULL;
    g_autofree char *path = g_strndup(file->path, procfs_path_length(file->path));
    g_autofree char *identity = g_strdup_printf("%lx %lx %s", file->device, file->inode, path);
    void *known;
    if (g_hash_table_lookup_extended(cache->by_identity, identity, NULL, &known))
        return known;
    g_autoptr(GError) error = NULL;
    Module *module = is_vdso ? open_vdso(&error) : open_file(cache, procfs_living_id(pid), file, path, &error);
    if (module)
        g_ptr_array_add(cache->modules, module);
    else
        g_hash_table_insert(cache->failures, g_strdup(path), g_strdup(error->message));
    g_hash_table_insert(cache->by_identity, g_steal_pointer(&identity), module);
    return module;
}

const GPtrArray *module_cache_modules(const ModuleCache *cache)
{
    return cache->modules;
}

GHashTable *module_cache_failures(const ModuleCache *cache)
{
    return cache->failures;
}

static gboolean is_unheld(G_GNUC_UNUSED void *identity, void *module, G_GNUC_UNUSED void *data)
{
    return !module || !module_is_held(module);
}

void module_cache_sweep(ModuleCache *cache)
{
    g_hash_table_foreach_remove(cache->by_identity, is_unheld, NULL);
    g_hash_table_remove_all(cache->failures);
    for (guint i = cache->modules->len; i-- > 0;)
        if (!module_is_held(g_ptr_array_index(cache->modules, i)))
            g_ptr_array_remove_index(cache->modules, i);
}
