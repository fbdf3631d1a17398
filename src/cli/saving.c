#include "cli/saving.h"

#include "base/scoped.h"
#include "base/text.h"
#include "profile/file_header.h"
#include "report/document.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

static const char *keep_profiles_and_programs(const char *path)
{
    scoped_fd fd = open(path, O_RDONLY | O_CLOEXEC);
    char start[SELFMAG] = {0};
    if (read(fd, start, sizeof start) > 0 && (memcmp(start, ELFMAG, SELFMAG) == 0 || memcmp(start, "#!/", 3) == 0))
        return "it exists and is a program";
    return profile_is_at(path) ? "it exists and is a profile" : NULL;
}

bool saving_open(Saving *saving, const char *path, GError **error)
{
    saving->path = g_strdup(path);
    return g_str_equal(path, "-") || (saving->destination = destination_open(path, keep_profiles_and_programs, error));
}

void saving_clear(Saving *saving)
{
    g_free(saving->path);
    destination_free(saving->destination);
}

char *saving_default_path(const char *profile_path, const char *ending)
{
    g_autofree char *name = g_path_get_basename(profile_path);
    size_t length = strlen(name) - (g_str_has_suffix(name, ".sonde") ? strlen(".sonde") : 0);
    return g_strdup_printf("%.*s%s", (int)length, name, ending);
}

static char *write_to_output(GBytes *bytes, const char *note, GError **error)
{
    size_t size = g_bytes_get_size(bytes);
    if (fwrite(g_bytes_get_data(bytes, NULL), 1, size, stdout) != size || fflush(stdout) != 0) {
        fail_errno(error, "cannot write to standard output");
        return NULL;
    }
    if (note)
        fprintf(stderr, "%s\n", note);
    return g_strdup("");
}

char *saving_finish(const Saving *saving, GBytes *bytes, Folding folding, bool json, GError **error)
{
    g_autofree char *note = folding_describe(folding);
    if (!saving->destination)
        return write_to_output(bytes, note, error);
    if (!destination_write(saving->destination, bytes, error))
        return NULL;
    if (json) {
        g_autoptr(json_t) document =
            json_pack("{sososisfsf}", "output", document_string(saving->path), "bytes",
                      document_count(g_bytes_get_size(bytes)), "folded_paths", (int)folding.paths, "folded_share",
                      folding.share, "past_limit_share", folding.past_limit_share);
        return document_text(document);
    }
    g_autofree char *name = text_printable(saving->path);
    return g_strdup_printf("%s%sSaved %s (%s)\n", note ?: "", note ? "\n" : "", name,
                           text_bytes(g_bytes_get_size(bytes)).text);
}
