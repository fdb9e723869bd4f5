"""The Fortran module and the C++ scope guard, through their examples."""

import re
import shutil

import pytest
from region_scripts import rows_of
from support import BUILD, ROOT, SANITIZERS, run, stat_json

pytestmark = pytest.mark.skipif(bool(SANITIZERS), reason="links the library without a sanitizer")

STRICT = "-Wall", "-Wextra", "-Werror", "-pedantic"
FORTRAN = (
    "gfortran",
    "-std=f2008",
    "-fopenmp",
    "-fcheck=bounds",
    ROOT / "bindings/fortran/prony.f90",
)


def build(directory, compiler, *argv):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    library = f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lprony"
    run(compiler, *STRICT, *argv, *library, "-o", "program", cwd=directory)
    return directory / "program"


def test_the_fortran_example(tmp_path):
    heat = build(tmp_path, *FORTRAN, ROOT / "examples/fortran/heat.f90")
    env = {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"}
    rows = rows_of(stat_json(heat, env=env))
    calls = {path: row["calls"] for path, row in rows.items()}
    assert calls == {"solve": 1, "solve/stencil": 150, "solve/copy": 50}
    assert [thread["thread"] for thread in rows["solve/stencil"]["threads"]] == [0, 1, 2]
    output = run(heat, env=env).stdout
    assert re.search(r"\n  stencil +150 ", output)
    assert 0 < float(re.search(r"copying took *([\d.]+)%", output)[1]) < 100


def test_fortran_ignores_padding_and_gets_errors(tmp_path):
    program = build(tmp_path, *FORTRAN, ROOT / "tests/programs/region_errors.f90")
    assert run(program).stdout.splitlines() == [
        "0",
        "-22 'never' ended, but had not begun in that thread",
        "-22 a region's name has 1 to 100 bytes",
    ]


@pytest.mark.parametrize("standard", ["c++11", "c++20"])
def test_the_cpp_guard_ends_its_region_on_an_exception(tmp_path, standard):
    program = build(tmp_path, "g++", f"-std={standard}", ROOT / "examples/cpp/parse_numbers.cpp")
    report = stat_json(program, 1, "oops", 22)
    assert {path: row["calls"] for path, row in rows_of(report).items()} == {
        "sum": 1,
        "sum/parse": 3,
    }
    assert report["mistakes"] == 0
