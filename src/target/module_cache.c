#include "target/module_cache.h"

#include "base/scoped.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#define VDSO_NAME "[vdso]"
#define DELETED_SUFFIX " (deleted)"

struct ModuleCache {
    GHashTable *by_identity; /* to a Module, or to NULL where opening failed */
    GPtrArray *modules;
    GHashTable *failures;
};

ModuleCache *module_cache_new(void)
{
    ModuleCache *cache = g_new(ModuleCache, 1);
    cache->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    cache->modules = g_ptr_array_new_with_free_func((GDestroyNotify)module_free);
    cache->failures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return cache;
}

void module_cache_free(ModuleCache *cache)
{
    g_hash_table_unref(cache->by_identity);
    g_ptr_array_unref(cache->modules);
    g_hash_table_unref(cache->failures);
    g_free(cache);
}

/* Every process has the same vdso as we do. Its section headers come last. */
static Module *open_vdso(GError **error)
{
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    return module_open_image(image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize, VDSO_NAME, error);
}

/* Only the inode is compared: overlay and btrfs mounts show stat and the map different devices. */
static int open_same_file(const char *path, const MappedFile *file)
{
    struct stat status;
    bool same = stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == file->inode;
    return same ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

static Module *open_file(pid_t pid, const MappedFile *file, const char *path, GError **error)
{
    g_autofree char *from_its_root = g_strdup_printf("/proc/%d/root%s", pid, path);
    g_autofree char *as_its_program = g_strdup_printf("/proc/%d/exe", pid);
    const char *routes[] = {path, from_its_root, as_its_program};
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        int fd = open_same_file(routes[i], file);
        if (fd >= 0)
            return module_open(fd, path, error);
    }
    fail(error, SONDE_ERROR_FAILED, "the file is unreadable, or was deleted or replaced, so its code has no names");
    return NULL;
}

Module *module_cache_get(ModuleCache *cache, pid_t pid, const MappedFile *file)
{
    bool is_vdso = g_str_equal(file->path, VDSO_NAME);
    if (!is_vdso && (file->path[0] != '/' || file->inode == 0))
        return NULL;
    size_t length = strlen(file->path) - (g_str_has_suffix(file->path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0);
    g_autofree char *path = g_strndup(file->path, length);
    g_autofree char *identity = g_strdup_printf("%" G_GUINT64_FORMAT " %s", file->inode, path);

    void *known;
    if (g_hash_table_lookup_extended(cache->by_identity, identity, NULL, &known))
        return known;
    g_autoptr(GError) error = NULL;
    Module *module = is_vdso ? open_vdso(&error) : open_file(pid, file, path, &error);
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
