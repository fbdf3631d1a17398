/* An installed sonde, and the tarball's, work wherever they lie. `make test-install` tries the rest in fresh systems.
 */
#include "support/collector.h"
#include "support/jvm.h"

#define INSTALL PACKAGING_DIR "/install"
#define JAVA "java -Xint -XX:+UseSerialGC"

/* The tarball's folder lies in a root that has nothing else but the programs to profile. */
#define BUNDLE "/odd name: $LIB"
#define BUNDLED_SONDE "'empty" BUNDLE "/bin/sonde'"
#define AS_NOBODY "unshare --user --map-user=65534 --map-group=65534"
#define SONDE_IN_ROOT " --root=empty '" BUNDLE "/bin/sonde'"
#define SONDE_WITH_PROC AS_NOBODY " --pid --fork --kill-child --mount-proc" SONDE_IN_ROOT

static void assert_prints(const char *command, const char *output)
{
    g_autoptr(Run) run = run_native(command);
    assert_same_lines(run, run->output, output);
}

static void need_bundle(void)
{
    if (g_file_test("empty", G_FILE_TEST_EXISTS))
        return;
    run_free(run_native("mkdir -p empty/proc"));
    run_free(run_native("cp " PROGRAMS_DIR "/compiled-static " PROGRAMS_DIR "/waits-musl-static empty"));
    run_free(run_native(PACKAGING_DIR "/bundle " SONDE_DIR " 'empty" BUNDLE "'"));
}

static void need_empty_root(void)
{
    g_autoptr(Run) run = run_command(AS_NOBODY " --pid --fork --mount-proc true");
    if (run->status != 0)
        test_skip("an empty root: this machine allows no user namespaces");
    need_bundle();
}

static void assert_agent_works_both_ways(const char *prefix)
{
    g_autoptr(Run) counted =
        run_command("'%s/bin/sonde' count --include demo -o " PROFILE " -- " JAVA " demo.Steps", prefix);
    assert_status(counted, 0);
    run_unpack_profile(counted);
    assert_calls_as_printed(counted);
    g_autofree char *folder = g_canonicalize_filename(prefix, NULL);
    g_autoptr(Run) by_hand = run_command(
        JAVA " '-agentpath:%s/lib/sonde/libsonde_jvm.so=include=demo,output=" PROFILE "' demo.Steps", folder);
    assert_status(by_hand, 0);
    run_unpack_profile(by_hand);
    assert_calls_as_printed(by_hand);
}

static void an_installed_sonde_finds_its_parts_after_a_move(G_GNUC_UNUSED void **state)
{
    run_free(run_native("env DESTDIR=staged PREFIX=/opt/tools " INSTALL " " SONDE_DIR));
    run_free(run_native("mv staged/opt/tools 'moved here'"));
    run_free(run_native("ln -s 'moved here/bin/sonde' link"));
    g_autoptr(Run) run = run_command("./link count -o " PROFILE " -- counted plain");
    assert_status(run, 0);
    run_unpack_profile(run);
    assert_exact_calls(run, "counted_step", run_truth(run, "calls", "counted_step"));
    assert_agent_works_both_ways("moved here");
}

static void uninstalling_leaves_only_what_was_there(G_GNUC_UNUSED void **state)
{
    run_free(run_native("install -D /dev/null home/local/lib/sonde/mine"));
    for (int round = 0; round < 2; round++)
        run_free(run_native("sh -c 'umask 077; HOME=home DESTDIR= PREFIX=\"~/local\" " INSTALL " " SONDE_DIR "'"));
    assert_prints("find home ! -perm -o+r", "");
    assert_prints("sh -c 'cd home/local/share; ls */*/*sonde* doc/sonde/docs/install.md'",
                  "bash-completion/completions/sonde\ndoc/sonde/docs/install.md\nman/man1/sonde.1\n"
                  "zsh/site-functions/_sonde\n");
    run_free(run_native("env DESTDIR= PREFIX=home/local " INSTALL " --undo"));
    assert_prints("find home ! -type d -o -path '*/doc/*'", "home/local/lib/sonde/mine\n");
    g_autoptr(Run) again = run_command("env DESTDIR= PREFIX=home/local " INSTALL " --undo");
    assert_status(again, 1);
    assert_says(again, "PREFIX that it was installed with");
}

static void a_prefix_that_cannot_be_written_is_refused_before_anything_is_copied(G_GNUC_UNUSED void **state)
{
    run_free(run_native("install -D /dev/null blocked/share"));
    g_autoptr(Run) run = run_command("env DESTDIR= PREFIX=blocked " INSTALL " " SONDE_DIR);
    assert_status(run, 1);
    assert_says(run, "Cannot write in .*/blocked/share.*sudo");
    assert_prints("ls blocked", "share\n");
}

static void the_agent_asks_for_nothing_that_an_old_glibc_lacks(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_native("nm -D --undefined-only " SONDE_DIR "/libsonde_jvm.so");
    assert_non_null(strstr(run->output, "@GLIBC_2.2.5"));
    g_autofree char *newer = lines_matching(run->output, "@(?!GLIBC_2\\.[2-5]\\b)");
    assert_same_lines(run, newer, "");
    g_autofree char *not_in_old_libc = lines_matching(run->output, " (dl|sem_|pthread_(?!mutex_(un)?lock))\\w*@");
    assert_same_lines(run, not_in_old_libc, "");
}

static void the_tarball_diagnoses_and_counts_in_an_empty_root(G_GNUC_UNUSED void **state)
{
    need_empty_root();
    run_free(run_native(SONDE_WITH_PROC " diagnose --budget none -o /lock.sonde -- /waits-musl-static lock 500"));
    g_autoptr(Run) diagnosed = run_command("mv empty/lock.sonde " PROFILE);
    assert_true(query_stacks(diagnosed, ";trade;match_order;pthread_mutex_") > 0);

    g_autoptr(Run) run = run_native(SONDE_WITH_PROC " count -o /count.sonde -- /compiled-static floats");
    g_autoptr(Run) counted = run_command("mv empty/count.sonde " PROFILE);
    run_unpack_profile(counted);
    assert_exact_calls(counted, "variadic", run_truth(run, "calls", "variadic"));
}

static void the_tarball_sends_and_collects_in_an_empty_root(G_GNUC_UNUSED void **state)
{
    need_empty_root();
    g_autoptr(Collecting) collector = collecting_start(AS_NOBODY SONDE_IN_ROOT " collect");
    g_autoptr(Run) run =
        run_command(SONDE_WITH_PROC " watch --budget none --interval 20ms --spool /spool --service sums"
                                    " --send %s -- /waits-musl-static computes 300",
                    collector->url);
    assert_status(run, 0);
    g_autoptr(Run) merged = collecting_merge(collector, "service=sums");
    assert_some_row(merged, "functions WHERE module = 'waits-musl-static' AND self_ns > 0");
    collecting_stop(collector);
}

/* Sonde could not start with that library, which the target never loads. */
static void the_tarball_passes_on_the_environment_and_is_not_misled_by_it(G_GNUC_UNUSED void **state)
{
    need_bundle();
    run_free(run_native("install -D /dev/null wrong/libglib-2.0.so.0"));
    static const char *const commands[] = {"record", "count"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(Run) run = run_command("env -i Z=1 LD_LIBRARY_PATH=wrong LD_PRELOAD=absent.so A=2 " BUNDLED_SONDE
                                         " %s -o " PROFILE " -- /usr/bin/env",
                                         commands[i]);
        assert_status(run, 0);
        assert_string_equal(run->output, "Z=1\nLD_LIBRARY_PATH=wrong\nLD_PRELOAD=absent.so\nA=2\n");
    }
    g_autoptr(Run) version = run_native("env LD_PRELOAD=absent.so " BUNDLED_SONDE " --version");
    assert_string_equal(version->errors, "");
}

static void the_tarballs_agent_works_both_ways(G_GNUC_UNUSED void **state)
{
    need_bundle();
    run_free(run_native("cp -al 'empty" BUNDLE "' plain"));
    assert_agent_works_both_ways("plain");
}

static void the_tarball_says_when_it_is_not_whole(G_GNUC_UNUSED void **state)
{
    need_bundle();
    run_free(run_native("install -D " BUNDLED_SONDE " torn/bin/sonde"));
    g_autoptr(Run) run = run_command("torn/bin/sonde --version");
    assert_status(run, 125);
    assert_says_one_line(run, "keep the tarball's folder whole");
}

static void the_tarball_carries_its_libraries_copyright_files(G_GNUC_UNUSED void **state)
{
    need_bundle();
    g_autoptr(Run) run = run_native("sh -c 'cd empty/*/share/doc/sonde/bundled && ls *.copyright common-licenses'");
    static const char *const names[] = {"libc6",         "libglib",   "libzydis", "libcurl",
                                        "libmicrohttpd", "libiberty", "LGPL"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (!strstr(run->output, names[i]))
            run_fail(run, "there is nothing for %s", names[i]);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_installed_sonde_finds_its_parts_after_a_move),
        cmocka_unit_test(uninstalling_leaves_only_what_was_there),
        cmocka_unit_test(a_prefix_that_cannot_be_written_is_refused_before_anything_is_copied),
        cmocka_unit_test(the_agent_asks_for_nothing_that_an_old_glibc_lacks),
        cmocka_unit_test(the_tarball_diagnoses_and_counts_in_an_empty_root),
        cmocka_unit_test(the_tarball_sends_and_collects_in_an_empty_root),
        cmocka_unit_test(the_tarball_passes_on_the_environment_and_is_not_misled_by_it),
        cmocka_unit_test(the_tarballs_agent_works_both_ways),
        cmocka_unit_test(the_tarball_says_when_it_is_not_whole),
        cmocka_unit_test(the_tarball_carries_its_libraries_copyright_files),
    };
    return jvm_suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
