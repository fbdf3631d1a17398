#include "profile/output.h"

#include "base/destination.h"
#include "profile/file_header.h"
#include "profile/image.h"

struct ProfileOutput {
    Destination *destination;
    GBytes *image; /* what was committed */
};

/* A slip such as `-o server -- ./server` must not cost a program or a source file. */
static const char *keep_all_but_profiles(const char *path)
{
    return g_str_has_suffix(path, ".sonde") || profile_is_at(path) ? NULL : "it exists and is not a profile";
}

ProfileOutput *profile_output_open(const char *path, GError **error)
{
    if (g_str_equal(path, "-")) {
        fail(error, SONDE_ERROR_USAGE, "a profile doesn't go to standard output; name a file or a pipe with -o");
        return NULL;
    }
    g_autoptr(ProfileOutput) output = g_new0(ProfileOutput, 1);
    output->destination = destination_open(path, keep_all_but_profiles, error);
    return output->destination ? g_steal_pointer(&output) : NULL;
}

bool profile_output_commit(ProfileOutput *output, const Draft *draft, GError **error)
{
    g_bytes_unref(output->image);
    output->image = image_build(draft, error);
    return output->image && destination_write(output->destination, output->image, error);
}

Profile *profile_output_read(const ProfileOutput *output, GError **error)
{
    g_assert(output->image);
    return profile_open_bytes(output->image, destination_path(output->destination), error);
}

void profile_output_free(ProfileOutput *output)
{
    if (!output)
        return;
    destination_free(output->destination);
    g_bytes_unref(output->image);
    g_free(output);
}
