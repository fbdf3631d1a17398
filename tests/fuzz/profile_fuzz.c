/* An input chooses a file in the folder `profiles`, a command that reads it, and the damage to do first.
 * With SONDE_TEST_VERBOSE=1, it prints those. */
#include "profile_damage.h"
#include "profile_readings.h"

#include "cli/commands.h"
#include "cli/exhaustion.h"
#include "search/hints.h"

#include <glob.h>
#include <unistd.h>

#define DAMAGED_PATH "damaged.sonde"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"report", command_report}, {"html", command_html}, {"metrics", command_metrics}, {"export", command_export},
    {"sql", command_sql},       {"diff", command_diff}, {"merge", command_merge},     {"symbolize", command_symbolize},
};

/* These two stand in for the real ones, which belong to a whole process. */
void exhaustion_watch(void)
{
}

int command_fail(const GError *error, int status)
{
    g_printerr("%s\n", error->message);
    return status;
}

static void read_as(unsigned reading, const char *path, const char *whole_path)
{
    if (reading == G_N_ELEMENTS(readings)) {
        Hints *hints = hints_read(path, NULL);
        g_clear_pointer(&hints, hints_free);
        return;
    }
    g_auto(GStrv) arguments = reading_arguments(reading, path, whole_path, "programs");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(arguments[0], commands[i].name))
            commands[i].run((int)g_strv_length(arguments), arguments);
}

static GBytes *contents_of(const char *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    return g_mapped_file_get_bytes(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static glob_t paths;
    if (!paths.gl_pathc && glob("profiles/*.sonde", 0, NULL, &paths) != 0)
        g_error("there are no profiles here; run scripts/fuzz");
    Reader script = {.bytes = bytes, .left = size};
    const char *whole_path = paths.gl_pathv[reader_unsigned(&script, 1) % paths.gl_pathc];
    g_autoptr(GBytes) whole = contents_of(whole_path);
    g_autoptr(GBytes) donor = contents_of(paths.gl_pathv[reader_unsigned(&script, 1) % paths.gl_pathc]);
    unsigned reading = reader_unsigned(&script, 1) % (G_N_ELEMENTS(readings) + 1);
    g_autoptr(GString) log = g_string_new(NULL);
    g_autoptr(GBytes) damaged = profile_damage(whole, donor, script, log);
    if (g_getenv("SONDE_TEST_VERBOSE"))
        g_printerr("%s, of %s after:\n%s", reading < G_N_ELEMENTS(readings) ? readings[reading] : "--hints $1",
                   whole_path, log->str);
    const char *image = g_bytes_get_data(damaged, &size);
    unlink(DAMAGED_PATH);
    g_assert(g_file_set_contents_full(DAMAGED_PATH, image, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
    read_as(reading, DAMAGED_PATH, whole_path);
    return 0;
}
