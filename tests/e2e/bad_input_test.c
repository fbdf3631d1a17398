/* Bad input gets one line that names it and the documented exit status. Nothing is started and nothing is lost. */
#include "support/query.h"

#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

/* Were it started, its output would fail assert_says_one_line(). */
#define TARGET " -- echo started"

static const char *const measuring_commands[] = {"record", "diagnose", "probe -f main"};

static void write_file(const char *path, const void *bytes, size_t size, mode_t mode)
{
    assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
    assert_int_equal(chmod(path, mode), 0);
}

static void assert_refused(const char *arguments, int status, const char *regex)
{
    g_autoptr(Run) run = run_command("sonde %s", arguments);
    assert_status(run, status);
    assert_says_one_line(run, regex);
}

static void assert_each_command_refuses(const char *arguments, int status, const char *regex)
{
    for (size_t i = 0; i < G_N_ELEMENTS(measuring_commands); i++) {
        write_file("earlier.sonde", "earlier", 7, 0644);
        const char *output = g_str_has_prefix(arguments, "-o") ? "" : "-o earlier.sonde";
        g_autofree char *line = g_strjoin(" ", measuring_commands[i], output, arguments, NULL);
        assert_refused(line, status, regex);

        g_autofree char *kept = NULL;
        assert_true(g_file_get_contents("earlier.sonde", &kept, NULL, NULL));
        assert_string_equal(kept, "earlier");
    }
}

static void a_missing_command_is_127(G_GNUC_UNUSED void **state)
{
    assert_each_command_refuses("-- no-such-command", 127, "no-such-command");
    assert_each_command_refuses("-- ./no/such/file", 127, "no/such/file");
    assert_each_command_refuses("-- 'ls | wc'", 127, "sh -c");
    assert_each_command_refuses("-- './solver 10'", 127, "sh -c");
    assert_each_command_refuses("-- LANG=C ls", 127, "env NAME=VALUE");
}

static void a_name_with_control_characters_stays_one_harmless_line(G_GNUC_UNUSED void **state)
{
    assert_each_command_refuses("-- 'two\nlines\033[2J'", 127, "^[^\033]*two[^\033]*$");
}

static void a_file_that_is_not_executable_is_126(G_GNUC_UNUSED void **state)
{
    static const char script[] = "#!/bin/sh\necho started\n";
    write_file("unmarked", script, strlen(script), 0644);
    assert_each_command_refuses("-- ./unmarked", 126, "unmarked");
    assert_int_equal(mkdir("folder", 0755), 0);
    assert_each_command_refuses("-- ./folder", 126, "folder");
}

/* A whole program, which exits with 0 where the kernel runs 32-bit code. */
static void a_32_bit_program_is_125(G_GNUC_UNUSED void **state)
{
    enum {
        BASE_ADDR = 0x8048000
    };
    struct Program {
        Elf32_Ehdr header;
        Elf32_Phdr segment;
        unsigned char code[8];
    } program = {
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
                   .e_type = ET_EXEC,
                   .e_machine = EM_386,
                   .e_version = EV_CURRENT,
                   .e_entry = BASE_ADDR + offsetof(struct Program, code),
                   .e_phoff = offsetof(struct Program, segment),
                   .e_ehsize = sizeof(Elf32_Ehdr),
                   .e_phentsize = sizeof(Elf32_Phdr),
                   .e_phnum = 1},
        .segment = {.p_type = PT_LOAD,
                    .p_vaddr = BASE_ADDR,
                    .p_filesz = sizeof program,
                    .p_memsz = sizeof program,
                    .p_flags = PF_R | PF_X},
        .code = {0x31, 0xdb, 0x31, 0xc0, 0x40, 0xcd, 0x80}, /* xor ebx, ebx; xor eax, eax; inc eax; int 0x80 */
    };
    write_file("narrow", &program, sizeof program, 0755);
    assert_each_command_refuses("-- ./narrow", 125, "narrow.*32-bit");
}

static void a_program_for_another_cpu_is_126(G_GNUC_UNUSED void **state)
{
    g_autofree char *bytes = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents(PROGRAMS_DIR "/counted", &bytes, &size, NULL));
    ((Elf64_Ehdr *)bytes)->e_machine = EM_AARCH64;
    write_file("foreign", bytes, size, 0755);
    assert_each_command_refuses("-- ./foreign", 126, "foreign.*x86-64");
}

/* Both hold for root too, whom no permission would stop. */
static void an_unwritable_output_is_125(G_GNUC_UNUSED void **state)
{
    assert_each_command_refuses("-o no/such/folder/x.sonde" TARGET, 125, "no/such/folder");
    assert_int_equal(mkdir("taken", 0755), 0);
    assert_each_command_refuses("-o taken" TARGET, 125, "taken");
    assert_each_command_refuses("-o -" TARGET, 125, "standard output");
}

static void a_budget_that_makes_no_sense_is_125(G_GNUC_UNUSED void **state)
{
    assert_each_command_refuses("--budget banana" TARGET, 125, "banana.*5%, or none");
    assert_each_command_refuses("--budget=-5%" TARGET, 125, "budget");
    assert_each_command_refuses("--budget nan%" TARGET, 125, "budget");
    assert_each_command_refuses("--budget 5%%" TARGET, 125, "budget");
    assert_each_command_refuses("--budget ''" TARGET, 125, "budget");
}

static void ordinary_spellings_of_a_budget_work(G_GNUC_UNUSED void **state)
{
    static const char *const spellings[] = {"2.5%", "'2.5 %'", "2.5", "' 2.50% '"};
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        g_autoptr(Run) run = run_sonde("record --rate '0.5 kHz' --budget %s -- true", spellings[i]);
        assert_query_between(run, 0.025, 0.025, "SELECT value FROM run WHERE key = 'budget'");
    }
    assert_refused("record --budget 0.05" TARGET, 125, "5% or 0.05%");
}

static void other_bad_options_are_125(G_GNUC_UNUSED void **state)
{
    assert_each_command_refuses("--banana" TARGET, 125, "banana");
    assert_refused("record --sampler banana" TARGET, 125, "banana");
    assert_refused("record --rate banana" TARGET, 125, "banana");
    assert_refused("record --rate 0" TARGET, 125, "rate");
    assert_refused("diagnose --strategy banana" TARGET, 125, "banana");
    assert_refused("banana", 125, "banana");
}

static void a_missing_target_or_pattern_is_125(G_GNUC_UNUSED void **state)
{
    assert_each_command_refuses("", 125, "--");
    assert_each_command_refuses("--", 125, "--");
    assert_refused("probe" TARGET, 125, "-f");
}

static void assert_each_reader_refuses(const char *path, const char *regex)
{
    g_autofree char *report = g_strdup_printf("report %s", path);
    g_autofree char *sql = g_strdup_printf("sql %s 'SELECT * FROM run'", path);
    assert_refused(report, 2, regex);
    assert_refused(sql, 2, regex);
}

static void a_file_that_is_no_profile_is_2(G_GNUC_UNUSED void **state)
{
    assert_each_reader_refuses("absent.sonde", "absent.sonde");
    assert_each_reader_refuses(PROGRAMS_DIR "/counted", "not a sonde profile");
    run_free(run_native("cp " OLD_PROFILE " server.sonde"));
    assert_each_reader_refuses("server", "did you mean server.sonde");
}

static void a_page_past_the_limit_on_files_is_2(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_command("prlimit --fsize=4096 sonde html " OLD_PROFILE " -o page.html");
    assert_status(run, 2);
    assert_says_one_line(run, "page.html: File too large");
    assert_false(g_file_test("page.html", G_FILE_TEST_EXISTS));
}

static void a_truncated_profile_is_2(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_sonde("record -- stacks shallow");
    struct stat file;
    assert_int_equal(stat(run->profile_path, &file), 0);
    for (off_t size = file.st_size - 1; size > 20; size /= 8) {
        assert_int_equal(truncate(run->profile_path, size), 0);
        assert_each_reader_refuses(run->profile_path, "truncated");
    }
}

static void a_newer_profile_is_2(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_sonde("record -- true");
    g_autoptr(Run) edit = run_command("sqlite3 %s 'PRAGMA user_version = 9999'", run->profile_path);
    assert_status(edit, 0);
    assert_each_reader_refuses(run->profile_path, "newer.*upgrade");
}

static void a_bad_query_is_2(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_sonde("record -- true");
    g_autofree char *arguments = g_strdup_printf("sql %s 'SELECT * FROM banana'", run->profile_path);
    assert_refused(arguments, 2, "banana");
}

static void a_file_that_is_no_profile_is_not_replaced(G_GNUC_UNUSED void **state)
{
    assert_true(g_file_set_contents("notes.txt", "precious", -1, NULL));
    g_autoptr(Run) run = run_command("sonde record -o notes.txt -- true");
    assert_status(run, 125);
    assert_says_one_line(run, "is not a profile");
    g_autoptr(Run) shown = run_native("cat notes.txt");
    assert_string_equal(shown->output, "precious");
    run_free(run_native("sh -c 'sonde record -o again.db -- true && sonde record -o again.db -- true'"));
}

static void a_second_pid_is_not_dropped_in_silence(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_command("sonde record -p 99999998 -p 99999999");
    assert_status(run, 125);
    assert_says_one_line(run, "twice");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_that_is_no_profile_is_not_replaced),
        cmocka_unit_test(a_second_pid_is_not_dropped_in_silence),
        cmocka_unit_test(a_missing_command_is_127),
        cmocka_unit_test(a_name_with_control_characters_stays_one_harmless_line),
        cmocka_unit_test(a_file_that_is_not_executable_is_126),
        cmocka_unit_test(a_32_bit_program_is_125),
        cmocka_unit_test(a_program_for_another_cpu_is_126),
        cmocka_unit_test(an_unwritable_output_is_125),
        cmocka_unit_test(a_budget_that_makes_no_sense_is_125),
        cmocka_unit_test(ordinary_spellings_of_a_budget_work),
        cmocka_unit_test(other_bad_options_are_125),
        cmocka_unit_test(a_missing_target_or_pattern_is_125),
        cmocka_unit_test(a_file_that_is_no_profile_is_2),
        cmocka_unit_test(a_page_past_the_limit_on_files_is_2),
        cmocka_unit_test(a_truncated_profile_is_2),
        cmocka_unit_test(a_newer_profile_is_2),
        cmocka_unit_test(a_bad_query_is_2),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
