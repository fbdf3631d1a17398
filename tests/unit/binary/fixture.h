/* Opens the binaries that tests/fixtures.cmake makes, and asks binutils for the truth about them. */
#pragma once

#include "binary/module.h"

#include <elf.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <unistd.h>

#include <cmocka.h>

#define FIXTURE(name) FIXTURE_DIR "/" name
#define LIBC_PATH "/lib/x86_64-linux-gnu/libc.so.6"

/* A test whose state is the path of a fixture. */
#define TEST_ON(test, name) ((struct CMUnitTest){#test ": " name, test, NULL, NULL, FIXTURE(name)})

static inline void require_file(const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        print_message("%s is missing: the tool that makes it is not installed\n", path);
        skip();
    }
}

static inline Module *open_module(const char *path)
{
    require_file(path);
    Module *module = module_open(open(path, O_RDONLY | O_CLOEXEC), path, NULL);
    assert_non_null(module);
    return module;
}

static inline const Function *function_named(Module *module, const char *symbol)
{
    const Function *function = module_function_named(module, symbol);
    if (!function)
        fail_msg("%s has no function %s", module_path(module), symbol);
    g_assert(function);
    return function;
}

/* The lines that a shell command prints. It gets the path as $1. */
static inline GStrv lines_of(const char *command, const char *path)
{
    const char *argv[] = {"sh", "-c", command, "sh", path, NULL};
    g_autofree char *output = NULL;
    int status;
    assert_true(g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, NULL, &status, NULL));
    assert_int_equal(status, 0);
    return g_strsplit_set(g_strchomp(output), "\n", -1);
}

static inline uint64_t hex(const char *text)
{
    return g_ascii_strtoull(text, NULL, 16);
}

static inline GBytes *bytes_of(const char *path)
{
    require_file(path);
    char *contents;
    size_t size;
    assert_true(g_file_get_contents(path, &contents, &size, NULL));
    return g_bytes_new_take(contents, size);
}

/* As sstrip leaves a file. */
static inline Module *open_without_section_headers(const char *path)
{
    size_t size;
    g_autofree Elf64_Ehdr *image = g_bytes_unref_to_data(bytes_of(path), &size);
    image->e_shoff = image->e_shnum = image->e_shstrndx = 0;
    Module *module = module_open_image(image, size, path, NULL);
    assert_non_null(module);
    return module;
}

static inline void require_libc_symbols(void)
{
    g_auto(GStrv) path = lines_of(
        "readelf -n \"$1\" | sed -nE 's|.*Build ID: (..)(.*)|/usr/lib/debug/.build-id/\\1/\\2.debug|p'", LIBC_PATH);
    if (!g_file_test(path[0], G_FILE_TEST_EXISTS)) {
        g_clear_pointer(&path, g_strfreev);
        print_message("libc6-dbg is not installed\n");
        skip();
    }
}
