/* What names say about the waits below them. */
#include "sample/roles.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void a_lock_is_known_by_whole_words_in_any_style(void **state)
{
    (void)state;
    static const char *const takers[] = {"LWLockAcquire", "ngx_shmtx_lock", "pool::Mutex::enter(int)",
                                         "borrowConnection", "take_gil"};
    static const char *const others[] = {"read_block",     "clock_tick", "LWLockRelease",
                                         "with_lock_held", "drop_gil",   "flush(Lock&)"};
    for (size_t i = 0; i < sizeof takers / sizeof *takers; i++)
        assert_true(roles_of(takers[i], "server") & ROLE_TAKES_LOCK);
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        assert_false(roles_of(others[i], "server") & ROLE_TAKES_LOCK);
}

static void only_a_functions_own_name_gives_it_a_role(void **state)
{
    (void)state;
    static const char *const takers[] = {"Pool::lock(bool) [clone .constprop.0]",
                                         "Pool::lock() &&",
                                         "(anonymous namespace)::Pool::lock() const",
                                         "<shop::Pool as shop::Shared>::lock",
                                         "void shop.Pool.lock(int)",
                                         "shop.(*Pool).Lock",
                                         "__pool_MOD_lock"};
    static const char *const others[] = {"<shop::Guard as lock_api::Mutex>::size", "Mutex shop::find<int>(int)",
                                         "shop.Mutex shop.Pool.find(int)", "Text::operator<<(Lock&)"};
    for (size_t i = 0; i < sizeof takers / sizeof *takers; i++)
        assert_true(roles_of(takers[i], "server") & ROLE_TAKES_LOCK);
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        assert_false(roles_of(others[i], "server") & ROLE_TAKES_LOCK);
}

static void a_nameless_function_takes_no_role_from_its_modules_name(void **state)
{
    (void)state;
    assert_int_equal(roles_of("lock-manager+0x1a40", "lock-manager"), 0);
    assert_int_equal(roles_of("libgomp.so.1+0x1a40", "libgomp.so.1"), ROLE_OPENMP);
}

static void a_standard_library_is_told_from_code_that_only_mentions_it(void **state)
{
    (void)state;
    assert_true(roles_of("void std::sort<int*>(int*, int*)", "app") & ROLE_STANDARD_LIBRARY);
    assert_true(roles_of("<i32 as core::fmt::Display>::fmt", "app") & ROLE_STANDARD_LIBRARY);
    assert_false(roles_of("<shop::Id as core::fmt::Display>::fmt", "app") & ROLE_STANDARD_LIBRARY);
    assert_true(roles_of("std::thread::_State_impl<main::{lambda()#1}>::_M_run()", "app") & ROLE_HOSTS_CLOSURE);
    assert_true(roles_of("std::string::append(char const*) [clone .isra.0]", "app") & ROLE_STANDARD_LIBRARY);
    assert_false(roles_of("shop::Id::operator std::string() const", "app") & ROLE_STANDARD_LIBRARY);
    assert_false(roles_of("__core_MOD_step", "app") & ROLE_STANDARD_LIBRARY);
    assert_false(roles_of("std::string shop::name(std::vector<int>)", "app") & ROLE_STANDARD_LIBRARY);
}

static void only_the_cxx_library_works_for_its_caller_and_not_where_it_hosts_a_lambda(void **state)
{
    (void)state;
    static const char *const helpers[] = {"void std::sort<int*>(int*, int*)", "std::vector<int>::size() const",
                                          "bool std::operator< <char>(Text const&, Text const&)"};
    static const char *const others[] = {
        "std::vector<int> shop::Cache<int>::get<long>(long)",
        "std::thread::_State_impl<main::{lambda()#1}>::_M_run()",
        "std::_Function_handler<void (), main::{lambda()#1}>::_M_invoke(std::_Any_data const&) [clone .part.0]",
        "void* std::__1::__thread_proxy[abi:v15006]<std::__1::tuple<main::$_0> >(void*)",
        "std::rt::lang_start",
    };
    for (size_t i = 0; i < sizeof helpers / sizeof *helpers; i++)
        assert_true(roles_of(helpers[i], "app") & ROLE_CXX_LIBRARY);
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        assert_false(roles_of(others[i], "app") & ROLE_CXX_LIBRARY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lock_is_known_by_whole_words_in_any_style),
        cmocka_unit_test(only_a_functions_own_name_gives_it_a_role),
        cmocka_unit_test(a_nameless_function_takes_no_role_from_its_modules_name),
        cmocka_unit_test(a_standard_library_is_told_from_code_that_only_mentions_it),
        cmocka_unit_test(only_the_cxx_library_works_for_its_caller_and_not_where_it_hosts_a_lambda),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
