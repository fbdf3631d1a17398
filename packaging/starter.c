/* The tarball's bin/sonde: a static program that runs the real one with the tarball's own loader and libraries.
 *
 * An ELF file can name its loader only by an absolute path, and a script would need a shell. The loader is
 * libexec/sonde, so that the process is still called sonde, and ../lib/sonde is still the way to the JVM agent. */
#include "cli/hidden_variables.h"

#include <err.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

enum {
    EXIT_SONDE_FAILED = 125
};

static char *join(const char *first, const char *second)
{
    char *joined;
    if (asprintf(&joined, "%s%s", first, second) < 0)
        err(EXIT_SONDE_FAILED, "cannot start");
    return joined;
}

static void hide_loader_variables(void)
{
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, LOADER_PREFIX, strlen(LOADER_PREFIX)) == 0)
            *variable = join(HIDING_PREFIX, *variable);
}

int main(int argc, char **argv)
{
    if (getauxval(AT_SECURE))
        errx(EXIT_SONDE_FAILED, "the tarball's sonde can't use setcap or setuid; undo that, and run it with sudo");
    char *own_path = realpath((const char *)getauxval(AT_EXECFN), NULL);
    if (!own_path)
        err(EXIT_SONDE_FAILED, "cannot find its own file");
    const char *prefix = dirname(dirname(own_path));

    /* $ORIGIN is the real program's folder. Spelt out, that could not have a colon in it. */
    char *start[] = {join(prefix, "/libexec/sonde"), "--inhibit-cache", "--library-path", "$ORIGIN",
                     join(prefix, "/lib/sonde/bundled/sonde")};
    char **arguments = malloc(sizeof start + argc * sizeof *argv);
    if (!arguments)
        err(EXIT_SONDE_FAILED, "cannot start");
    memcpy(mempcpy(arguments, start, sizeof start), argv + 1, argc * sizeof *argv);
    hide_loader_variables();
    execv(arguments[0], arguments);
    err(EXIT_SONDE_FAILED, "keep the tarball's folder whole, and link to its bin/sonde; cannot run %s", arguments[0]);
}
