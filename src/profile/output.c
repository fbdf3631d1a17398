#include "profile/output.h"

#include "base/scoped.h"
#include "profile/image.h"
#include "profile/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct ProfileOutput {
    char *path;    /* as the user gave it, for messages */
    int stream_fd; /* a device or a pipe, which is written in place; or -1 */
    int folder_fd; /* otherwise, the folder that holds `name` */
    char *name;
    char *temporary_name; /* exists only during the commit, so a killed sonde leaves nothing */
    GBytes *image;        /* what was committed */
};

static bool output_refuse(const ProfileOutput *output, const char *cause, GError **error)
{
    return fail(error, SONDE_ERROR_FAILED, "cannot write %s: %s; name another file with -o", output->path, cause);
}

static bool output_refuse_errno(const ProfileOutput *output, GError **error)
{
    return output_refuse(output, g_strerror(errno), error);
}

static int output_create_temporary(const ProfileOutput *output)
{
    return openat(output->folder_fd, output->temporary_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

/* O_NONBLOCK makes a pipe without a reader an error rather than a hang. */
static bool output_open_stream(ProfileOutput *output, GError **error)
{
    output->stream_fd = open(output->path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (output->stream_fd < 0 && errno == ENXIO)
        return output_refuse(output, "nothing reads from it", error);
    return (output->stream_fd >= 0 && fcntl(output->stream_fd, F_SETFL, 0) == 0) || output_refuse_errno(output, error);
}

/* Only creating a file shows for sure that the folder takes one. */
static bool output_open_folder(ProfileOutput *output, const char *file_path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(file_path);
    output->name = g_path_get_basename(file_path);
    output->temporary_name = g_strdup_printf(".sonde-%08x%08x", g_random_int(), g_random_int());
    output->folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (output->folder_fd < 0 && errno == ENOENT)
        return fail(error, SONDE_ERROR_FAILED,
                    "cannot write %s: there is no folder %s; create it, or name another file with -o", output->path,
                    folder);
    int fd = output->folder_fd < 0 ? -1 : output_create_temporary(output);
    if (fd < 0)
        return output_refuse_errno(output, error);
    close(fd);
    unlinkat(output->folder_fd, output->temporary_name, 0);
    return true;
}

/* In a sticky folder such as /tmp, only root and the owners may rename over a file. */
static bool output_may_replace(const ProfileOutput *output, const struct stat *file)
{
    struct stat folder;
    uid_t user = geteuid();
    return fstat(output->folder_fd, &folder) != 0 || !(folder.st_mode & S_ISVTX) || user == 0 || user == file->st_uid ||
           user == folder.st_uid;
}

/* A slip such as `-o server -- ./server` must not cost a program or a source file. */
static bool is_something_else(const char *path, const struct stat *file)
{
    return file->st_size > 0 && !g_str_has_suffix(path, ".sonde") && !profile_is_at(path);
}

/* Links are followed, so that the rename replaces the file and not the link. */
static bool output_open_existing(ProfileOutput *output, GError **error)
{
    struct stat file;
    if (stat(output->path, &file) != 0)
        return output_refuse(output, "it is a link that leads nowhere", error);
    if (S_ISCHR(file.st_mode) || S_ISFIFO(file.st_mode))
        return output_open_stream(output, error);
    if (!S_ISREG(file.st_mode))
        return output_refuse(output, S_ISDIR(file.st_mode) ? "it is a folder" : "it is not a regular file", error);
    g_autofree char *file_path = realpath(output->path, NULL);
    if (!file_path || eaccess(file_path, W_OK) != 0)
        return output_refuse_errno(output, error);
    if (is_something_else(file_path, &file))
        return output_refuse(output, "it exists and is not a profile", error);
    return output_open_folder(output, file_path, error) &&
           (output_may_replace(output, &file) || output_refuse(output, "it belongs to another user", error));
}

static bool output_open(ProfileOutput *output, GError **error)
{
    struct stat entry;
    if (!*output->path)
        return fail(error, SONDE_ERROR_USAGE, "the profile's name is empty; name a file with -o");
    if (lstat(output->path, &entry) == 0)
        return output_open_existing(output, error);
    return errno == ENOENT ? output_open_folder(output, output->path, error) : output_refuse_errno(output, error);
}

ProfileOutput *profile_output_open(const char *path, GError **error)
{
    g_autoptr(ProfileOutput) output = g_new(ProfileOutput, 1);
    *output = (ProfileOutput){.path = g_strdup(path), .stream_fd = -1, .folder_fd = -1};
    return output_open(output, error) ? g_steal_pointer(&output) : NULL;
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

static bool output_replace_file(const ProfileOutput *output, GError **error)
{
    int fd = output_create_temporary(output);
    if (fd < 0)
        return output_refuse_errno(output, error);
    bool written = write_all(fd, output->image);
    if (close(fd) == 0 && written &&
        renameat(output->folder_fd, output->temporary_name, output->folder_fd, output->name) == 0)
        return true;
    output_refuse_errno(output, error);
    unlinkat(output->folder_fd, output->temporary_name, 0);
    return false;
}

bool profile_output_commit(ProfileOutput *output, const Draft *draft, GError **error)
{
    g_bytes_unref(output->image);
    output->image = image_build(draft, error);
    if (!output->image)
        return false;
    if (output->stream_fd < 0)
        return output_replace_file(output, error);
    return write_all(output->stream_fd, output->image) || output_refuse_errno(output, error);
}

Profile *profile_output_read(const ProfileOutput *output, GError **error)
{
    g_assert(output->image);
    return profile_open_bytes(output->image, output->path, error);
}

void profile_output_free(ProfileOutput *output)
{
    if (!output)
        return;
    if (output->stream_fd >= 0)
        close(output->stream_fd);
    if (output->folder_fd >= 0)
        close(output->folder_fd);
    g_bytes_unref(output->image);
    g_free(output->path);
    g_free(output->name);
    g_free(output->temporary_name);
    g_free(output);
}
