#include "fleet/collector/debug_files.h"

#include "base/clock.h"
#include "base/keys.h"
#include "base/scoped.h"
#include "binary/module.h"
#include "session/symbolize.h"

enum {
    MOST_OPEN_BYTES = 512 << 20 /* between one merge and the next */
};

static bool check_file(Module *module, const char *build_id, GError **error)
{
    const char *own = module_build_id(module);
    if (!own || strlen(own) > 2 * WIRE_MOST_BUILD_ID_BYTES)
        return fail(error, SONDE_ERROR_USAGE, "the file has no build id; link it with -Wl,--build-id");
    if (*build_id && g_ascii_strcasecmp(build_id, own) != 0)
        return fail(error, SONDE_ERROR_USAGE, "the file's build id is %s, not %s", own, build_id);
    return module_has_section(module, ".symtab") || module_has_section(module, ".debug_info") ||
           fail(error, SONDE_ERROR_USAGE, "the file is stripped; send its debug file, or the binary as it was before");
}

bool debug_file_put(Store *store, const char *build_id, const GByteArray *bytes, DebugFile *file, GError **error)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(Module) module = module_open_image(bytes->data, bytes->len, "the file", &fault);
    if (!module || !check_file(module, build_id, &fault)) {
        g_set_error_literal(error, WIRE_ERROR, WIRE_UNACCEPTABLE, fault->message);
        return false;
    }
    *file = (DebugFile){.received_ns = clock_read_ns(CLOCK_REALTIME), .bytes = bytes->len};
    g_strlcpy(file->build_id, module_build_id(module), sizeof file->build_id);
    g_clear_pointer(&module, module_free);
    return store->methods->put_debug_file(store, file, bytes->data, error);
}

struct DebugCache {
    GMutex lock;
    GHashTable *modules; /* by build id and time of upload; NULL for a file that doesn't open */
    uint64_t open_bytes;
};

DebugCache *debug_cache_new(void)
{
    DebugCache *cache = g_new0(DebugCache, 1);
    cache->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)module_free);
    return cache;
}

void debug_cache_free(DebugCache *cache)
{
    g_hash_table_unref(cache->modules);
    g_mutex_clear(&cache->lock);
    g_free(cache);
}

static bool open_file(DebugCache *cache, Store *store, const DebugFile *file, GHashTable *found, GError **error)
{
    g_autofree char *key = g_strdup_printf("%s %" G_GINT64_FORMAT, file->build_id, file->received_ns);
    if (!g_hash_table_contains(cache->modules, key)) {
        g_autoptr(GByteArray) bytes = g_byte_array_new();
        if (!store->methods->read_debug_file(store, file->build_id, bytes, error))
            return false;
        g_hash_table_insert(cache->modules, g_strdup(key),
                            module_open_image(bytes->data, bytes->len, file->build_id, NULL));
        cache->open_bytes += bytes->len;
    }
    g_hash_table_insert(found, (void *)file->build_id, g_hash_table_lookup(cache->modules, key));
    return true;
}

static bool open_files(DebugCache *cache, Store *store, const GArray *files, const Digest *digest, GHashTable *found,
                       GError **error)
{
    g_autoptr(GHashTable) wanted = text_numbers_new();
    EACH_ITEM (DigestModule, module, digest->modules)
        text_number(wanted, module->build_id ?: "");
    EACH_ITEM (DebugFile, file, files)
        if (g_hash_table_contains(wanted, file->build_id) && !open_file(cache, store, file, found, error))
            return false;
    return true;
}

bool debug_cache_symbolize(DebugCache *cache, Store *store, const Digest *digest, Draft *draft, GError **error)
{
    g_autoptr(GArray) files = store_debug_files(store, error);
    g_autoptr(GHashTable) found = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    bool are_open = files && open_files(cache, store, files, digest, found, error);
    if (are_open && g_hash_table_size(found) > 0) {
        Symbolized result;
        symbolize_from_modules(draft, found, &result);
        g_ptr_array_unref(result.lacking);
    }
    if (cache->open_bytes > MOST_OPEN_BYTES) {
        g_hash_table_remove_all(cache->modules);
        cache->open_bytes = 0;
    }
    return are_open;
}
