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
        cmocka_unit_test(short_names_keep_scopes_and_operators),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
