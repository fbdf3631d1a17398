/* Real Java programs give the same output when they are counted as alone. */
#include "support/jvm.h"

static void write_file(const char *path, const char *text)
{
    assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void assert_runs_and_is_counted(const char *command, const char *output, const char *function_glob)
{
    const Run *run = jvm_count_and_compare("", command);
    if (!strstr(run->output, output))
        run_fail(run, "expected \"%s\" in the output", output);
    assert_some_row(run, "functions WHERE function GLOB %Q AND calls > 0 AND self_instructions > 0", function_glob);
    assert_query_between(run, 0, query_number(run, "SELECT count(*) FROM functions") / 1000,
                         "SELECT count(*) FROM skipped");
}

static void javac_writes_the_same_classes(G_GNUC_UNUSED void **state)
{
    assert_runs_and_is_counted("sh -ec 'mkdir built; javac -d built " PROGRAM_SOURCES_DIR "/jvm/demo/Stepped.java 2>&1;"
                               " cksum built/demo/*; rm -r built'",
                               "Stepped$Derived.class", "com.sun.tools.javac.jvm.Gen.visitSwitch(*");
}

static void maven_filters_the_same_resources_offline(G_GNUC_UNUSED void **state)
{
    need_jdk(11, "Debian's Maven");
    write_file("pom.xml", "<project><modelVersion>4.0.0</modelVersion>"
                          "<groupId>demo</groupId><artifactId>filtered</artifactId><version>1.5</version>"
                          "<properties><project.build.sourceEncoding>UTF-8</project.build.sourceEncoding></properties>"
                          "<build><resources><resource><directory>texts</directory><filtering>true</filtering>"
                          "</resource></resources></build></project>\n");
    assert_int_equal(g_mkdir_with_parents("texts", 0777), 0);
    write_file("texts/about.txt", "${project.artifactId} ${project.version}\n");
    /* Maven may write in its repository, so it gets a tree of links to Debian's. */
    jvm_alone("cp -rs /usr/share/maven-repo repository");
    write_file("build.sh", "plugin=org.apache.maven.plugins:maven-resources-plugin\n"
                           "version=$(ls repository/org/apache/maven/plugins/maven-resources-plugin | tail -n 1)\n"
                           "mvn --offline --batch-mode -Dmaven.repo.local=repository $plugin:$version:resources >log\n"
                           "grep -v 'Total time\\|Finished at' log\n"
                           "cat target/classes/about.txt\n"
                           "rm -r target\n");
    assert_runs_and_is_counted("sh -e build.sh", "filtered 1.5\n", "org.apache.maven.plugins.resources.*.execute()V");
}

static void h2_builds_an_index_and_joins(G_GNUC_UNUSED void **state)
{
    need_jdk(11, "Debian's H2");
    write_file("join.sql",
               "CREATE TABLE t AS SELECT x AS id, mod(x * 7919, 1009) AS other FROM system_range(1, 3000);\n"
               "CREATE INDEX by_other ON t (other);\n"
               "SELECT count(*), sum(a.id * b.other), avg(b.id) FROM t a JOIN t b ON b.other = a.id;\n");
    assert_runs_and_is_counted("java -cp " DEBIAN_JARS "/h2.jar org.h2.tools.RunScript -url jdbc:h2:mem:"
                               " -script join.sql -showResults",
                               "--> ", "org.h2.command.ddl.CreateIndex.update(*");
}

static void rhino_runs_the_classes_that_it_compiles_from_a_script(G_GNUC_UNUSED void **state)
{
    write_file("work.js", "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }\n"
                          "function* fibs() { for (var n = 0; n < 20; n++) yield fib(n); }\n"
                          "try { null.field; } catch (e) { print(e); } finally { print('finally'); }\n"
                          "print(JSON.stringify(Array.from(fibs())).replace(/,/g, ' '));\n");
    assert_runs_and_is_counted("java -jar " DEBIAN_JARS "/js.jar -version 200 -opt 9 work.js", "2584 4181]",
                               "org.mozilla.javascript.gen.*fib*");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(javac_writes_the_same_classes),
        cmocka_unit_test(maven_filters_the_same_resources_offline),
        cmocka_unit_test(h2_builds_an_index_and_joins),
        cmocka_unit_test(rhino_runs_the_classes_that_it_compiles_from_a_script),
    };
    return jvm_suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
