#include "jvm/launcher.h"

#include "base/scoped.h"
#include "jvm/records.h"
#include "target/first_stack.h"
#include "target/procfs.h"
#include "target/program.h"

#include <sys/stat.h>

/* It lies beside a sonde that was only built, and in PREFIX/lib/sonde once that is installed. */
char *launcher_agent_path(void)
{
    g_autofree char *sonde = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(sonde ?: "");
    g_autofree char *beside = g_build_filename(folder, AGENT_FILE, NULL);
    if (access(beside, F_OK) == 0)
        return g_steal_pointer(&beside);
    g_autofree char *prefix = g_path_get_dirname(folder);
    return g_build_filename(prefix, "lib", "sonde", AGENT_FILE, NULL);
}

static bool sees_same_file(pid_t pid, const char *path)
{
    g_autofree char *theirs = g_strdup_printf("/proc/%d/root%s", pid, path);
    struct stat a;
    struct stat b;
    return stat(theirs, &a) == 0 && stat(path, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool has_our_user(pid_t pid)
{
    g_autofree char *status = procfs_read(pid, pid, "status");
    return status && procfs_status_number(status, "Uid", 10) == geteuid();
}

/* Such a JVM refuses to start with an agent, or would keep the probes in its archive. */
static bool writes_archive(pid_t pid)
{
    static const char *const options[] = {"-Xshare:dump",
                                          "-XX:ArchiveClassesAtExit",
                                          "-XX:+AutoCreateSharedArchive",
                                          "-XX:+RecordDynamicDumpInfo",
                                          "-XX:AOTMode=record",
                                          "-XX:AOTMode=create",
                                          "-XX:AOTCacheOutput"};
    g_auto(GStrv) arguments = procfs_read_list(pid, "cmdline");
    for (char **argument = arguments; argument && *argument; argument++)
        for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
            if (g_str_has_prefix(*argument + (g_str_has_prefix(*argument, "-J") ? 2 : 0), options[i]))
                return true;
    return false;
}

const char *launcher_agent_fault(const char *agent)
{
    if (access(agent, R_OK) != 0)
        return AGENT_FILE " is not in sonde's folder, nor in ../lib/sonde; install a JDK and build sonde again";
    return strchr(agent, '=') ? "a JVM can't be given a path with '=' in it; move sonde" : NULL;
}

/* A JVM that can't load an agent ends, so anything doubtful is declined. */
static const char *find_obstacle(pid_t pid, const char *program, const char *agent)
{
    const char *fault = launcher_agent_fault(agent);
    if (fault)
        return fault;
    if (!program_needs_library(program, "libc.so.6"))
        return "its C library is not the agent's";
    if (!has_our_user(pid) || !sees_same_file(pid, agent) || !sees_same_file(pid, "/proc"))
        return "it has another user, root or /proc than sonde; run sonde there";
    return writes_archive(pid) ? "it writes an archive of classes, which an agent must not change" : NULL;
}

static GBytes *read_file(const char *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

/* A tool takes the JVM's options after -J. Java itself doesn't, under whatever name it has been copied. */
static bool is_tool(const char *program)
{
    g_autofree char *path = g_file_read_link(program, NULL);
    g_autofree char *folder = g_path_get_dirname(path ?: "");
    g_autofree char *java_path = g_build_filename(folder, "java", NULL);
    g_autoptr(GBytes) own = read_file(program);
    g_autoptr(GBytes) java = read_file(java_path);
    return own && java && !g_bytes_equal(own, java);
}

bool launcher_take_over(pid_t pid, void *data)
{
    JvmLaunches *launches = data;
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", pid);
    if (!program_needs_library(program, "libjli.so"))
        return false;
    g_autofree char *agent = launcher_agent_path();
    g_autofree char *option = g_strdup_printf("%s-agentpath:%s=" STORE_OPTION "/proc/%d/fd/%d",
                                              is_tool(program) ? "-J" : "", agent, getpid(), launches->store_fd);
    const char *obstacle = find_obstacle(pid, program, agent);
    if (!obstacle && first_stack_insert_argument(pid, option)) {
        launches->launches++;
        return true;
    }
    g_autofree char *reason =
        g_strconcat("its machine code was counted instead, since ", obstacle ?: "its arguments can't be changed", NULL);
    draft_add_skipped(launches->draft, "a JVM's bytecodes", reason);
    return false;
}
