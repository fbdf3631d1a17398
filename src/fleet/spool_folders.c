#include "fleet/spool_folders.h"

#include "base/scoped.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

enum {
    URL_DIGITS = 16,
    MOST_TRIES = 100
};

static void folder_clear(void *data)
{
    SpoolFolder *folder = data;
    rmdir(folder->path);
    close(folder->lock_fd);
    g_free(folder->path);
}

/* Its last owner may have removed it between the opening and the locking. */
static void try_to_claim(GArray *folders, const char *path)
{
    scoped_fd fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0 || lstat(path, &status) != 0 || status.st_uid != geteuid())
        return;
    SpoolFolder folder = {g_strdup(path), g_steal_fd(&fd)};
    g_array_append_val(folders, folder);
}

static void claim_orphans(GArray *folders, const char *parent, const char *prefix)
{
    g_autoptr(GDir) listing = g_dir_open(parent, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(parent, name, NULL);
        if (g_str_has_prefix(name, prefix))
            try_to_claim(folders, path);
    }
}

/* An agent that starts at the same instant may take the new folder for an orphan. */
static bool claim_new(GArray *folders, const char *parent, const char *prefix)
{
    for (int tries = 0; !folders->len && tries < MOST_TRIES; tries++) {
        g_autofree char *path = g_strconcat(parent, "/", prefix, "XXXXXX", NULL);
        if (!g_mkdtemp(path))
            return false;
        try_to_claim(folders, path);
        int cause = errno;
        if (!folders->len && cause != EWOULDBLOCK)
            rmdir(path);
        errno = cause;
    }
    return folders->len > 0;
}

GArray *spool_folders_claim(const char *parent, const char *url, GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(parent, NULL);
    g_autofree char *digits = g_compute_checksum_for_string(G_CHECKSUM_SHA256, url, -1);
    g_autofree char *prefix = g_strdup_printf("v1-%.*s-", URL_DIGITS, digits);
    g_autoptr(GArray) folders = g_array_new(FALSE, FALSE, sizeof(SpoolFolder));
    g_array_set_clear_func(folders, folder_clear);
    claim_orphans(folders, absolute, prefix);
    if ((g_mkdir_with_parents(absolute, S_IRWXU) == 0 && claim_new(folders, absolute, prefix)) || errno == ENOSPC ||
        errno == EDQUOT)
        return g_steal_pointer(&folders);
    fail(error, SONDE_ERROR_FAILED, "cannot keep a spool in %s: %s; name another folder with --spool", parent,
         g_strerror(errno));
    return NULL;
}
