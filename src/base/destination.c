#include "base/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct Destination {
    char *path; /* as the user gave it, for messages */
    KeepReason *keep_reason;
    int stream_fd; /* a device or a pipe, which is written in place; or -1 */
    int folder_fd; /* otherwise, the folder that holds `name` */
    char *name;
    char *temporary_name; /* exists only during the write, so a killed sonde leaves nothing */
};

static bool destination_refuse(const Destination *destination, const char *cause, GError **error)
{
    return fail(error, SONDE_ERROR_FAILED, "cannot write %s: %s; name another file with -o", destination->path, cause);
}

static bool destination_refuse_errno(const Destination *destination, GError **error)
{
    return destination_refuse(destination, g_strerror(errno), error);
}

static int destination_create_temporary(const Destination *destination)
{
    return openat(destination->folder_fd, destination->temporary_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

/* O_NONBLOCK makes a pipe without a reader an error rather than a hang. */
static bool destination_open_stream(Destination *destination, GError **error)
{
    destination->stream_fd = open(destination->path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (destination->stream_fd < 0 && errno == ENXIO)
        return destination_refuse(destination, "nothing reads from it", error);
    return (destination->stream_fd >= 0 && fcntl(destination->stream_fd, F_SETFL, 0) == 0) ||
           destination_refuse_errno(destination, error);
}

/* Only creating a file shows for sure that the folder takes one. */
static bool destination_open_folder(Destination *destination, const char *file_path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(file_path);
    destination->name = g_path_get_basename(file_path);
    destination->temporary_name = g_strdup_printf(".sonde-%08x%08x", g_random_int(), g_random_int());
    destination->folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (destination->folder_fd < 0 && errno == ENOENT)
        return fail(error, SONDE_ERROR_FAILED,
                    "cannot write %s: there is no folder %s; create it, or name another file with -o",
                    destination->path, folder);
    int fd = destination->folder_fd < 0 ? -1 : destination_create_temporary(destination);
    if (fd < 0)
        return destination_refuse_errno(destination, error);
    close(fd);
    unlinkat(destination->folder_fd, destination->temporary_name, 0);
    return true;
}

/* In a sticky folder such as /tmp, only root and the owners may rename over a file. */
static bool destination_may_replace(const Destination *destination, const struct stat *file)
{
    struct stat folder;
    uid_t user = geteuid();
    return fstat(destination->folder_fd, &folder) != 0 || !(folder.st_mode & S_ISVTX) || user == 0 ||
           user == file->st_uid || user == folder.st_uid;
}

/* Links are followed, so that the rename replaces the file and not the link. */
static bool destination_open_existing(Destination *destination, GError **error)
{
    struct stat file;
    if (stat(destination->path, &file) != 0)
        return destination_refuse(destination, "it is a link that leads nowhere", error);
    if (S_ISCHR(file.st_mode) || S_ISFIFO(file.st_mode))
        return destination_open_stream(destination, error);
    if (!S_ISREG(file.st_mode))
        return destination_refuse(destination, S_ISDIR(file.st_mode) ? "it is a folder" : "it is not a regular file",
                                  error);
    g_autofree char *file_path = realpath(destination->path, NULL);
    if (!file_path || eaccess(file_path, W_OK) != 0)
        return destination_refuse_errno(destination, error);
    const char *reason = file.st_size > 0 ? destination->keep_reason(file_path) : NULL;
    if (reason)
        return destination_refuse(destination, reason, error);
    return destination_open_folder(destination, file_path, error) &&
           (destination_may_replace(destination, &file) ||
            destination_refuse(destination, "it belongs to another user", error));
}

static bool destination_prepare(Destination *destination, GError **error)
{
    struct stat entry;
    if (!*destination->path)
        return fail(error, SONDE_ERROR_USAGE, "the file's name is empty; name a file with -o");
    if (lstat(destination->path, &entry) == 0)
        return destination_open_existing(destination, error);
    return errno == ENOENT ? destination_open_folder(destination, destination->path, error)
                           : destination_refuse_errno(destination, error);
}

Destination *destination_open(const char *path, KeepReason *keep_reason, GError **error)
{
    g_autoptr(Destination) destination = g_new(Destination, 1);
    *destination = (Destination){.path = g_strdup(path), .keep_reason = keep_reason, .stream_fd = -1, .folder_fd = -1};
    return destination_prepare(destination, error) ? g_steal_pointer(&destination) : NULL;
}

static bool write_all(int fd, GBytes *bytes)
{
    gsize left = 0;
    const char *at = g_bytes_get_data(bytes, &left);
    while (left > 0) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, at, left));
        if (written < 0)
            return false;
        at += written;
        left -= (gsize)written;
    }
    return true;
}

static bool destination_replace_file(const Destination *destination, GBytes *bytes, GError **error)
{
    int fd = destination_create_temporary(destination);
    if (fd < 0)
        return destination_refuse_errno(destination, error);
    bool written = write_all(fd, bytes);
    if (close(fd) == 0 && written &&
        renameat(destination->folder_fd, destination->temporary_name, destination->folder_fd, destination->name) == 0)
        return true;
    destination_refuse_errno(destination, error);
    unlinkat(destination->folder_fd, destination->temporary_name, 0);
    return false;
}

bool destination_write(const Destination *destination, GBytes *bytes, GError **error)
{
    if (destination->stream_fd < 0)
        return destination_replace_file(destination, bytes, error);
    return write_all(destination->stream_fd, bytes) || destination_refuse_errno(destination, error);
}

const char *destination_path(const Destination *destination)
{
    return destination->path;
}

void destination_free(Destination *destination)
{
    if (!destination)
        return;
    if (destination->stream_fd >= 0)
        close(destination->stream_fd);
    if (destination->folder_fd >= 0)
        close(destination->folder_fd);
    g_free(destination->path);
    g_free(destination->name);
    g_free(destination->temporary_name);
    g_free(destination);
}
