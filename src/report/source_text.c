#include "report/source_text.h"

#include "base/scoped.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_SOURCE_BYTES = 32 << 20,
    TAB_WIDTH = 8,
};

static char *line_expand(const char *start, const char *end)
{
    if (end > start && end[-1] == '\r')
        end--;
    GString *line = g_string_sized_new((size_t)(end - start));
    for (const char *at = start; at < end; at++) {
        if (*at == '\t')
            g_string_append_len(line, "        ", TAB_WIDTH - (gssize)(line->len % TAB_WIDTH));
        else
            g_string_append_c(line, *at);
    }
    return g_string_free(line, FALSE);
}

static GPtrArray *lines_split(const char *text, size_t size)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    for (size_t at = 0; at < size;) {
        const char *end = memchr(text + at, '\n', size - at) ?: text + size;
        g_ptr_array_add(lines, line_expand(text + at, end));
        at = (size_t)(end - text) + 1;
    }
    return lines;
}

/* Merely opening a device can do something, so the path is looked at first. */
GPtrArray *source_text_read(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size == 0 || file.st_size > MAX_SOURCE_BYTES)
        return NULL;
    scoped_fd fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    g_autofree char *text = g_malloc((size_t)file.st_size);
    ssize_t size = fd < 0 ? -1 : read(fd, text, (size_t)file.st_size);
    return size < 0 ? NULL : lines_split(text, (size_t)size);
}
