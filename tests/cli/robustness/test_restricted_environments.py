"""Every command, in the surroundings of a container or a foreign desktop."""

import json
import os
import re
import resource
import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest
from loads import GOLDEN, own_calibration  # noqa: F401
from recordings import parse, start_daemon, stop
from support import BUILD, PRONY, ROOT, SANITIZERS, preload, program, run

SPIN = f"{program('workload')} spin 0.05"
RECORDING = ROOT / "tests/golden/recording-v1.csv"

# Each prints its JSON, or its recording, on standard output.
INVOCATIONS = {
    "stat": f"stat --json -o - -- {SPIN}",
    "compare": "compare --json -r 2 -w 1 true false||true",
    "info": "info --json",
    "get": "get --json -i 20ms",
    "boost": "boost --json 0.13 1",
    "log": "log -i 10ms -n 3",
    "view": f"view --json {RECORDING}",
    "profile": f"profile --format json -o - -- {SPIN}",
    "throttle": f"throttle --json -o - -- {SPIN}",
    "trigger": "trigger --json page-faults --rate 1.5k --duration 0.05s --workers 2",
    "clone": f"clone -o - -- {program('workload')} spin 0.25",
    "replay": f"replay --json --level 50.5 --duration 0.05s {GOLDEN}",
    "selftest": "selftest --json --duration 0.2s heat",
}


def invoke(command, *wrapper, **options):
    return run(*wrapper, PRONY, *INVOCATIONS[command].split(), **options)


def report_of(command, done):
    """Nothing that is unknown may pass for 0."""
    if command == "log":
        assert len((recording := parse(done.stdout)).rows) == 3
        return recording
    report = json.loads(done.stdout)
    for name, reading in (report if command == "get" else report.get("meters", {})).items():
        assert reading["value"] > 0 or not re.search("clock_mhz|latency_ns|wall_s|rss", name), name
    return report


@pytest.fixture(scope="module")
def german_locale(tmp_path_factory):
    if SANITIZERS:
        pytest.skip("glibc leaks a copy of LOCPATH")
    directory = tmp_path_factory.mktemp("locales")
    if not Path("/usr/share/i18n/locales/de_DE").exists() or not shutil.which("localedef"):
        pytest.skip("needs the sources of the locales")
    run("localedef", "-i", "de_DE", "-f", "UTF-8", directory / "de_DE.UTF-8")
    env = {"LOCPATH": str(directory), "LC_ALL": "de_DE.UTF-8"}
    assert run("locale", "decimal_point", env=env).stdout == ",\n"
    return env


@pytest.mark.parametrize("command", INVOCATIONS)
def test_a_decimal_comma(command, german_locale):
    done = invoke(command, env=german_locale)
    report_of(command, done)
    assert not re.search(r"\d,\d{1,2}\b", done.stderr)


def test_the_library_in_a_program_with_a_decimal_comma(german_locale):
    env = {**german_locale, **preload("use_locale"), "PRONY_WATTS": "0.5:2.5"}
    assert re.search(
        r"of 50000 page-faults in \d+,\d\d s", run(BUILD / "examples/make_load", env=env).stdout
    )
    text = run(program("regions"), *"+a loop 9000000 -a json".split(), env=env).stdout
    assert json.loads(text)["regions"][0]["meters"]["time_s"]["value"] > 0


@pytest.mark.parametrize("command", INVOCATIONS)
def test_perf_event_refused_by_seccomp(command):
    if command == "profile":
        done = invoke(command, program("refuse_perf"), status=1)
        assert "seccomp" in done.stderr and not done.stdout
        return
    report = report_of(command, invoke(command, program("refuse_perf")))
    if command == "stat":
        assert "seccomp" in report["unavailable"]["cmd.instructions"]
        assert report["meters"]["cmd.cpu_s"]["value"] > 0


@pytest.fixture(scope="module", params=["affinity", "cpuset"])
def confinement(request):
    """A command that runs another on the last CPU alone. Only a cpuset refuses a move elsewhere."""
    cpu = max(os.sched_getaffinity(0))
    if request.param == "affinity":
        yield cpu, ["taskset", "-c", cpu]
        return
    root = Path("/sys/fs/cgroup")
    parent = root if (root / "cgroup.controllers").exists() else root / "cpuset"
    group = parent / f"prony-test-{os.getpid()}"
    try:
        group.mkdir()
        (group / "cpuset.cpus").write_text(str(cpu))
        (group / "cpuset.mems").write_text(Path("/sys/devices/system/node/online").read_text())
    except OSError as error:
        if group.exists():
            group.rmdir()
        pytest.skip(f"cannot make a cpuset: {error.strerror}")
    yield cpu, ["sh", "-c", f'echo $$ > {group}/cgroup.procs && exec "$@"', "sh"]
    group.rmdir()


@pytest.mark.parametrize("command", INVOCATIONS)
def test_one_cpu_of_several(command, confinement):
    cpu, wrapper = confinement
    report = report_of(command, invoke(command, *wrapper))
    if command == "trigger":
        assert report["cpus"] == [cpu, cpu]
    if command == "get":
        probed = {
            name.split(".")[0] for name, meter in report.items() if meter["quality"] == "probed"
        }
        assert probed <= {"system", f"cpu{cpu}"}


def few_descriptors(limit):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))}


@pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer needs descriptors too")
@pytest.mark.parametrize("command", INVOCATIONS)
def test_few_descriptors_give_a_report_or_the_cause(command):
    for limit in 4, 5, 6, 8, 11, 16, 24:
        done = invoke(command, status=None, **few_descriptors(limit))
        if done.returncode == 0:
            report_of(command, done)
        else:
            assert done.returncode == 1 and "open files" in done.stderr, (limit, done.stderr)
    report_of(command, invoke(command, **few_descriptors(64)))


def test_the_daemon_and_the_server_under_all_of_it(start, german_locale, confinement):
    wrapper = [*confinement[1], program("refuse_perf"), PRONY]
    options = {"env": german_locale, **few_descriptors(32)}
    daemon = start_daemon(lambda _, *argv, **more: start(*wrapper, *argv, **more), **options)
    server = start(*wrapper, "serve", "--listen", "0", stdout=subprocess.PIPE, text=True, **options)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    text = opener.open(server.stdout.readline().split()[-1]).read().decode()
    assert 'prony_up{sampler="daemon"} 1' in text
    assert all(float(line.split()[-1]) >= 0 for line in text.splitlines() if line[0] != "#")
    stop(server)
    stop(daemon)
