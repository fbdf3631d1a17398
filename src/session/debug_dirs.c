#include "session/debug_dirs.h"

#include "base/error.h"

#include <fcntl.h>
#include <fts.h>

static int richness(Module *module)
{
    return module ? 2 * module_has_section(module, ".debug_info") + module_has_section(module, ".symtab") : 0;
}

static void consider(const char *path, GHashTable *wanted)
{
    int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    g_autoptr(Module) module = fd >= 0 ? module_open(fd, path, NULL) : NULL;
    void *build_id;
    void *best;
    if (module && module_build_id(module) &&
        g_hash_table_lookup_extended(wanted, module_build_id(module), &build_id, &best) &&
        richness(module) > richness(best))
        g_hash_table_insert(wanted, build_id, g_steal_pointer(&module));
}

bool debug_dirs_search(char *const *folders, GHashTable *wanted, GError **error)
{
    for (char *const *folder = folders; *folder; folder++)
        if (access(*folder, R_OK) != 0)
            return fail_errno(error, "cannot read --debug-dir %s", *folder);
    FTS *walk = fts_open(folders, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!walk)
        return fail_errno(error, "cannot read --debug-dir %s", folders[0]);
    for (const FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
            consider(entry->fts_path, wanted);
    fts_close(walk);
    return true;
}
