"""Tab, in a real bash and a real zsh."""

import os
import pty
import select
import shutil
import subprocess

import pytest
from support import BUILD, ROOT, SANITIZERS

pytestmark = pytest.mark.skipif(bool(SANITIZERS), reason="tests the shells' scripts")

SCRIPTS = ROOT / "packaging/completions"
SHELLS = {
    "bash": ("bash --norc --noprofile", f"source {SCRIPTS}/prony.bash"),
    "zsh": ("zsh -f", "bindkey -e; fpath=($PWD/functions $fpath); autoload compinit; compinit -uD"),
}


@pytest.fixture(scope="module", params=SHELLS)
def complete(request, tmp_path_factory):
    """Gives the line that a Tab after the text makes."""
    command, setup = SHELLS[request.param]
    if not shutil.which(request.param):
        pytest.skip(f"needs {request.param}")
    home = tmp_path_factory.mktemp("home")
    (home / "functions").mkdir()
    shutil.copy(SCRIPTS / "prony.zsh", home / "functions/_prony")
    (home / "recording.csv").touch()
    ours, theirs = pty.openpty()
    env = {"PATH": f"{BUILD}:/usr/bin:/bin", "TERM": "dumb", "PRONY_BOARD": str(home / "board")}
    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    shell = subprocess.Popen(["setsid", "-c", *command.split()], cwd=home, env=env, **terminal)

    def type_(keys):
        os.write(ours, keys.encode())
        seen = b""
        while b":42\r" not in seen:
            assert select.select([ours], [], [], 60)[0], seen
            seen += os.read(ours, 4096)
        return seen.decode().split(":42\r")[0].split("42:")[-1]

    type_(f"{setup}; show() {{ echo $((6*7)):$*:$((6*7)); }}; show\n")
    yield lambda text: type_(f"{text}\t\x01show \n")
    shell.kill()
    shell.wait()
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    "typed, rest",
    [
        ("prony thr", "ottle"),
        ("prony help self", "test"),
        ("prony stat --cg", "roup"),
        ("prony throttle --json --max", "-slowdown"),
        ("prony replay --method ann", "eal"),
        ("prony profile --weight=con", "tention"),
        ("prony log -o rec", "ording.csv"),
        ("prony view -o page.html rec", "ording.csv"),
        ("prony trigger --workers 2 page", "-faults"),
        ("prony selftest clock po", "wer"),
        ("prony model cal", "ibrate"),
        ("prony model check rec", "ording.csv"),
        ("prony get system.context_sw", "itches"),
        ("prony stat -r 3 sha256s", "um"),
        ("prony log cpu0.busy_pct -- sha256s", "um"),
        ("prony stat -- cat rec", "ording.csv"),
    ],
)
def test_tab(complete, typed, rest):
    assert complete(typed).rstrip("=") == typed + rest
