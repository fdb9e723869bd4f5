import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from cgroups import Cgroups, NoCgroups
from formula import TIME
from root_daemon import RootDaemon
from sensor_machine import machine_with_sensors
from simulator import Machine
from support import PRONY, as_nobody, needs_root, program, prony, prony_json, run, wait_for

SHORT_PROCESSES = "for i in $(seq 150); do /bin/true; done"


@pytest.fixture
def cgroups(request):
    try:
        with Cgroups(getattr(request, "param", None)) as groups:
            yield groups
    except NoCgroups as lack:
        pytest.skip(str(lack))


@pytest.fixture
def measuring(start):
    """Starts ps, and gives a function that stops it and gives its report."""

    def sleeps_on(pid):
        before = Path(f"/proc/{pid}/status").read_text()
        time.sleep(0.2)
        return "(sleeping)" in before and before == Path(f"/proc/{pid}/status").read_text()

    def starter(*argv):
        process = start(PRONY, "ps", "--json", "--duration", "1h", *argv, stdout=subprocess.PIPE)
        wait_for(lambda: sleeps_on(process.pid))

        def finish():
            process.send_signal(signal.SIGINT)
            report = json.loads(process.communicate(timeout=60)[0])
            assert process.returncode == 0
            return checked(report)

        return finish

    return starter


def checked(report):
    parts = [group["energy_estimate_j"] for group in report["cgroups"]]
    parts += [report["idle_energy_j"], report["unattributed_energy_j"]]
    assert min(parts) >= 0 and sum(parts) == pytest.approx(report["total_energy_j"], rel=1e-6)
    report["by_path"] = {group["path"]: group for group in report["cgroups"]}
    report["by_pid"] = {process["pid"]: process for process in report["processes"]}
    return report


@pytest.mark.parametrize("cgroups", [None, "cpuacct"], indirect=True)
def test_cpu_time_is_the_kernels_while_cgroups_come_and_go(cgroups, measuring):
    cgroups.create("old.service")
    finish = measuring()
    run(*cgroups.command("old.service", program("workload"), "spin", 0.2))
    run(*cgroups.command("short.scope", "sh", "-c", SHORT_PROCESSES))
    run(*cgroups.command("gone", program("workload"), "spin", 0.1))
    gone_s = cgroups.cpu_s("gone")
    cgroups.remove("gone")
    groups = finish()["by_path"]

    for name in "old.service", "short.scope":
        group = groups[cgroups.path(name)]
        assert group["cpu_s"] == pytest.approx(cgroups.cpu_s(name), rel=0.01)
        assert (group["name"], group["kind"]) == (name, "unit") and group["energy_estimate_j"] > 0
    ours = [g["cpu_s"] for path, g in groups.items() if path.startswith(cgroups.path(""))]
    assert gone_s > 0 and sum(ours) == pytest.approx(cgroups.cpu_s(""), rel=0.02)


def test_a_throttled_service_and_its_process(cgroups, measuring, start):
    if not cgroups.set_quota("slow", 0.05):
        pytest.skip("needs the cpu controller")
    finish = measuring("--sort", "throttled")
    spinner = start(*cgroups.command("slow", "sh", "-c", "while :; do :; done"))
    wait_for(lambda: cgroups.cpu_s("slow") > 0.05)
    spinner.send_signal(signal.SIGSTOP)
    os.waitpid(spinner.pid, os.WUNTRACED)
    report = finish()

    group, process = report["by_path"][cgroups.path("slow")], report["by_pid"][spinner.pid]
    assert 0 < group["throttled_periods"] <= group["quota_periods"] and group["throttled_s"] > 0
    times = [group["throttled_s"] or 0 for group in report["cgroups"]]
    assert times == sorted(times, reverse=True)
    run_ns, wait_ns, _ = map(int, Path(f"/proc/{spinner.pid}/schedstat").read_text().split())
    assert process["cpu_s"] == pytest.approx(run_ns / 1e9, rel=0.01)
    assert process["cpu_wait_s"] == pytest.approx(wait_ns / 1e9, rel=0.01)
    assert (process["name"], process["cgroup"]) == ("sh", group["path"])
    assert process["memory_bytes"] > 0 and process["energy_estimate_j"] > 0


def test_a_process_that_ends_is_kept(measuring):
    finish = measuring()
    with subprocess.Popen([program("workload"), "spin", "100"]) as spinner:
        time.sleep(1.5)
        spinner.kill()
    process = finish()["by_pid"][spinner.pid]
    assert process["ended"] and process["cpu_s"] > 0 and process["memory_bytes"] is None


def test_names_are_only_text(cgroups, start):
    name = os.fsdecode(b"a\x1b[31m\xff.service")
    script = "open('/proc/self/comm', 'w').write('b\\x1b]0;x\\n) R')\nwhile True: pass"
    spinner = start(*cgroups.command(name, sys.executable, "-c", script))
    wait_for(lambda: "]" in Path(f"/proc/{spinner.pid}/comm").read_text())
    text = prony("ps", "--duration", "300ms", "-n", 9999).stdout
    assert re.search(rf" {spinner.pid}  b\?\]0;x\?\) R +a\?\[31m\?\.service$", text, re.MULTILINE)
    report = checked(prony_json("ps", "--duration", "100ms"))
    assert report["by_pid"][spinner.pid]["name"] == "b\x1b]0;x\n) R"
    assert cgroups.path("a\x1b[31m\ufffd.service") in report["by_path"]


@needs_root
@pytest.mark.parametrize("hidepid", [0, 1, 2])
def test_a_user_sees_only_what_proc_shows(public, hidepid):
    if run("unshare", "-mpf", "--mount-proc", "true", status=None).returncode:
        pytest.skip("needs namespaces")
    user = "setpriv --reuid {user} --regid {group} --clear-groups".format(**as_nobody())
    script = f"mount -t proc -o hidepid={hidepid} proc /proc; sleep 60 & {user} {public}/prony"
    done = run("unshare", "-mpf", "sh", "-ec", f"{script} ps --json --duration 100ms; exit")
    names = {process["name"] for process in checked(json.loads(done.stdout))["processes"]}
    assert "prony" in names and (names == {"prony"}) == (hidepid > 0)


@needs_root
def test_a_user_gets_energy_only_at_the_public_rate(public, start):
    daemon = RootDaemon(public, start)
    alone = prony_json("ps", "--duration", "100ms", **daemon.user())
    assert alone["energy_meter"] == "system.wall_energy_estimate_j"
    daemon.launch("--public", "-i", "10ms")
    report = checked(prony_json("ps", "--duration", "100ms", **daemon.user()))
    assert report["energy_meter"] == "system.energy_j"
    watts = prony_json("get", "system.power_w", **daemon.user())["system.power_w"]["value"]
    assert report["total_energy_j"] > 0.9 * watts  # a whole second's
    own = prony_json("ps", "--duration", "100ms", "--watts", "1:2", **daemon.user())
    assert own["energy_meter"] == "system.wall_energy_estimate_j"


@needs_root
def test_a_slow_daemon_is_not_waited_for(public, start):
    daemon = RootDaemon(public, start)
    daemon.launch("--public", "-i", "1500ms")
    report = checked(prony_json("ps", "--duration", "2s", **daemon.user()))
    assert report["energy_meter"] == "system.wall_energy_estimate_j"


def test_measured_energy_with_no_cgroups(tmp_path):
    machine = machine_with_sensors(tmp_path / "m", busy=0.5)
    report = checked(prony_json("ps", "--duration", "300ms", env=machine.sysroot()))
    assert report["energy_meter"] == "system.energy_j" and "total_energy_low_j" not in report
    assert report["total_energy_j"] == pytest.approx(80 * report["duration_s"], rel=0.5)
    assert 0 < report["idle_energy_j"] < report["total_energy_j"] and report["processes"] == []


def test_the_models_idle_power_is_apart(tmp_path):
    env = Machine(tmp_path / "m", busy=0.5).sysroot()
    report = checked(prony_json("ps", "--duration", "500ms", "--watts", "1:4", env=env))
    assert report["idle_energy_j"] == pytest.approx(report["total_energy_j"] / 2.5, rel=0.1)
    assert report["total_energy_low_j"] < report["total_energy_j"] < report["total_energy_high_j"]
    assert "cgroup v2" in report["warnings"][0]


def test_a_dead_sensor_gives_way_to_the_model(tmp_path):
    env = machine_with_sensors(tmp_path / "m", joules=TIME * 0).sysroot()
    report = checked(prony_json("ps", "--duration", "200ms", env=env))
    assert report["energy_meter"] == "system.wall_energy_estimate_j"


def test_the_count_and_bad_options():
    assert len(prony_json("ps", "--duration", "100ms", "-n", 1)["processes"]) == 1
    assert "is not one of cpu|energy" in prony("ps", "--sort", "size", status=2).stderr
    assert "at least 100ms" in prony("ps", "--duration", "1ms", status=2).stderr
