"""libprony as a program outside the checkout uses it."""

import os
import re

import pytest
from support import BUILD, ROOT, SANITIZERS, prony, prony_json, run, wait_for

pytestmark = pytest.mark.skipif(bool(SANITIZERS), reason="links without a sanitizer")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", directory)
    return directory


def compile_against(prefix, compiler, source, target):
    where = {"PKG_CONFIG_PATH": str(next(prefix.glob("**/pkgconfig")))}
    flags = run("pkg-config", "--cflags", "--libs", "prony", env=where).stdout.split()
    library = next(prefix.glob("**/libprony.so")).parent
    run(*compiler, "-Wall", "-Werror", source, *flags, f"-Wl,-rpath,{library}", "-o", target)
    return target


def test_the_examples_talk_to_each_other(prefix, tmp_path, start):
    writer, reader = (
        compile_against(prefix, ["cc"], ROOT / "examples" / f"{name}.c", tmp_path / name)
        for name in ("publish_meters", "read_board")
    )
    process = start(writer, 60)
    wait_for(lambda: re.match(r"\d", run(reader, "app.primes.found", status=None).stdout))
    reading = prony_json("get", "app.*", binary=prefix / "bin/prony")["app.primes.latest"]
    assert reading["source"] == "primes"
    assert all(reading["value"] % divisor for divisor in range(2, int(reading["value"] ** 0.5) + 1))

    process.kill()
    process.wait()
    assert "stale" in prony("get", "app.*", status=1).stderr
    os.truncate(tmp_path / "board/app.primes.board", 300)
    assert "app.primes.board: cut short" in prony("get", status=1).stderr


def test_the_headers_serve_cplusplus(prefix, tmp_path):
    source = tmp_path / "main.cc"
    includes = "".join(f"#include <prony/{path.name}>\n" for path in prefix.glob("**/prony/*.h"))
    source.write_text(includes + "int main() { energyDaemonTerm(); return *prony_last_error(); }\n")
    run(compile_against(prefix, ["c++", "-pedantic"], source, tmp_path / "main"))


def test_it_exports_just_what_the_headers_declare():
    headers = "".join(path.read_text() for path in (ROOT / "include/prony").glob("*.h"))
    symbols = run("nm", "-D", "--defined-only", BUILD / "libprony.so").stdout
    inline = set(re.findall(r"(?:static inline|typedef) \w+ (prony_\w+)\(", headers))
    assert set(re.findall(r" [TDBRW] (\w+)", symbols)) | inline == set(
        re.findall(r"((?:prony_|energyDaemon)\w+)\(", headers)
    )
