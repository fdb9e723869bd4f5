#include "support/check.h"

#include "base/array.h"
#include "symbols/demangle.h"

#include <stdlib.h>

static void check(char *(*convert)(const char *), const char *const cases[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *name = convert(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
        free(name);
    }
}

static void a_functions_copies_share_its_name(void **state)
{
    static const char *const cases[][2] = {
        {"parse.isra.0.cold", "parse"},       {"parse.cold", "parse"},
        {"exp@@GLIBC_2.29", "exp"},           {"runtime.mallocgc", "runtime.mallocgc"},
        {"_Z3addii.part.0", "add(int, int)"}, {"_Znonsense", "_Znonsense"},
    };
    check(demangle_symbol, cases, LENGTH(cases));
}

static void rust_names_are_demangled(void **state)
{
#ifndef HAVE_LIBIBERTY
    skip("this was built without libiberty");
#endif
    static const char *const cases[][2] = {
        {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write"},
        {"_ZN4core3ptr28drop_in_place$LT$w..Node$GT$17h0123456789abcdefE",
         "core::ptr::drop_in_place<w::Node>"},
        {"_RNvNtCs1234_5crate6module5solve", "crate::module::solve"},
        {"_RINvCs1234_5crate4sortmE", "crate::sort::<u32>"},
        {"_Rnonsense", "_Rnonsense"},
    };
    check(demangle_symbol, cases, LENGTH(cases));
}

static char *within_30(const char *name)
{
    return elide_name(name, 30);
}

static void long_names_keep_the_functions_own(void **state)
{
    static const char *const cases[][2] = {
        {"short::enough", "short::enough"},
        {"engine::storage::btree::cursor::seek_to_first", "engine::s..rsor::seek_to_first"},
        {"core::ptr::drop_in_place<alloc::vec::Vec<u8>>", "core::ptr::drop_in_place..u8>>"},
        {"<alloc::vec::Vec<T> as core::iter::Extend<T>>::extend", "<alloc::v..:Extend<T>>::extend"},
        {"JS:*render /srv/application/views/page.js:10:3", "JS:*render /sr..s/page.js:10:3"},
        {"py::Parser.parse_block:/usr/lib/python3/parser.py", "py::Parser.parse_block..ser.py"},
        {"a::b::a_function_with_a_long_name", "a..a_function_with_a_long_name"},
        {"server::pool::workers::run_until_idle::{{closure}}", "s..run_until_idle::{{closure}}"},
        {"ééééééééééééééééé::éééééééééé::go", "éééé..ééééééé::go"},
    };
    check(within_30, cases, LENGTH(cases));
}

static void short_names_keep_scopes_and_operators(void **state)
{
    static const char *const cases[][2] = {
        {"void std::sort<It<int*, V<int> > >(It<int*>, It<int*>)", "std::sort"},
        {"std::map<int, int>::operator[](int&&)", "std::map::operator[]"},
        {"Less::operator()(int, int) const", "Less::operator()"},
        {"bool std::operator< <char>(S<char> const&)", "std::operator<"},
        {"Box<T>::operator->() const", "Box::operator->"},
        {"operator new(unsigned long)", "operator new"},
        {"(anonymous namespace)::step(double)", "step"},
        {"run() const::{lambda(int)#1}::operator()(int) const", "run::{lambda#1}::operator()"},
        {"linear_operator<int, long>::apply(double)", "linear_operator::apply"},
        {"decltype ({parm#1}+{parm#1}) twice<int>(int)", "twice"},
        {"solve(Domain&) [clone ._omp_fn.3]", "solve._omp_fn.3"},
        {"int java.util.Map.size(int, long)", "java.util.Map.size"},
        {"core::ptr::drop_in_place::<(u8, fn() -> u8)>", "core::ptr::drop_in_place"},
        {"<(A, B) as core::cmp::Ord>::cmp", "<(A, B) as core::cmp::Ord>::cmp"},
        {"RegExp:(a|b) c", "RegExp:(a|b) c"},
        {"py::<module>:/srv/app (old)/main.py", "py::<module>:/srv/app (old)/main.py"},
        {"(sd-pam)", "(sd-pam)"},
        {"main.(*Server).Serve", "main.(*Server).Serve"},
        {"[generated code]", "[generated code]"},
    };
    check(short_name, cases, LENGTH(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_functions_copies_share_its_name),
        cmocka_unit_test(rust_names_are_demangled),
        cmocka_unit_test(long_names_keep_the_functions_own),
        cmocka_unit_test(short_names_keep_scopes_and_operators),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
