"""The commands in the docs and in the help are run, and every link is followed."""

import os
import re
import shlex
import shutil
import signal
import subprocess

import pytest
from formula import TIME
from loads import GOLDEN, own_calibration  # noqa: F401
from power_logs import random_states, write_meter, write_recording
from sensor_machine import machine_with_sensors
from simulator import Machine
from support import BUILD, PRONY, ROOT, SANITIZERS, program, prony, put, run

pytestmark = pytest.mark.skipif(bool(SANITIZERS), reason="links without a sanitizer")

GUIDES = sorted(ROOT.glob("docs/guides/*.md"))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *GUIDES]
COMMANDS = re.findall(r"^  (\w+) ", prony("--help").stdout, re.MULTILINE)
RECORDING = ROOT / "tests/golden/recording-v1.csv"

# The reader's own programs, and whatever would change this machine.
WORK = f"exec {program('workload')} spin 0.15"
FAKE_PROGRAMS = {
    **dict.fromkeys("make xz zstd wrk python3 solver benchmark bench job job.sh".split(), WORK),
    **dict.fromkeys("systemd-sysusers systemctl usermod jq java dev".split(), "true"),
    "gzip": f'[ "$1" != -d ] || exec /bin/gzip -d; {WORK}',
    "sudo": 'exec "$@"',
    "mpirun": '[ "$1" != -n ] || shift 2; exec "$@"',
    "srun": 'exec "$@"',
}

# The examples are the size of real jobs, and name processes and groups that are not ours.
SHORTENED = {
    r"--duration \S+": "--duration 0.25s",
    r"--count \S+B?": "--count 2k",
    r"--levels \S+": "--levels 50:100:50",
    r"-n 500|-r \d+": lambda option: option[0][:3] + "2",
    r"prony compare": "prony compare --runs 2 --warmup 1",
    r"(boost.*) 5 12|(temp.*) 5$": r"\1\2 0.13 1",
    r"prony selftest.*": "prony selftest heat",
    r"--validate": "--validate flops",
    r"--pid (4242|\$\(.*?\))": "--pid $SUBJECT",
    r"--cgroup \S+": "--cgroup /",
    r"--baseline base.json": "--baseline base.json --tolerance 1000%",
    r":9000": ":0",
    r"log -d": "log -n 1",
    r"^prony top.*": lambda line: f"echo q | TERM=xterm script -qec '{line[0]}' /dev/null",
}
NEVER_ENDS = r"prony (daemon|serve)"
NEEDS_SENSORS = r"prony (msr|hot|temp)"


def blocks_of(page):
    return "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    run("cmake", "--install", BUILD, "--prefix", directory := tmp_path_factory.mktemp("prefix"))
    return directory


@pytest.fixture
def user_shell(tmp_path, prefix):
    """A directory to type in, and the environment of someone who has installed Prony."""
    (directory := tmp_path / "user_shell").mkdir()
    (directory / "examples").symlink_to(prefix / "share/doc/prony/examples")
    path = f"{prefix}/bin:{os.environ['PATH']}"
    where = str(next(prefix.glob("**/pkgconfig")))
    return {"cwd": directory, "env": {"PATH": path, "PKG_CONFIG_PATH": where}}


@pytest.fixture
def run_example(user_shell, tmp_path, start):
    directory = user_shell["cwd"]
    put(directory, {name: f"#!/bin/sh\n{script}" for name, script in FAKE_PROGRAMS.items()})
    for name in FAKE_PROGRAMS:
        (directory / name).chmod(0o755)
    for name in "before.csv", "after.csv", "week.csv", "turbostat.txt":
        shutil.copy(RECORDING, directory / name)
    write_recording(directory / "load.csv", states := random_states(100))
    write_meter(directory / "wall-meter.csv", states)
    shutil.copy(GOLDEN, directory / "load.json")
    shutil.copy(ROOT / "examples/trigger_plugin/signals.c", directory)
    subject = start(program("workload"), "spin", 30)
    env = {
        **user_shell["env"],
        "PATH": f"{directory}:{user_shell['env']['PATH']}",
        "SUBJECT": str(subject.pid),
    }

    def run_line(line):
        line = re.sub(r" +#.*", "", line)
        for pattern, shorter in SHORTENED.items():
            line = re.sub(pattern, shorter, line)
        if "replay" in line and "--duration" not in line:
            line += " --duration 0.1s"
        if re.search(NEVER_ENDS, line):
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            process = start(PRONY, *shlex.split(line.removeprefix("sudo "))[1:], **pipes)
            assert any(re.search("publishing|Serving", said) for said in process.stdout)
            process.send_signal(signal.SIGINT)
            assert process.wait() == 0
        elif re.search(NEEDS_SENSORS, line):
            machine = machine_with_sensors(tmp_path / f"machine{len(list(tmp_path.iterdir()))}")
            machine.registers(
                {
                    0x1AE: 0x1D1D,
                    0x19C: 1 << 31 | 40 << 16,
                    0x1A2: 100 << 16,
                    0x606: 0xA0E03,
                    0x610: 0x8398,
                }
            )
            run("bash", "-ec", line, cwd=directory, env=env | machine.sysroot())
        elif "cpu/event=" in line:
            machine = Machine(tmp_path / "counting")
            machine.core_pmu().event("any", "event=0xc2,umask=0x02", TIME * 1e9)
            run("bash", "-ec", line, cwd=directory, env=env | machine.live())
        else:
            run("bash", "-ec", line, cwd=directory, env=env)

    return run_line


@pytest.mark.heavy
@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide_as_it_stands(page, user_shell):
    if page.stem == "build":
        sources = " ".join(f"{path.stem}.o" for path in ROOT.glob("examples/*.c"))
        rules = f"VPATH = examples\nCFLAGS = -O2 -I{ROOT}/include\nall: {sources}\nclean:; rm *.o"
        put(user_shell["cwd"], {"Makefile": rules})
    script = f"trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n{blocks_of(page)}"
    assert "prony" in script
    run("bash", "-ec", script, timeout=300, **user_shell)


REFERENCE = [page for page in PAGES if page not in GUIDES and blocks_of(page)]


@pytest.mark.parametrize("page", REFERENCE, ids=lambda page: page.stem)
def test_the_commands_of_a_page(page, run_example):
    for line in blocks_of(page).splitlines():
        run_example(line)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_example_in_the_help(command, run_example):
    run_example(prony(command, "--help").stdout.splitlines()[-1].strip())


def anchors_of(page):
    text = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    titles = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere_and_options_exist(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists() and (not anchor or anchor in anchors_of(path)), (target, anchor)
    for command, words in re.findall(rf"`prony ({'|'.join(COMMANDS)}) ([^`']*)", text):
        help = prony(command, "--help").stdout
        for option in re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", words.split("-- ")[0]):
            assert option in help, (command, option)


def test_the_readme_leads_to_every_page_and_command():
    text = (ROOT / "README.md").read_text()
    assert not [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in text]
    assert not [name for name in COMMANDS if not re.search(rf"`(prony )?{name}\b", text)]
