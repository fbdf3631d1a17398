#include "counted.h"
#include "followed.h"

#include "profile/load.h"

static void every_flow_row_comes_back_in_sonde_and_in_plain_sqlite(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"SELECT * FROM loops WHERE id = 2",
         "2|1|relax|src/relax.f90|5|7000|0.7|parallel|no iteration needed another|2|"
         "sweep|0|2|4|10|701|parallel for private(t)|700000|100.0|1000.0|1.5|2.5|3.25|1;"},
        {"SELECT verdict, parent, speedup_8, rank FROM loops WHERE id != 2",
         "serial|NULL|NULL|NULL;reduction|NULL|1.04|3;unknown|NULL|NULL|NULL;"},
        {"SELECT * FROM dependences WHERE kind = 'WAR'",
         "1|WAR|relax|6|main|12|old|NULL|9000|2|1|src/relax.f90|src/main.c|memory|1|0;"},
        {"SELECT kind, distance, through, blocking, exact FROM dependences WHERE loop = 3", "RAW|1|register|0|1;"},
        {"SELECT * FROM loop_variables", "2|t|private|NULL;3|sum|reduction|+;"},
        {"SELECT * FROM flows", "relax|6|main|12|next|7000|src/relax.f90|src/main.c|2|1;"},
        {"SELECT * FROM tasks", "1|main|src/main.c|40|NULL|left (main.c:40), right "
                                "(main.c:41)|2|1|0.14|140000|70000.0|70000.0|1.07|1.07|1.07|2|1;"},
        {"SELECT * FROM thread_flows", "7|7|8|main|relax|4096|1|2;"},
        {"SELECT * FROM edges WHERE offset = 16",
         "main|16|memcpy|0|indirect_call|10|1|3;main|16|main|8|direct|9|1|1;main|16|main|32|indirect|1|1|1;"},
        {"SELECT * FROM blocks WHERE offset = 16", "NULL|main|16|src/main.c|12|4|10|1|1|13;"},
        {"SELECT calls, exact, self_instructions, total_instructions FROM functions",
         "1|1|200000|1000000;10|1|700000|700000;10|1|100000|NULL;"},
    };
    g_autoptr(Draft) draft = draft_followed();
    g_autoptr(Profile) profile = draft_reopen(draft);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_rows(profile, cases[i][0], cases[i][1]);
        assert_sqlite_gives(cases[i][0], cases[i][1]);
    }
}

static void a_flow_profile_is_never_rewritten_without_its_tables(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_followed();
    draft_save(draft, PROFILE_PATH);
    GError *error = NULL;
    assert_null(draft_load(PROFILE_PATH, &error));
    assert_error(&error, "run sonde flow again");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(every_flow_row_comes_back_in_sonde_and_in_plain_sqlite),
        FOLDER_TEST(a_flow_profile_is_never_rewritten_without_its_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
