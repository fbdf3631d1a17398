#include "report/diff/diff.h"
#include "cli/commands.h"
#include "cli/exhaustion.h"
#include "cli/quantity.h"
#include "cli/reading.h"
#include "cli/saving.h"
#include "report/page/page.h"

#include <stdio.h>

enum {
    DEFAULT_ROWS = 10,
    EXIT_PAST_LIMIT = 1,
};

static const ReadingCommand diff_command = {
    .name = "diff",
    .operands = "OLD... [--to] NEW...",
    .summary =
        "Compares profiles by function and by context. Counts are compared exactly. Samples need several runs a\n"
        "side, with --to between them, and then only what exceeds their noise is reported.",
    .details = "Exits with 1 if the total rose past --fail-above, and with 2 after an error.\n"
               "\n"
               "Examples:\n"
               "  sonde diff main.sonde branch.sonde --fail-above 2% --markdown\n"
               "  sonde diff old-*.sonde --to new-*.sonde --html diff.html",
    .divider = "--to",
};

typedef struct {
    char *fail_above, *state, *limit, *html;
    gboolean json, markdown;
    char **operands;
} Options;

static void options_clear(Options *options)
{
    g_free(options->fail_above);
    g_free(options->state);
    g_free(options->limit);
    g_free(options->html);
    g_strfreev(options->operands);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static bool options_parse(Options *options, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"fail-above", 0, 0, G_OPTION_ARG_STRING, &options->fail_above, "Fail if the total rises by more", "PERCENT"},
        {"state", 0, 0, G_OPTION_ARG_STRING, &options->state, "Of samples: running (the default), waiting or all",
         "STATE"},
        {"limit", 0, 0, G_OPTION_ARG_STRING, &options->limit, "Show N rows of each list; 0 for all", "N"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Print JSON", NULL},
        {"markdown", 0, 0, G_OPTION_ARG_NONE, &options->markdown, "Print Markdown, for a pull request", NULL},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &options->html, "Also save a page with a differential flame graph",
         "OUT"},
        G_OPTION_ENTRY_NULL,
    };
    options->operands = reading_parse(&diff_command, entries, argv, error);
    if (options->operands && options->json && options->markdown)
        return fail(error, SONDE_ERROR_USAGE, "give --json or --markdown, not both");
    if (options->operands && options->html && g_str_equal(options->html, "-"))
        return fail(error, SONDE_ERROR_USAGE, "the diff itself goes to standard output; give --html a file's name");
    return options->operands != NULL;
}

static bool sides_split(char **operands, GStrv sides[SIDES], GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    bool is_pair = g_strv_length(operands) == 2;
    for (char **operand = operands; *operand; operand++) {
        bool divides = g_str_equal(*operand, diff_command.divider);
        if (!divides)
            g_strv_builder_add(builder, *operand);
        if (!sides[SIDE_OLD] && (divides || is_pair))
            sides[SIDE_OLD] = g_strv_builder_end(builder);
    }
    sides[SIDE_NEW] = g_strv_builder_end(builder);
    return (sides[SIDE_OLD] && *sides[SIDE_OLD] && *sides[SIDE_NEW]) ||
           fail(error, SONDE_ERROR_USAGE,
                "a diff needs two sides; use: sonde diff OLD NEW, or sonde diff OLD... --to NEW...");
}

static Comparison *compare(const Options *options, GError **error)
{
    TimeKind time = TIME_RUNNING;
    GStrv sides[SIDES] = {0};
    Comparison *comparison = sides_split(options->operands, sides, error) && state_parse(options->state, &time, error)
                                 ? comparison_read((char *const *const *)sides, time, error)
                                 : NULL;
    g_strfreev(sides[SIDE_OLD]);
    g_strfreev(sides[SIDE_NEW]);
    return comparison;
}

/* Standard output is the diff's, and may be on its way to a pull request. */
static bool save_page(const Saving *saving, const Comparison *comparison, double fail_above, GError **error)
{
    Folding folding;
    g_autoptr(GBytes) page = page_of_diff(comparison, fail_above, &folding);
    g_autofree char *message = saving_finish(saving, page, folding, false, error);
    return message && fputs(message, stderr) != EOF;
}

static json_t *diff_run(const Options *options, GError **error)
{
    double fail_above = NAN;
    int limit = DEFAULT_ROWS;
    g_auto(Saving) saving = {0};
    if ((options->fail_above && !percent_parse("--fail-above", options->fail_above, &fail_above, error)) ||
        !limit_parse(options->limit, &limit, error) || (options->html && !saving_open(&saving, options->html, error)))
        return NULL;
    g_autoptr(Comparison) comparison = compare(options, error);
    if (!comparison || (options->html && !save_page(&saving, comparison, fail_above, error)))
        return NULL;
    return diff_build(comparison, fail_above, limit);
}

int command_diff(G_GNUC_UNUSED int argc, char **argv)
{
    exhaustion_watch();
    g_autoptr(GError) error = NULL;
    g_auto(Options) options = {0};
    g_autoptr(json_t) document = options_parse(&options, argv, &error) ? diff_run(&options, &error) : NULL;
    if (!document)
        return command_fail(error, EXIT_READ_ERROR);
    g_autofree char *text = (options.json ? document_text : options.markdown ? diff_markdown : diff_text)(document);
    int status = reading_finish(text, NULL);
    if (status != 0 || !g_str_equal(diff_verdict(document), "refused"))
        return status ?: g_str_equal(diff_verdict(document), "failed") ? EXIT_PAST_LIMIT : 0;
    fail(&error, SONDE_ERROR_USAGE, "--fail-above is refused: %s",
         field_text(json_object_get(document, "gate"), "reason", ""));
    return command_fail(error, EXIT_READ_ERROR);
}
