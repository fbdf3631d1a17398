/* Code of every shape does the same under the translator as alone. */
#include "support/translated.h"

#include <asm/hwcap2.h>
#include <sys/auxv.h>

static void assert_snippets_run_as_alone(const char *group)
{
    g_autofree char *low = g_strconcat("snippets-low ", group, NULL);
    g_autofree char *high = g_strconcat("snippets-high ", group, NULL);
    assert_runs_as_alone(low);
    assert_runs_as_alone(high);
}

static void calls_returns_and_jumps_keep_registers_flags_and_the_red_zone(G_GNUC_UNUSED void **state)
{
    assert_snippets_run_as_alone("transfers");
}

static void loop_and_jrcxz_follow_their_counter(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("snippets-high counted_loops");
}

static void a_jump_may_land_inside_an_instruction(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("snippets-high overlaps");
}

static void relative_operands_and_borrowed_registers_keep_their_meaning(G_GNUC_UNUSED void **state)
{
    assert_snippets_run_as_alone("general");
}

static void vex_operands_keep_their_meaning(G_GNUC_UNUSED void **state)
{
    need_avx2();
    assert_snippets_run_as_alone("vex");
    assert_snippets_run_as_alone("vex_faults");
}

static void evex_operands_keep_their_meaning(G_GNUC_UNUSED void **state)
{
    need_avx512();
    assert_snippets_run_as_alone("evex");
    assert_snippets_run_as_alone("evex_faults");
    assert_runs_as_alone("machine_state avx512");
}

static void registers_and_flags_survive_on_several_threads(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("machine_state general");
    assert_runs_as_alone("machine_state flags");
}

static void a_program_may_set_its_own_fs_and_gs_bases(G_GNUC_UNUSED void **state)
{
    assert_snippets_run_as_alone("segments");
    assert_runs_as_alone("clones inherited_gs");
}

static void string_instructions_may_read_through_gs(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("snippets-high segment_strings");
}

static void the_bases_may_be_set_without_the_kernel(G_GNUC_UNUSED void **state)
{
    if (!(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE))
        test_skip("wrgsbase: this machine doesn't allow it");
    assert_runs_as_alone("snippets-high base_instructions");
}

static void a_handler_sees_and_edits_the_programs_state_at_a_fault(G_GNUC_UNUSED void **state)
{
    assert_snippets_run_as_alone("memory_faults");
    assert_snippets_run_as_alone("instruction_faults");
}

static void a_transfer_that_faults_has_done_nothing(G_GNUC_UNUSED void **state)
{
    assert_snippets_run_as_alone("transfer_faults");
}

static void memory_that_is_not_executable_faults_when_run(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("snippets-high fetch_faults");
    assert_runs_as_alone("changing_code withdrawn");
}

static void a_repeated_string_instruction_moves_everything_and_counts_once(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("repeats");
}

static void random_sequences_in_generated_memory_leave_the_same_state(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("random_code in_memory");
}

static void random_sequences_in_a_read_only_file_leave_the_same_state(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("random_code in_file");
}

static void random_sequences_leave_the_same_state_under_a_fast_timer(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("random_code under_timer");
}

static void code_rewritten_in_a_writable_page_runs_anew(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("changing_code writable_page", 0);
    /* The stub has two instructions, and half the calls reach it by a jump. */
    double instructions = 2.5 * run_truth(run, "calls", "calls_stub");
    assert_query_between(run, instructions, instructions,
                         "SELECT sum(self_instructions) FROM functions WHERE function = '[jit]'");
}

static void a_program_may_have_the_cpu_check_alignment(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("changing_code alignment_check");
}

static void code_rewritten_between_changes_of_protection_runs_anew(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("changing_code protection_flips");
    assert_runs_as_alone("changing_code own_text");
}

static void code_rewritten_through_a_second_mapping_runs_anew(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("changing_code second_mapping");
}

static void code_mapped_over_other_code_runs_anew(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("changing_code replaced_mapping");
}

static void code_rewritten_by_another_thread_runs_anew(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("changing_code under_another_thread");
}

static void an_instruction_may_rewrite_the_next(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("changing_code next_instruction");
}

static void a_library_at_the_address_of_a_closed_one_has_its_own_code_and_counts(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("changing_code libraries");
}

static void the_output_of_each_compiler_is_counted_exactly(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("compiled-gcc-Os control_flow");
    assert_runs_as_alone("compiled-clang-O0 control_flow");
    assert_runs_as_alone("compiled-cet control_flow");
    assert_runs_as_alone("compiled-fixed control_flow");
    assert_runs_as_alone("compiled-static-pie floats");
    assert_runs_as_alone("hazards hidden_arguments");
}

static void a_program_that_walks_its_own_stack_sees_the_same_frames(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("hazards own_stack");
}

static void a_direct_call_is_counted_once_after_its_callee_is_replaced(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("changing_code moved_callee");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_returns_and_jumps_keep_registers_flags_and_the_red_zone),
        cmocka_unit_test(loop_and_jrcxz_follow_their_counter),
        cmocka_unit_test(a_jump_may_land_inside_an_instruction),
        cmocka_unit_test(relative_operands_and_borrowed_registers_keep_their_meaning),
        cmocka_unit_test(vex_operands_keep_their_meaning),
        cmocka_unit_test(evex_operands_keep_their_meaning),
        cmocka_unit_test(registers_and_flags_survive_on_several_threads),
        cmocka_unit_test(a_program_may_set_its_own_fs_and_gs_bases),
        cmocka_unit_test(string_instructions_may_read_through_gs),
        cmocka_unit_test(the_bases_may_be_set_without_the_kernel),
        cmocka_unit_test(a_handler_sees_and_edits_the_programs_state_at_a_fault),
        cmocka_unit_test(a_transfer_that_faults_has_done_nothing),
        cmocka_unit_test(memory_that_is_not_executable_faults_when_run),
        cmocka_unit_test(a_repeated_string_instruction_moves_everything_and_counts_once),
        cmocka_unit_test(random_sequences_in_generated_memory_leave_the_same_state),
        cmocka_unit_test(random_sequences_in_a_read_only_file_leave_the_same_state),
        cmocka_unit_test(random_sequences_leave_the_same_state_under_a_fast_timer),
        cmocka_unit_test(code_rewritten_in_a_writable_page_runs_anew),
        cmocka_unit_test(a_program_may_have_the_cpu_check_alignment),
        cmocka_unit_test(code_rewritten_between_changes_of_protection_runs_anew),
        cmocka_unit_test(code_rewritten_through_a_second_mapping_runs_anew),
        cmocka_unit_test(code_mapped_over_other_code_runs_anew),
        cmocka_unit_test(code_rewritten_by_another_thread_runs_anew),
        cmocka_unit_test(an_instruction_may_rewrite_the_next),
        cmocka_unit_test(a_library_at_the_address_of_a_closed_one_has_its_own_code_and_counts),
        cmocka_unit_test(the_output_of_each_compiler_is_counted_exactly),
        cmocka_unit_test(a_program_that_walks_its_own_stack_sees_the_same_frames),
        cmocka_unit_test(a_direct_call_is_counted_once_after_its_callee_is_replaced),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
