"""The typed task macros, with each compiler and language that they promise."""

import re
import shutil

import pytest
from support import BUILD, ROOT, SANITIZERS, run

pytestmark = pytest.mark.skipif(bool(SANITIZERS), reason="links without a sanitizer")

WARNINGS = "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Werror"
C = [("gcc", "-xc", "-std=c11"), ("clang", "-xc", "-std=c11")]
CXX = [(name, "-xc++", "-std=c++11", "-Wold-style-cast") for name in ("g++", "clang++")]

DECLARATIONS = """#include <prony/tasks.h>
PRONY_VOID_TASK(rest);
PRONY_TASK(int, digits, int, int, int, int, int, int);
"""

DEFINITIONS = """
void rest(struct prony_worker *worker) { (void)worker; }
int digits(struct prony_worker *worker, int a, int b, int c, int d, int e, int f)
{
    PRONY_FUTURE(rest) futures[2];
    PRONY_SPAWN(rest, worker, &futures[0]);
    PRONY_SPAWN(rest, worker, &futures[1]);
    PRONY_JOIN(rest, worker, &futures[1]);
    PRONY_JOIN_ALL(rest, worker, futures, 1);
    return ((((a * 10 + b) * 10 + c) * 10 + d) * 10 + e) * 10 + f;
}
"""

STRINGS = """#include <prony/tasks.h>
#include <string>
namespace text {
PRONY_TASK(std::string, repeat, std::string, int);
std::string repeat(prony_worker *worker, std::string part, int times)
{
    if (times == 1)
        return part;
    PRONY_FUTURE(repeat) half;
    PRONY_SPAWN(repeat, worker, &half, part, times / 2);
    std::string rest = repeat(worker, part, times - times / 2);
    return PRONY_JOIN(repeat, worker, &half) + rest;
}
bool is_right(prony_tasks *pool)
{
    return PRONY_RUN(repeat, pool, std::string(40, 'x'), 5000) == std::string(200000, 'x');
}
}
"""


def main_that_checks(condition):
    return f"""int main(void)
{{
    struct prony_tasks *pool;
    return prony_tasks_open(NULL, &pool) < 0 || !({condition});
}}
"""


def build(compiler, directory, *sources, status=0):
    if not shutil.which(compiler[0]):
        pytest.skip(f"needs {compiler[0]}")
    paths = [directory / f"source{index}" for index in range(len(sources))]
    for path, source in zip(paths, sources):
        path.write_text(source)
    library = f"-I{ROOT / 'include'}", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lprony"
    output = "-o", directory / "main"
    return run(*compiler, "-O2", *WARNINGS, *paths, *library, *output, status=status)


each_compiler = pytest.mark.parametrize("compiler", C + CXX, ids=lambda compiler: compiler[0])


@each_compiler
def test_tasks_are_shared_between_source_files(compiler, tmp_path):
    main = main_that_checks("PRONY_RUN(digits, pool, 1, 2, 3, 4, 5, 6) == 123456")
    build(compiler, tmp_path, DECLARATIONS + DEFINITIONS, DECLARATIONS + main)
    run(tmp_path / "main")


@each_compiler
def test_the_manuals_program_runs(compiler, tmp_path):
    source = re.search(r"```c\n(.*?)```", (ROOT / "docs/tasks.md").read_text(), re.DOTALL)[1]
    build(compiler, tmp_path, source)
    assert run(tmp_path / "main").stdout == "9227465\n"


@each_compiler
def test_a_future_of_another_task_is_refused(compiler, tmp_path):
    wrong = DEFINITIONS.replace("PRONY_JOIN(rest,", "PRONY_JOIN(digits,")
    source = DECLARATIONS + wrong + "int main(void) { return 0; }\n"
    assert "prony_future_digits" in build(compiler, tmp_path, source, status=1).stderr


@pytest.mark.parametrize("compiler", CXX, ids=lambda compiler: compiler[0])
def test_cplusplus_objects_are_passed_by_value(compiler, tmp_path):
    build(compiler, tmp_path, STRINGS + main_that_checks("text::is_right(pool)"))
    run(tmp_path / "main")
