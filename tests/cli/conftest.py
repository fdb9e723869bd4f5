import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest
from support import BUILD, PRONY, SANITIZERS, SHARED

SKIPPED = 77


def pytest_runtest_setup(item):
    if item.get_closest_marker("heavy") and not os.environ.get("PRONY_HEAVY"):
        pytest.skip("heavy: " + ("not under a sanitizer" if SANITIZERS else "./dev test --all"))


def pytest_sessionfinish(session, exitstatus):
    """CTest hides a passing file's output, so skips are listed for ./dev to show."""
    stats = session.config.pluginmanager.get_plugin("terminalreporter").stats
    with open(BUILD / "skipped.txt", "a") as listing:
        for report in stats.get("skipped", []):
            reason = report.longrepr[2].removeprefix("Skipped: ")
            print(f"in {Path(report.fspath).name}: {reason}", file=listing)
    if exitstatus == 0 and not stats.get("passed"):
        session.exitstatus = SKIPPED


@pytest.fixture(autouse=True)
def own_board(monkeypatch, tmp_path):
    """No test sees a daemon or a setting of the machine that it runs on."""
    for name in (
        "PRONY_SYSROOT",
        "PRONY_WATTS",
        "PRONY_MODEL",
        "PRONY_CARBON",
        "PRONY_NO_GPU",
        "CUDA_VISIBLE_DEVICES",
    ):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PRONY_BOARD", str(tmp_path / "board"))
    old = os.umask(0o022)
    yield
    os.umask(old)


@pytest.fixture
def public():
    """A directory that anyone can use, with a copy of prony: the checkout may be private."""
    with tempfile.TemporaryDirectory(prefix="prony-test-") as name:
        os.chmod(name, 0o1777)
        shutil.copy(PRONY, name)
        yield Path(name)


@pytest.fixture
def start():
    """Starts processes, as Popen does, and ends them with the test."""
    started = []

    def starter(*argv, env=None, **options):
        words = [str(word) for word in argv]
        started.append(subprocess.Popen(words, env={**os.environ, **(env or {})}, **options))
        return started[-1]

    yield starter
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def recorded_machine():
    """Unpacks a recorded machine by name, once for each build, and gives its directory."""

    def unpack(name):
        archive = SHARED / "data" / "machines" / f"{name}.tar.gz"
        if not archive.exists():
            pytest.skip("needs the recorded machines")
        directory = BUILD / "machines" / name
        if not directory.exists():
            directory.parent.mkdir(exist_ok=True)
            temporary = tempfile.mkdtemp(dir=directory.parent)
            with tarfile.open(archive) as tar:
                tar.extractall(temporary)
            os.rename(temporary, directory)
        return directory

    return unpack
