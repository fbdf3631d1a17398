/* A counted Java program sees the classes, loaders and modules that it sees alone. */
#include "support/jvm.h"

static void assert_sees_as_alone(const char *regex)
{
    const Run *run = jvm_count("", "java demo.SelfView");
    assert_some_row(run, "functions WHERE function GLOB 'demo.SelfView.main(*'");
    g_autofree char *alone = lines_matching(jvm_alone("java demo.SelfView")->output, regex);
    g_autofree char *seen = lines_matching(run->output, regex);
    assert_string_not_equal(alone, "");
    assert_same_lines(run, seen, alone);
}

static void no_class_gains_a_member_or_another_serial_version(G_GNUC_UNUSED void **state)
{
    assert_sees_as_alone("^members ");
    assert_sees_as_alone("^serial version ");
}

static void exceptions_keep_their_messages_frames_and_lines(G_GNUC_UNUSED void **state)
{
    assert_sees_as_alone("^trace ");
}

static void the_class_path_gains_no_access_to_the_library(G_GNUC_UNUSED void **state)
{
    assert_sees_as_alone("^access ");
}

static void a_loader_that_delegates_only_the_library_is_counted_and_asked_for_nothing_more(G_GNUC_UNUSED void **state)
{
    assert_sees_as_alone("^requests ");
    assert_exact_calls(jvm_count("", "java demo.SelfView"), "demo.Payload.applyAsInt(I)I", 1);
}

static void a_named_module_is_counted_and_gains_no_access(G_GNUC_UNUSED void **state)
{
    need_jdk(9, "modules");
    const Run *run = jvm_count_and_compare("", "java -p " JVM_DIR "/named.jar -m named/inside.Main");
    assert_non_null(strstr(run->output, "deep reflection fails"));
    assert_exact_calls(run, "inside.Main.printAccess()V", 1);
}

#define SHARING "-Xshare:on -XX:SharedArchiveFile=demo.jsa"

static void classes_from_a_shared_archive_are_counted_without_a_warning(G_GNUC_UNUSED void **state)
{
    need_jdk(11, "an archive of a program's classes");
    jvm_alone("java -Xshare:off -XX:DumpLoadedClassList=demo.classes demo.Steps");
    jvm_alone("java -Xshare:dump -XX:SharedClassListFile=demo.classes -XX:SharedArchiveFile=demo.jsa");
    const Run *logged = jvm_alone("java " SHARING " -Xlog:class+load demo.Steps");
    assert_non_null(strstr(logged->output, "demo.Steps source: shared objects file"));

    const Run *run = jvm_count_and_compare("", "sh -c 'java " SHARING " demo.Steps 2>&1'");
    assert_calls_as_printed(run);
    assert_edges(run, "demo.Steps.print()V", "java.io.PrintStream.println(Ljava/lang/String;)V", 1);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_class_gains_a_member_or_another_serial_version),
        cmocka_unit_test(exceptions_keep_their_messages_frames_and_lines),
        cmocka_unit_test(the_class_path_gains_no_access_to_the_library),
        cmocka_unit_test(a_loader_that_delegates_only_the_library_is_counted_and_asked_for_nothing_more),
        cmocka_unit_test(a_named_module_is_counted_and_gains_no_access),
        cmocka_unit_test(classes_from_a_shared_archive_are_counted_without_a_warning),
    };
    return jvm_suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
