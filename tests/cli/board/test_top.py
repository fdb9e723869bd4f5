import os
import re
import shlex
import shutil
import signal
import tempfile
from itertools import accumulate

import pytest
from fake_gpus import FakeNvml, Gpu
from recordings import start_daemon
from sensor_machine import machine_with_sensors
from simulator import Machine
from support import PRONY, program, prony, run, wait_for


class Terminal:
    """A tmux server of our own, whose one pane runs top and then tells how that ended."""

    def __init__(self, directory):
        self.directory = directory

    def tmux(self, *argv, **options):
        words = ["tmux", "-u", "-S", f"{self.directory}/socket", "-f", os.devnull, *argv]
        return run(*words, **options).stdout

    def start(self, env=None, size=(80, 24)):
        settings = [f"{k}={v}" for k, v in {"LC_ALL": "C.UTF-8", **(env or {})}.items()]
        top = shlex.join(["env", *settings, str(PRONY), "top", "-i", "200ms"])
        script = (
            f"ulimit -c 0; trap : INT QUIT; echo earlier text; modes=$(stty -g); "
            f"sh -c 'echo $$ >{self.directory}/pid; exec \"$@\"' sh {top}; status=$?; "
            '[ "$modes" = "$(stty -g)" ] && echo same modes; echo status $status.; sleep 120'
        )
        self.tmux("new", "-d", "-x", size[0], "-y", size[1], "sh", "-c", script)

    def pid(self):
        with open(f"{self.directory}/pid") as file:
            return int(file.read())

    def shows(self, *patterns):
        """Waits for a screen that has them all, and gives it."""
        screens = []

        def look():
            screens.append(self.tmux("capture-pane", "-p"))
            return all(re.search(pattern, screens[-1], re.MULTILINE) for pattern in patterns)

        try:
            wait_for(look)
        except AssertionError:
            pytest.fail(f"{patterns} are not all on this screen:\n{screens[-1]}")
        return screens[-1]

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def is_restored(self, status):
        screen = self.shows(rf"status {status}\.", "earlier text", "same modes")
        flags = self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{keypad_cursor_flag}")
        return "prony top " not in screen and flags.strip() == "010"


@pytest.fixture
def terminal():
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    with tempfile.TemporaryDirectory() as directory:  # a socket's path must be short
        terminal = Terminal(directory)
        yield terminal
        terminal.tmux("kill-server", status=None)


def test_packages_cores_and_cpus(terminal, tmp_path):
    shape = {"packages": 2, "threads": 2, "busy": lambda cpu: cpu.id == 6}
    terminal.start(machine_with_sensors(tmp_path / "m", **shape).sysroot())
    terminal.shows(
        r"^prony top +Intel.* 8 CPUs, own sampler",
        r"^clock +(29|30)\d\d MHz .* 120% of the base, 2500 MHz",
        r"^temp +91 C",
        r"^power +1[67]\d\.\d W .* all packages$",
        r"^package1 +25\.0 +(29|30)\d\d +120% +0\.0 +91 +(89|90)\.\d +[▂▃]+$",
        r"^ +cpu6 +100\.0 .* 50 +- +▇▇▇+$",
        r"^ core3 +cpu3 +0\.0 .* 51 +- +▁▁▁+$",
        r"^q quit +v view: CPUs +m meter: busy +s sort: off +\? help$",
    )
    terminal.press("s")
    terminal.shows(r"CPU .*\n core2 +cpu6 ")
    terminal.press("v")
    terminal.shows(r"CORE .*\n core2 +50\.0 ", "view: cores")
    terminal.press("v", "m", "m", "m")
    terminal.shows(r"PACKAGE .* temp.*\npackage1 .*\npackage0 .*\n\n")
    terminal.press("v")
    terminal.shows(r"temp \(C\) of each core", r"^pkg0 +core0 +50 +51 \| +50 +51$")
    terminal.press("q")
    assert terminal.is_restored(0)


def test_this_machine_tells_how_it_knows(terminal):
    terminal.start()
    screen = terminal.shows(
        r"^busy +\d+\.\d %", r"^core +\d+\.\d %", "^cache ", r"^ core0 +cpu\d+ ", "q quit"
    )
    assert ("~" in screen) == ("estimated" in screen)
    assert ("PROBED MHz" in screen) == bool(re.search("^clock.*probed", screen, re.MULTILINE))


def test_services_processes_and_help(terminal, start):
    spinner = start(program("workload"), "spin", 100)
    terminal.start(size=(100, 60))
    terminal.shows("^latency ", "view: CPUs")
    terminal.press("p")
    terminal.shows(
        r"^power ~?[\d.]+ W: services ~[\d.]+, idle ~[\d.]+, unattributed ~[\d.]+$",
        rf"^ +[1-9][\d.]+ +~[\d.]+ +[\d.]+ +[\d.]+ [KM]iB +{spinner.pid}  workload",
        "view: processes +s sort: cpu",
    )
    spinner.kill()
    terminal.press("s", "s", "s")
    terminal.shows("sort: memory")
    terminal.press("c")
    terminal.shows(r"CPU% +POWER W +WAIT% +THROTTLED% +MEMORY +SERVICE$", "view: services")
    terminal.press("?")
    terminal.shows("^Keys", "^ latency .*memory contention", r"^q quit +\? back$")
    terminal.press("?", "c")
    terminal.shows("view: CPUs")
    terminal.press("q")
    assert terminal.is_restored(0)


@pytest.mark.parametrize("locale, shown", [("C.UTF-8", "日{15}"), ("C", r"\?{30}")])
def test_names_keep_to_their_rows(terminal, tmp_path, locale, shown):
    machine = Machine(tmp_path / "m")
    deep = "a-long-name-for-a-parent/and-another/leaf"
    for path in "", *accumulate(deep.split("/"), os.path.join), f"z\x1b{'日' * 40}.scope":
        machine.file(f"sys/fs/cgroup/{path}/cpu.stat", "usage_usec 0")
    terminal.start({**machine.sysroot(), "LC_ALL": locale}, size=(79, 24))
    terminal.shows("view: CPUs")
    terminal.press("c")
    screen = terminal.shows(r" \.\.\./and-another/leaf$", rf" z\?{shown}$")
    rows = screen.split("SERVICE\n")[1].split("q quit")[0]
    assert len(rows.strip().splitlines()) == 5


def test_256_cpus_fit_and_follow_a_resize(terminal, tmp_path):
    shape = {"packages": 2, "cores": 64, "threads": 2, "busy": lambda cpu: cpu.package}
    terminal.start(Machine(tmp_path / "m", **shape).sysroot())
    screen = terminal.shows("view: grid", r"^power +~\d+.* estimated: ", r"^pkg1 .*(▇▇|100)")
    cells = "".join(line[14:] for line in screen.splitlines() if line.startswith("pkg"))
    assert (cells.count("▁"), cells.count("▇")) == (128, 128)

    terminal.resize(160, 50)
    screen = terminal.shows(r"^pkg1 .* 100 100\n(.*\n){20,}q quit")
    assert len(re.findall(r" 100\b", screen.split("of each CPU")[1])) == 128
    terminal.resize(20, 3)
    terminal.shows("Too small")
    terminal.resize(80, 24)
    terminal.press("v", "v", "v")
    terminal.shows(r"\A(.*\n){23}q quit.* 1-15 of 258$")
    terminal.press("NPage", "Down")
    terminal.shows("17-31 of 258", r"^ core7 +cpu135 ")
    terminal.press("End", "Down")
    terminal.shows("244-258 of 258", r" cpu255 +100\.0 .*\nq quit")
    terminal.resize(100, 300)
    terminal.shows(r"^package0 ", " cpu255 ", r"sort: off +\? help$")


def test_a_recorded_machine_with_no_sensors(terminal, recorded_machine):
    terminal.start({"PRONY_SYSROOT": recorded_machine("power7-256")})
    screen = terminal.shows("256 CPUs", "^temp +- +no reading", "view: grid")
    assert "0.0" not in screen


def test_ascii_where_the_locale_is_not_utf8(terminal, tmp_path):
    terminal.start({**Machine(tmp_path / "m", cores=20).sysroot(), "LC_ALL": "C"})
    assert terminal.shows(r"cpu0 .* ###+$", "j k 1-15 of 21").isascii()


def test_it_waits_for_a_daemon_to_come_back(terminal, start, tmp_path):
    machine = machine_with_sensors(tmp_path / "m")
    daemon = start_daemon(start, env=machine.sysroot())
    terminal.start(machine.sysroot())
    terminal.shows("2 CPUs, daemon", r"^power +(79|80)\.\d W")
    daemon.kill()
    terminal.shows("The daemon has stopped", r"^power +- ", r"^package0 +- +- +- +- +- +- +▇")
    start_daemon(start, env=machine.sysroot())
    terminal.shows("2 CPUs, daemon", r"^power +(79|80)\.\d W", r"^busy .*▇ +▇")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGABRT"])
def test_the_terminal_is_restored(terminal, name):
    terminal.start()
    terminal.shows("q quit")
    number = getattr(signal, name)
    os.kill(terminal.pid(), number)
    assert terminal.is_restored(128 + number if name in ("SIGQUIT", "SIGABRT") else 0)


@pytest.mark.parametrize("kind", ["dumb", "no-such-terminal", ""])
def test_a_terminal_that_cannot_be_drawn_on(terminal, kind):
    terminal.start({"TERM": kind})
    terminal.shows(f"cannot draw on a terminal of the type '{kind}'", r"status 1\.", "same modes")


def test_no_terminal():
    done = prony("top", status=1)
    assert "standard output is not a terminal" in done.stderr and done.stdout == ""
    assert "between 100ms and 60s" in prony("top", "-i", "1ms", status=2).stderr


def test_gpus_have_lines_of_their_own(terminal, tmp_path):
    terminal.start(FakeNvml(tmp_path, *[Gpu(300)] * 8).env)
    screen = terminal.shows(
        r"GPUs +2400.0 W +all 8 together; a taller window",
        r"gpu4 +300.0 W +87 % busy +1410 MHz +96 C +NVIDIA A100",
    )
    assert "gpu5" not in screen
