#include "profile/file_header.h"

#include "base/scoped.h"
#include "base/text.h"
#include "profile/schema.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* SQLite's file header: https://www.sqlite.org/fileformat.html, section 1.3. Numbers are big-endian. */
enum {
    HEADER_BYTES = 100,
    HEADER_PAGE_SIZE = 16,
    HEADER_PAGE_COUNT = 28,
    HEADER_USER_VERSION = 60,
    HEADER_APPLICATION_ID = 68,
};

static const char sqlite_magic[] = "SQLite format 3";

static uint32_t header_word(const uint8_t *header, size_t offset)
{
    uint32_t word;
    memcpy(&word, header + offset, sizeof word);
    return GUINT32_FROM_BE(word);
}

static uint64_t header_file_size(const uint8_t *header)
{
    uint64_t page_size = header_word(header, HEADER_PAGE_SIZE) >> 16;
    return (page_size == 1 ? 65536 : page_size) * header_word(header, HEADER_PAGE_COUNT);
}

/* `header` holds the file's first bytes, up to HEADER_BYTES of them. */
static bool header_check(const uint8_t *header, uint64_t size, const char *name, GError **error)
{
    if (size == 0)
        return fail(error, SONDE_ERROR_FORMAT, "%s is empty, not a profile; record one with: sonde record -- CMD",
                    name);
    if (memcmp(header, sqlite_magic, MIN(size, sizeof sqlite_magic)) != 0 ||
        (size >= HEADER_BYTES && header_word(header, HEADER_APPLICATION_ID) != PROFILE_APPLICATION_ID))
        return fail(error, SONDE_ERROR_FORMAT, "%s is not a sonde profile; record one with: sonde record -- CMD", name);
    if (size < HEADER_BYTES || size < header_file_size(header))
        return fail(error, SONDE_ERROR_FORMAT, "%s is truncated after %s bytes; copy or record it again", name,
                    text_count(size).text);
    uint32_t version = header_word(header, HEADER_USER_VERSION);
    if (version > PROFILE_VERSION)
        return fail(error, SONDE_ERROR_FORMAT, "%s was written by a newer sonde (format %u); upgrade to read it", name,
                    version);
    return true;
}

bool profile_is_at(const char *path)
{
    scoped_fd fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    uint8_t header[HEADER_BYTES] = {0};
    return read(fd, header, sizeof header) > 0 && header_word(header, HEADER_APPLICATION_ID) == PROFILE_APPLICATION_ID;
}

bool file_header_check(const char *path, GError **error)
{
    scoped_fd fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0)
        return fail_errno(error, "cannot read %s", path);
    if (!S_ISREG(file.st_mode))
        return fail(error, SONDE_ERROR_FORMAT, "%s is %s; name the profile's file", path,
                    S_ISDIR(file.st_mode) ? "a folder" : "not a regular file");

    uint8_t header[HEADER_BYTES] = {0};
    if (read(fd, header, sizeof header) < 0)
        return fail_errno(error, "cannot read %s", path);
    return header_check(header, (uint64_t)file.st_size, path, error);
}

bool file_header_check_image(GBytes *image, const char *name, GError **error)
{
    return header_check(g_bytes_get_data(image, NULL), g_bytes_get_size(image), name, error);
}
