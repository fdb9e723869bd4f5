import os
import re
import resource
import shutil
import signal
import statistics
import struct
import subprocess
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from formula import TIME, integral
from recordings import WATTS, ZONE, column, parse, powered_machine, start_daemon, stop
from root_daemon import GROUP, RootDaemon
from simulator import Machine, intel
from support import (
    PRONY,
    ROOT,
    as_nobody,
    needs_root,
    program,
    prony,
    prony_json,
    stat_json,
    values,
    wait_for,
)

CAP_DAC_READ_SEARCH, CAP_SYS_ADMIN, CAP_PERFMON = 2, 21, 38


def board():
    return Path(os.environ["PRONY_BOARD"])


@pytest.fixture
def service(public, start):
    return RootDaemon(public, start)


def test_a_second_daemon_is_refused_and_a_crash_needs_no_clean_up(start):
    first = start_daemon(start, "--public")
    assert "already running" in prony("daemon", status=1).stderr
    assert (board() / "public.board").exists()
    first.kill()
    first.wait()
    second = start_daemon(start)
    assert not (board() / "public.board").exists()
    wait_for(lambda: values(prony_json("get", "system.online_s"))["system.online_s"] > 1)
    stop(second)
    assert not list(board().glob("*.board"))


def test_mistakes_are_named(tmp_path):
    assert "between 10us and 1h" in prony("daemon", "-i", "1us", status=2).stderr
    assert "nothing to publish: no.such" in prony("daemon", "no.such", status=1).stderr
    elsewhere = {**powered_machine(tmp_path / "m").sysroot(), "PRONY_BOARD": ""}
    assert "--board" in prony("daemon", env=elsewhere, status=1).stderr
    board().chmod(0o777)
    assert "others can write" in prony("daemon", status=1).stderr


def test_nobody_can_run_one_of_their_own(public, start):
    user = {"binary": public / "prony", "env": {"PRONY_BOARD": str(public / "b")}, **as_nobody()}
    daemon = start_daemon(start, **user)
    assert "for this user alone" in daemon.said
    assert len(parse(prony("log", "-n", 2, **user).stdout).rows) == 2
    stop(daemon)


def test_what_the_daemon_lacks_is_sampled_first_hand(start):
    start_daemon(start, "system.page_faults")
    assert "system.online_s" in prony_json("get", "system.online_s")


def test_sources_leave_descriptors_for_the_board(start):
    start_daemon(start, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (18, 18)))


def test_a_glob_with_no_meter_is_named(start):
    assert "no.such: no source" in start_daemon(start, "system.busy_s", "no.such").said


@pytest.mark.heavy
def test_get_waits_out_an_interval_that_is_longer_than_the_ring(start, tmp_path):
    start_daemon(start, env=powered_machine(tmp_path / "m").sysroot())
    meters = values(prony_json("get", "-i", "2.5s", "system.power_w", "system.energy_j"))
    assert meters["system.power_w"] == pytest.approx(WATTS, rel=0.05)
    assert meters["system.energy_j"] > 2 * WATTS


def test_a_cpu_that_comes_back_online_is_measured_again(start, tmp_path):
    machine = powered_machine(tmp_path / "m")
    machine.registers({0x10: TIME * 2.5e9, 0xE7: TIME * 2.5e9, 0xE8: TIME * 2.9e9})
    start_daemon(start, "-i", "20ms", env=machine.sysroot())

    def clocks():
        return set(prony_json("get", "-i", "50ms", "cpu*.clock_mhz", status=None))

    for online, expected in [(True, "01"), (False, "0"), (True, "01")]:
        machine.set_online(1, online)
        wait_for(lambda: clocks() == {f"cpu{id}.clock_mhz" for id in expected})


def published():
    """The daemon's meters: given no glob, get does not sample for itself while a daemon runs."""
    return prony_json("get")


def test_late_sensors_and_cpus_are_picked_up(start, tmp_path):
    machine = Machine(tmp_path / "m", intel(0xFE), cores=3)
    machine.set_online(2, False)
    daemon = start_daemon(start, "--public", env=machine.live())
    assert not published().keys() & {"system.energy_j", "package0.temp_c", "cpu2.online_s"}
    serve = start(PRONY, "serve", "--listen", 0, env=machine.live(), stdout=subprocess.PIPE)
    url = serve.stdout.readline().split()[-1].decode()

    machine.set_online(2, True)
    machine.shared_pmu("power").event("energy-pkg", "event=2", TIME * 5e7, scale=1e-6)
    controller = machine.shared_pmu("uncore_imc_0")
    controller.event("cas_count_read", "event=4", TIME * 1e6, scale=64 / 2**20, unit="MiB")
    chip = {"name": "coretemp", "temp1_label": "Package id 0", "temp1_input": 51000}
    machine.put({f"sys/class/hwmon/hwmon0/{name}": text for name, text in chip.items()})
    late = {"system.energy_j", "package0.temp_c", "cpu2.online_s", "system.mem_read_bytes"}
    wait_for(lambda: published().keys() >= late)
    wait_for(
        lambda: 'prony_cpu_info{cpu="2"' in build_opener(ProxyHandler({})).open(url).read().decode()
    )
    assert "a CPU or a sensor has appeared" in stop(daemon)


@pytest.mark.heavy
def test_a_device_of_no_use_interrupts_nothing(start, tmp_path):
    machine = Machine(tmp_path / "m")
    daemon = start_daemon(start, env=machine.sysroot())
    machine.file("sys/class/hwmon/hwmon7/name", "hidpp_battery_0")
    machine.set_online(1, False)
    wait_for(lambda: values(published()).get("cpu0.online_s", 0) > 2.5)
    assert stop(daemon) == ""


@needs_root
def test_a_board_that_is_removed_is_published_again(service):
    daemon = service.launch("--public")
    shutil.rmtree(service.board)
    wait_for((service.board / "public.board").exists)
    section = (service.board / "daemon.board").stat()
    assert (section.st_gid, section.st_mode & 0o777) == (GROUP, 0o640)
    wait_for(lambda: "system.energy_j" in prony_json("get", **service.user(GROUP)))
    assert "removed from the board" in stop(daemon)


@needs_root
def test_root_keeps_a_board_in_a_users_private_directory(start, tmp_path):
    (home := tmp_path / "home").mkdir(0o700)
    shutil.chown(home, "nobody")
    daemon = start_daemon(start, "--board", home / "board")
    shutil.rmtree(home / "board")
    wait_for((home / "board/daemon.board").exists)
    assert "now publishing" in stop(daemon)


def test_the_quota_is_the_readers_own(start, tmp_path):
    machine = Machine(tmp_path / "m")
    machine.put({"sys/fs/cgroup/cgroup.controllers": "cpu", "proc/self/cgroup": "0::/daemon"})
    for group, quota in ("daemon", 200000), ("reader", 50000):
        machine.file(f"sys/fs/cgroup/{group}/cpu.max", f"{quota} 100000")
        machine.file(f"sys/fs/cgroup/{group}/cpu.stat", "nr_periods 9\nnr_throttled 1")
    start_daemon(start, env=machine.sysroot())
    machine.file("proc/self/cgroup", "0::/reader")
    for globs in [], ["cgroup.*"], ["*"]:
        assert values(prony_json("get", *globs, env=machine.sysroot()))["cgroup.quota_cpus"] == 0.5


def capabilities(pid):
    """Of every thread."""
    texts = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status")]
    assert len(texts) > 1 and all("NoNewPrivs:\t1" in text for text in texts)
    masks = re.findall(r"Cap(?:Prm|Eff|Inh|Amb):\t(\w+)", "".join(texts))
    return {bit for mask in masks for bit in range(64) if int(mask, 16) >> bit & 1}


@needs_root
def test_it_keeps_only_the_capabilities_that_its_sources_need(start, service):
    assert capabilities(service.launch().pid) == set()
    assert capabilities(start_daemon(start).pid) in (set(), {CAP_PERFMON}, {CAP_SYS_ADMIN})


@needs_root
@pytest.mark.skipif(not shutil.which("setpriv"), reason="needs setpriv")
def test_as_the_units_account_it_can_reopen_roots_sensors(service, start):
    granted = "+dac_read_search,+sys_rawio,+sys_admin"
    become = ["setpriv", "--reuid=65534", f"--regid={GROUP}", "--clear-groups"]
    become += [f"--inh-caps={granted}", f"--ambient-caps={granted}"]
    if subprocess.run([*become, "true"]).returncode != 0:
        pytest.skip("needs capabilities to hand on")
    service.start = lambda *argv, **options: start(*become, *argv, **options)
    assert capabilities(service.launch().pid) == {CAP_DAC_READ_SEARCH}
    assert (service.board / "daemon.board").stat().st_mode & 0o777 == 0o640


@needs_root
def test_the_group_gets_energy(service):
    assert "for the group prony alone" in service.launch("-i", "50ms").said
    meters = stat_json("sleep", 0.5, **service.user(GROUP))["meters"]
    assert meters["system.energy_j"]["source"] == "daemon"
    got = values(meters)
    assert got["system.energy_j"] == pytest.approx(WATTS * got["cmd.wall_s"], rel=0.2)
    assert "cmd.energy_estimate_j" in got and "system.wall_energy_estimate_j" not in got

    power = prony_json("get", "system.power_w", **service.user(GROUP))["system.power_w"]
    assert power["source"] == "powercap" and power["value"] == pytest.approx(WATTS, rel=0.2)

    # Faster than the daemon, and so with a sampler of its own.
    done = prony("log", "-i", "20ms", "-n", 10, "system.power_w", **service.user(GROUP))
    watts = column(parse(done.stdout), "system.power_w")
    assert len(watts) == 9 and statistics.median(watts) == pytest.approx(WATTS, rel=0.1)


@needs_root
def test_a_run_shorter_than_a_frame_gets_no_energy(service):
    service.launch("-i", "1s")
    assert (
        "shorter than" in stat_json("true", **service.user(GROUP))["unavailable"]["system.energy_j"]
    )


@pytest.mark.heavy
@needs_root
def test_a_run_gets_the_energy_of_its_part_frames(service):
    """A straight line through the first and last frames would lose a good part of this burst."""
    begin = service.machine.now() + 1.3
    service.machine.file(f"{ZONE}/energy_uj", integral(1e3, (begin, 1e8), (begin + 0.5, 1e3)) + 1e6)
    (service.machine.root / ZONE / "energy_uj").chmod(0o400)
    service.launch("-i", "400ms")
    time.sleep(max(0, begin - 0.15 - service.machine.now()))
    script = f"touch {service.public}/began; sleep 0.7"
    got = values(stat_json("sh", "-c", script, **service.user(GROUP))["meters"])
    ago = time.time() - (service.public / "began").stat().st_mtime
    if service.machine.now() - ago > begin:
        pytest.skip("the machine was too busy to start the run in time")
    assert got["system.energy_j"] == pytest.approx(50, rel=0.02)


@needs_root
def test_a_run_that_outlives_the_daemon_is_flagged(service):
    daemon = service.launch("-i", "20ms")
    user = service.user(GROUP)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    script = "sleep 0.4; echo; sleep 0.4"
    stat = service.start(user.pop("binary"), "stat", "--json", "sh", "-c", script, **user, **pipes)
    stat.stdout.readline()
    daemon.kill()
    report = stat.communicate()[1]
    assert "could not be followed" in report or "daemon stopped" in report


@needs_root
def test_others_get_no_fast_energy_and_can_plant_nothing(service):
    service.launch()
    outsider = service.user()
    assert "group 'prony'" in stat_json("true", **outsider)["unavailable"]["system.energy_j"]
    assert "usermod" in prony("get", "-i", "1ms", "system.energy_j", **outsider, status=1).stderr
    assert "nothing to record" in prony("log", "*.energy_j", **outsider, status=1).stderr
    read = prony(service.board / "daemon.board", **{**outsider, "binary": "cat"}, status=1)
    assert "Permission denied" in read.stderr

    shutil.copy(program("publish_named"), service.public)
    for user in (outsider, service.user(GROUP)):
        planter = {**user, "binary": service.public / "publish_named"}
        assert "cannot write" in prony("x", "n", "level", "-", 1, **planter, status=1).stderr

    # Nor is a section believed that has come to be theirs.
    os.chown(service.board / "daemon.board", as_nobody()["user"], -1)
    assert "not trusted" in prony("get", "--board", service.board, status=1).stderr


@needs_root
def test_with_no_group_the_meters_are_roots_and_it_says_so(service):
    assert "groupadd" in service.launch(group=None).said
    assert (service.board / "daemon.board").stat().st_mode & 0o777 == 0o600


def frame_times(path):
    """Of each ring, by the layout in docs/board.md."""
    data = path.read_bytes()
    for ring in range(struct.unpack_from("I", data, 80)[0]):
        _, offset, _, meters = struct.unpack_from("qQII", data, 128 + 32 * ring)
        frames = range(1, struct.unpack_from("Q", data, offset)[0] + 1)
        starts = (offset + 64 + frame * 8 * (meters + 2) for frame in frames)
        yield [struct.unpack_from("q", data, start + 8)[0] for start in starts]


@pytest.mark.heavy
@needs_root
def test_everyone_gets_only_averages_over_a_second(service):
    service.launch("--public", "-i", "10ms")
    got = values(stat_json("sleep", 1.1, **service.user())["meters"])
    assert got["system.power_w"] == pytest.approx(WATTS, rel=0.1)
    assert values(prony_json("get", "*.power_w", **service.user()))["system.power_w"] > 0
    for times in frame_times(service.board / "public.board"):
        assert len(times) > 1 and all(b - a >= 1e9 for a, b in zip(times, times[1:]))


@pytest.mark.heavy
def test_a_stopped_daemon_is_not_believed(start, tmp_path):
    daemon = start_daemon(start, "-i", "10ms", env=powered_machine(tmp_path / "m").sysroot())

    def sources():
        return {meter["source"] for meter in prony_json("get", "-i", "10ms").values()}

    wait_for(lambda: "powercap" in sources())
    daemon.send_signal(signal.SIGSTOP)
    time.sleep(0.5)
    assert "daemon" not in sources()


@pytest.mark.heavy
@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
@pytest.mark.parametrize("name", ["prony.service", "prony-serve.service"])
def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path, name):
    text = (ROOT / f"packaging/{name}.in").read_text()
    unit = tmp_path / name
    unit.write_text(text.replace("@BINDIR@", str(PRONY.parent)))
    analyze = {"binary": "systemd-analyze"}
    assert name not in prony("verify", "--man=no", unit, **analyze).stderr
    prony("security", "--offline=true", "--threshold=25", unit, **analyze)
    sysusers = ROOT / "packaging/prony.sysusers"
    (tmp_path / "etc").mkdir()
    prony("--root", tmp_path, sysusers, binary="systemd-sysusers")
    assert (tmp_path / "etc/group").read_text().startswith("prony:")
