#include "target/program.h"

#include "arch/cpu.h"
#include "base/scoped.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <sys/xattr.h>

/* What a shell would have understood is a likelier cause than a wrong name. */
static const char *advise_on_missing(const char *command, const char *usual)
{
    if (strpbrk(command, " |;&<>"))
        return "for a shell's command line, write: sh -c '...'";
    return strchr(command, '=') ? "to set a variable, write: env NAME=VALUE PROGRAM" : usual;
}

static bool check_runnable(const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail(error, errno == ENOENT ? SONDE_ERROR_NOT_FOUND : SONDE_ERROR_NOT_EXECUTABLE,
                    "cannot run %s: %s; %s", path, g_strerror(errno), advise_on_missing(path, "check the path"));
    if (!S_ISREG(status.st_mode))
        return fail(error, SONDE_ERROR_NOT_EXECUTABLE, "cannot run %s: it is %s; name a program", path,
                    S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
    return access(path, X_OK) == 0 ||
           fail(error, SONDE_ERROR_NOT_EXECUTABLE, "cannot run %s: it is not executable; try chmod +x", path);
}

bool program_check_format(const char *path, GError **error)
{
    scoped_fd fd = open(path, O_RDONLY | O_CLOEXEC);
    Elf64_Ehdr header = {0};
    if (fd < 0 || read(fd, &header, sizeof header) < SELFMAG || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return true;
    bool is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
    if (!is_64_bit && (header.e_machine == CPU_32_BIT_ELF_MACHINE || header.e_machine == CPU_ELF_MACHINE))
        return fail(error, SONDE_ERROR_USAGE, "%s is a 32-bit program; sonde needs a 64-bit " CPU_NAME " build", path);
    if (!is_64_bit || header.e_machine != CPU_ELF_MACHINE)
        return fail(error, SONDE_ERROR_NOT_EXECUTABLE,
                    "%s is built for another CPU architecture (ELF machine %u); sonde needs an " CPU_NAME " build",
                    path, header.e_machine);
    return header.e_type == ET_EXEC || header.e_type == ET_DYN ||
           fail(error, SONDE_ERROR_NOT_EXECUTABLE, "%s is an ELF file but not a program; link it first", path);
}

static char *search_path(const char *command, GError **error)
{
    char *path = g_find_program_in_path(command);
    if (!path && g_file_test(command, G_FILE_TEST_IS_REGULAR))
        fail(error, SONDE_ERROR_NOT_FOUND, "%s: command not found; for the file here, write ./%s", command, command);
    else if (!path)
        fail(error, SONDE_ERROR_NOT_FOUND, "%s: command not found; %s", command,
             advise_on_missing(command, "check its name and PATH"));
    return path;
}

char *program_find(const char *command, GError **error)
{
    g_autofree char *path = strchr(command, '/') ? g_strdup(command) : search_path(command, error);
    return path && check_runnable(path, error) && program_check_format(path, error) ? g_steal_pointer(&path) : NULL;
}

bool program_is_privileged(const char *path)
{
    struct stat status;
    return geteuid() != 0 && stat(path, &status) == 0 &&
           (status.st_mode & (S_ISUID | S_ISGID) || getxattr(path, "security.capability", NULL, 0) > 0);
}

static bool section_names_library(Elf *elf, Elf_Scn *section, const char *library)
{
    GElf_Shdr header;
    GElf_Dyn entry;
    Elf_Data *entries =
        gelf_getshdr(section, &header) && header.sh_type == SHT_DYNAMIC ? elf_getdata(section, NULL) : NULL;
    for (int i = 0; entries && gelf_getdyn(entries, i, &entry); i++)
        if (entry.d_tag == DT_NEEDED && g_strcmp0(elf_strptr(elf, header.sh_link, entry.d_un.d_val), library) == 0)
            return true;
    return false;
}

bool program_needs_library(const char *path, const char *library)
{
    elf_version(EV_CURRENT);
    scoped_fd fd = open(path, O_RDONLY | O_CLOEXEC);
    Elf *elf = fd >= 0 ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;
    bool needs = false;
    for (Elf_Scn *section = NULL; elf && !needs && (section = elf_nextscn(elf, section));)
        needs = section_names_library(elf, section, library);
    elf_end(elf);
    return needs;
}
