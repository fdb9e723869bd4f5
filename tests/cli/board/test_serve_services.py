import http.client
import os
import re
import shutil
import subprocess
from contextlib import closing

import debian
import pytest
from recordings import start_daemon
from sensor_machine import machine_with_sensors
from support import PRONY, put, run, wait_for

CPU = "prony_service_cpu_seconds_total"
ENERGY = "prony_service_energy_estimate_joules_total"
PARTS = "prony_attribution_energy_estimate_joules_total"
COUNTS = "prony_attribution_cgroups"
ID = "0123456789abcdef" * 4
AWKWARD = [
    b'a"} 1',
    b"a\\",
    b"a\\xff",
    b"a\xff",
    b"a\xfe",
    b"a\x01",
    "a\ufffdff".encode(),
    "é".encode(),
]


class Exporter:
    """serve on a simulated machine with cgroup v2. Each scrape is checked against the last."""

    def __init__(self, start, directory):
        self.start, self.counters = start, {}
        self.machine = machine_with_sensors(directory, busy=1)
        self.tree = self.machine.root / "sys/fs/cgroup"
        self.use({"": 0})

    def use(self, seconds, rest=""):
        files = {
            f"./{path}/cpu.stat": f"usage_usec {s * 1e6:.0f}{rest}" for path, s in seconds.items()
        }
        put(self.tree, files)

    def serve(self, *argv):
        options = {"env": self.machine.sysroot(), "stdout": subprocess.PIPE, "text": True}
        self.process = self.start(PRONY, "serve", "--listen", "0", *argv, **options)
        self.port = int(re.search(r":(\d+)/metrics", self.process.stdout.readline())[1])

    def get(self, **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request("GET", "/metrics", headers=headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def scrape(self):
        """{family: {the first label's value: number}}"""
        families = {}
        for line in self.get()[1].splitlines():
            if not line.startswith("#"):
                family, key, value = re.fullmatch(
                    r'(\w+)\{\w+="((?:[^"\\]|\\.)*)".* (\S+)', line
                ).groups()
                assert key not in families.setdefault(family, {})
                families[family][key] = float(value)
                if family.endswith("_total"):
                    assert float(value) >= self.counters.get((family, key), 0)
                    self.counters[family, key] = float(value)
        return families

    def shows(self, family, key, test=lambda value: True):
        def look():
            families = self.scrape()
            return key in families.get(family, {}) and test(families[family][key]) and families

        return wait_for(look)


@pytest.fixture
def exporter(start, tmp_path):
    exporter = Exporter(start, tmp_path / "m")
    yield exporter
    exporter.process.terminate()
    assert exporter.process.wait(30) == 0


def test_counters_add_up_and_outlive_their_cgroups(exporter):
    exporter.use({"a.service": 70, "b.service": 80})
    exporter.serve()
    first = exporter.shows(PARTS, "idle")
    exporter.use({"a.service": 70.3}, "\nnr_periods 9\nnr_throttled 4\nthrottled_usec 5")
    exporter.use({"b.service": 80.1})
    families = exporter.shows(CPU, "/b.service", lambda seconds: seconds > 0)
    assert families[CPU] == pytest.approx({"/": 0, "/a.service": 0.3, "/b.service": 0.1})
    assert list(families["prony_service_throttled_periods_total"]) == ["/a.service"]
    assert families[ENERGY]["/a.service"] > families[ENERGY]["/b.service"] > 0

    shutil.rmtree(exporter.tree / "a.service")
    assert exporter.shows(COUNTS, "ended", lambda count: count == 1)[CPU]["/a.service"] > 0
    exporter.use({"a.service": 0.2})
    last = exporter.shows(CPU, "/a.service", lambda seconds: seconds == pytest.approx(0.5))

    def joules(families):
        assert sum(families[ENERGY].values()) == pytest.approx(families[PARTS]["services"])
        meter = families["prony_system_energy_joules_total"]["powercap"]
        return meter - sum(families[PARTS].values())

    assert joules(last) == pytest.approx(joules(first), abs=1e-3)
    assert last["prony_attribution_info"] == {"system.energy_j": 1}
    assert "perf event" not in exporter.get()[1]  # the help of a meter that has none of its own


@pytest.mark.heavy
def test_counters_go_on_while_the_daemon_restarts(exporter, start):
    daemon = start_daemon(start, env=exporter.machine.sysroot())
    exporter.serve()
    joules = exporter.shows(PARTS, "idle")[PARTS]["idle"]
    daemon.kill()
    assert not {PARTS, ENERGY} & set(exporter.shows("prony_up", "daemon", lambda up: up == 0))
    exporter.use({"": 0.25})
    exporter.shows(CPU, "/", lambda seconds: seconds == 0.25)
    start_daemon(start, env=exporter.machine.sysroot())
    exporter.shows(PARTS, "idle", lambda more: more > joules)


def test_the_series_are_bounded(exporter):
    exporter.use({f"g{i}": 0 for i in range(50)})
    exporter.serve("--max-cgroups", 10, "service.*")
    families = exporter.shows(CPU, "/")
    assert len(families[CPU]) == 10 and families[COUNTS]["unlisted"] == 41
    assert "prony_cpu_busy_ratio" not in families


def test_globs_leave_services_out(exporter):
    exporter.serve("system.*")
    assert "prony_service" not in exporter.get()[1]


def test_names_stay_text_and_distinct(exporter):
    exporter.use({os.fsdecode(name): 0 for name in AWKWARD} | {f"docker/{ID}": 0, "docker": 0})
    exporter.serve()
    paths = exporter.shows(CPU, "/")[CPU]
    assert len(paths) == len(AWKWARD) + 3 and {r"/a\"} 1", "/é", "/a\ufffdff"} < set(paths)
    labels = f'cgroup="/docker/{ID}",name="docker {ID[:12]}",kind="container",container_id="{ID}"'
    assert f"prony_service_info{{{labels}}} 1\n" in exporter.get()[1]


def test_its_own_quota_is_labelled(exporter):
    exporter.use({"limited": 1, "limited/exporter": 1}, "\nnr_periods 5\nnr_throttled 1")
    put(exporter.tree, {"limited/cpu.max": "50000 100000", "cgroup.controllers": "cpu"})
    exporter.machine.file("proc/self/cgroup", "0::/limited/exporter")
    exporter.serve()
    exporter.shows("prony_cgroup_quota_cpus", "/limited", lambda cpus: cpus == 0.5)


def test_a_large_cookie(exporter):
    exporter.serve("app.*")
    assert exporter.get(Cookie="a=" + "x" * 15000)[0] == 200
    assert exporter.get(Cookie="a=" + "x" * 17000)[0] == 431


@pytest.mark.heavy
def test_promtool_accepts_the_names(exporter):
    exporter.use({os.fsdecode(name): 0 for name in AWKWARD}, "\nnr_periods 9\nnr_throttled 4")
    exporter.serve()
    exporter.shows(PARTS, "idle")
    try:
        promtool = debian.unpacked("prometheus") / "usr/bin/promtool"
    except debian.NotAvailable as lack:
        pytest.skip(str(lack))
    done = run(promtool, "check", "metrics", input=exporter.get()[1])
    assert done.stdout + done.stderr == ""
