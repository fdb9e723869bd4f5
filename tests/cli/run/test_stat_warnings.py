"""Each run changes a copied machine's files, as the kernel would have."""

import pytest
from support import put, stat_json, values

GROUP = "sys/fs/cgroup/job"


def proc_stat(busy=0, idle=0, steal=0):
    return f"cpu  0\ncpu0 {busy} 0 0 {idle} 0 0 0 {steal} 0 0\nctxt 5\nintr 7 0"


@pytest.fixture
def changing(tmp_path):
    def measure(before, after, *options):
        put(tmp_path / "root", {"proc/stat": proc_stat(), **before})
        put(tmp_path / "after", {"proc/stat": proc_stat(idle=30), **after})
        script = "cp -r --remove-destination after/. root; sleep 0.22"
        return stat_json("--sysroot", "root", *options, "sh", "-c", script, cwd=tmp_path)

    return measure


def only_warning(report):
    assert len(report["warnings"]) == 1, report["warnings"]
    return report["warnings"][0]


def test_a_quiet_run_has_none(changing):
    assert changing({}, {})["warnings"] == []


def test_steal(changing):
    report = changing({}, {"proc/stat": proc_stat(busy=2, idle=20, steal=8)})
    assert "withheld 80%" in only_warning(report)


def test_other_processes(changing):
    report = changing({}, {"proc/stat": proc_stat(busy=1000)})
    assert "other processes kept 1.0 of the 1 CPUs busy" in only_warning(report)


def test_short_of_ram(changing):
    line = "some avg10=0.00 avg60=0.00 avg300=0.00 total={}"
    files = [{"proc/pressure/memory": line.format(us)} for us in (5, 200005)]
    assert "reclaim or swap" in only_warning(changing(*files))


def test_an_ancestors_quota_in_version_2(changing):
    counts = "nr_periods {}\nnr_throttled {}\nthrottled_usec {}"
    before = {
        "proc/self/cgroup": "0::/job/step",
        f"{GROUP}/cpu.max": "50000 100000",
        f"{GROUP}/cpu.stat": counts.format(100, 10, 1000),
        f"{GROUP}/step/cpu.max": "max 100000",
        f"{GROUP}/step/cpu.stat": counts.format(0, 0, 0),
    }
    report = changing(before, {f"{GROUP}/cpu.stat": counts.format(103, 12, 91000)})
    assert "for 90.0 ms, in 2 of 3 periods" in only_warning(report)
    assert values(report["meters"])["cgroup.quota_cpus"] == 0.5


def test_a_cgroups_usage_in_version_2(changing):
    times = "usage_usec {}\nuser_usec {}\nsystem_usec {}"
    memory = "anon {}\nfile_mapped 1000\npgfault {}"
    before = {
        f"{GROUP}/cpu.stat": times.format(9, 5, 4),
        f"{GROUP}/memory.stat": memory.format(7000, 3),
    }
    after = {
        f"{GROUP}/cpu.stat": times.format(300009, 200005, 100004),
        f"{GROUP}/memory.stat": memory.format(10, 53),
    }
    meters = values(changing(before, after, "--cgroup", "job")["meters"])
    names = ("cpu_s", "user_s", "system_s", "peak_rss_bytes", "page_faults")
    assert [meters[f"cmd.{name}"] for name in names] == pytest.approx([0.3, 0.2, 0.1, 8000, 50])
