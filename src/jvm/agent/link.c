#include "jvm/agent/link.h"

#include "jvm/records.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int host_fd = -1;

/* The path is under /proc, where a stranger may since have been given sonde's id. */
static bool map_store(const char *path)
{
    char target[PATH_MAX] = "";
    if (readlink(path, target, sizeof target - 1) < 0 || !name_starts_with(name_of(target), "/memfd:" STORE_NAME " "))
        return false;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    bool is_mapped = mmap(STORE_HEADER, STORE_BYTES, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_FIXED_NOREPLACE | MAP_NORESERVE, fd, 0) == STORE_HEADER;
    if (fd >= 0)
        close(fd);
    if (is_mapped)
        madvise(STORE_HEADER, STORE_BYTES, MADV_DONTDUMP);
    return is_mapped;
}

static void find_sonde(char *path, size_t room)
{
    Dl_info info = {.dli_fname = ""};
    dladdr(&host_fd, &info);
    FREED char *own_path = realpath(info.dli_fname, NULL);
    const char *slash = own_path ? strrchr(own_path, '/') : NULL;
    snprintf(path, room, "%.*s/sonde", slash ? (int)(slash - own_path) : 0, own_path ?: "");
}

/* It forks once more at once, so that the JVM is left with no child. Returns an error number. */
static int start_host(char *sonde, const char *options, int channel_fd)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, channel_fd, STDIN_FILENO);
    pid_t pid;
    int cause =
        posix_spawn(&pid, sonde, &actions, NULL, (char *[]){sonde, HOST_COMMAND, (char *)options, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (!cause)
        waitpid(pid, NULL, 0);
    return cause;
}

/* The host reads the options, and answers with the store's path or by ending. */
static LinkResult open_by_host(const char *options)
{
    char sonde[PATH_MAX];
    find_sonde(sonde, sizeof sonde);
    int channel[2] = {-1, -1};
    int cause =
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel) ? errno : start_host(sonde, options, channel[1]);
    close(channel[1]);
    host_fd = channel[0];
    if (cause) {
        fprintf(stderr, "sonde: cannot run %s: %s; keep it in the folder of " AGENT_FILE "\n", sonde, strerror(cause));
        return LINK_REFUSED;
    }
    char path[PATH_MAX] = "";
    if (TEMP_FAILURE_RETRY(read(host_fd, path, sizeof path - 1)) <= 0)
        return LINK_REFUSED;
    if (map_store(path))
        return LINK_OPEN;
    fprintf(stderr, "sonde: cannot map the counts: %s; check that /proc is mounted\n", strerror(errno));
    return LINK_REFUSED;
}

LinkResult link_open(const char *options)
{
    if (!name_starts_with(name_of(options), STORE_OPTION))
        return open_by_host(options);
    return map_store(options + strlen(STORE_OPTION)) ? LINK_OPEN : LINK_ABSENT;
}

void link_close(void)
{
    char nothing;
    if (host_fd >= 0 && shutdown(host_fd, SHUT_WR) == 0)
        while (TEMP_FAILURE_RETRY(read(host_fd, &nothing, 1)) > 0) {
        }
}
