"""What is installed works away from the checkout: from this build, a clone, and the package."""

import re
import shutil
import subprocess

import pytest
from support import BUILD, ROOT, SANITIZERS, as_nobody, needs_root, prony, run

pytestmark = pytest.mark.skipif(bool(SANITIZERS), reason="installs without a sanitizer")

COMMANDS = re.findall(r"^  (\w+) ", prony("--help").stdout, re.MULTILINE)


def use_installed(prefix, **user):
    script = (ROOT / "tests/install/use_installed.sh").read_text()
    run("sh", "-c", script, "sh", prefix, cwd="/", env={"PRONY_BOARD": ""}, timeout=300, **user)


def build(directory, *argv):
    done = run("cmake", "--build", directory, *argv, timeout=500, status=None)
    assert done.returncode == 0, done.stdout


def test_this_build_for_an_ordinary_user(public):
    run("cmake", "--install", BUILD, "--prefix", public / "prefix")
    use_installed(public / "prefix", **as_nobody())


def manual(*argv):
    pages = BUILD / "man/pages"
    if not pages.exists() or not shutil.which("groff"):
        pytest.skip("needs scdoc and man")
    done = run("groff", "-man", "-Tascii", "-P-cbou", "-rLL=200n", "-wall", pages.joinpath(*argv))
    assert not done.stderr
    return " ".join(done.stdout.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_a_commands_page_has_its_options_and_example(command):
    page, help = manual("man1", f"prony-{command}.1"), prony(command, "--help").stdout
    assert set(re.findall(r"--\w[\w-]+", help)) <= set(re.findall(r"--\w[\w-]+", page))
    assert help.splitlines()[-1].strip() in page and "docs/" in page
    assert f"prony-{command}(1)" in manual("man1", "prony.1")


def test_every_function_has_a_page():
    exported = re.findall(r" T (\w+)", run("nm", "-D", BUILD / "libprony.so").stdout)
    for name in (name for name in exported if not name.endswith("_v1")):
        assert f"{name}(" in manual("man3", f"{name}.3")
    assert "system.energy_j" in manual("man7", "prony-meters.7")


@pytest.mark.heavy
def test_a_clone_built_by_clang_with_nothing_optional(tmp_path, public):
    origin, clone, prefix = tmp_path / "origin", tmp_path / "clone", public / "prefix"
    shutil.copytree(ROOT, origin, ignore=shutil.ignore_patterns(".git", "build", "build-*"))
    author = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for step in ["init", "-q"], ["add", "."], [*author, "commit", "-qm", "test"]:
        run("git", *step, cwd=origin)
    run("git", "clone", "-q", f"file://{origin}", clone)

    def install(without, into):
        settings = "CMAKE_C_COMPILER=clang", "PRONY_WERROR=ON", "PRONY_TESTS=OFF"
        settings += "CMAKE_BUILD_TYPE=None", f"PRONY_WITHOUT={without}"
        run(
            "cmake",
            "-S",
            clone,
            "-B",
            clone / "build",
            "-GNinja",
            *(f"-D{each}" for each in settings),
        )
        build(clone / "build", "--target", "product")
        run("cmake", "--install", clone / "build", "--prefix", into)

    install("libpfm4;ncurses;microhttpd;libdw", prefix)
    install("libpfm4;ncurses;microhttpd;libdw;dygraphs;scdoc", least := tmp_path / "least")
    shutil.rmtree(clone)
    use_installed(prefix, **as_nobody())

    assert not (least / "share/man").exists()
    recording = ROOT / "tests/golden/recording-v1.csv"
    lacks = {
        "ncurses": "top",
        "microhttpd": "serve --listen 0",
        "libdw": "profile true",
        "dygraphs": f"view {recording} -o /dev/null",
    }
    for library, words in lacks.items():
        script = f"{least}/bin/prony {words}"
        done = run("script", "-qec", script, "/dev/null", status=1, stdin=subprocess.DEVNULL)
        assert "without" in done.stdout and library in done.stdout
    prony("view", "--json", recording, binary=least / "bin/prony")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    if not shutil.which("dh"):
        pytest.skip("needs debhelper")
    made = run(ROOT / "packaging/make_deb.sh", tmp_path_factory.mktemp("deb"), timeout=500)
    return made.stdout.strip()


@pytest.mark.heavy
def test_lintian_accepts_the_package(package):
    done = run("lintian", "--allow-root", "--fail-on", "error,warning", package, status=None)
    assert done.returncode == 0, done.stdout


@pytest.mark.heavy
@needs_root
def test_the_package_in_a_bare_debian(package):
    done = run(ROOT / "tests/install/bare_debian.sh", "package", package, status=None, timeout=500)
    if done.returncode == 77:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
