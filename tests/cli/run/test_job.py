"""prony stat --job and prony job, on simulated nodes that are all this machine."""

import json
import os
import re
import shutil
import time

import pytest
from corrupt_json import corrupted
from formula import TIME
from simulator import CPU, Machine, amd
from support import PRONY, ROOT, as_nobody, program, prony, prony_json, run, values, wait_for

GOLDEN = ROOT / "tests/golden/job-v1"
ZONE = "sys/class/powercap/intel-rapl:0"


@pytest.fixture(autouse=True)
def no_launcher(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OMPI_", "PMI", "SLURM")):
            monkeypatch.delenv(name)


def node(tmp_path, name, watts=100, celsius=60, mhz=3000):
    """The environment of a rank on a new node, whose energy counter wraps every 2,000 J."""
    machine = Machine(tmp_path / name, amd(0x19, 1))
    machine.put(
        {
            "proc/sys/kernel/hostname": name,
            "proc/sys/kernel/random/boot_id": f"boot-of-{name}",
            f"{ZONE}/name": "package-0",
            f"{ZONE}/max_energy_range_uj": 2_000_000_000,
            f"{ZONE}/energy_uj": (TIME * watts + 1960) * 1e6 % 2e9,
            "sys/class/hwmon/hwmon0/name": "k10temp",
            "sys/class/hwmon/hwmon0/temp1_input": celsius * 1000,
            **{f"{CPU}/cpu{id}/cpufreq/scaling_cur_freq": mhz * 1000 for id in (0, 1)},
        }
    )
    return machine.sysroot()


def open_mpi(rank, ranks):
    return {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": ranks, "PMIX_NAMESPACE": "77"}


def mpich(rank, ranks):
    return {"PMI_RANK": rank, "PMI_SIZE": ranks}


def slurm(rank, ranks):
    step = {"SLURM_JOB_ID": 812, "SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": ranks}
    return {**step, "SLURM_PROCID": rank, "SLURM_NTASKS": 999}


def slurm_pmix(rank, ranks):
    return {**slurm(rank, ranks), "PMIX_RANK": rank, "PMIX_NAMESPACE": "slurm.pmix.812.0"}


def slurm_pmi2(rank, ranks):
    return {**slurm(rank, ranks), **mpich(rank, ranks)}


def open_mpi_in_slurm(rank, ranks):
    return {**slurm(0, 1), "SLURMD_NODENAME": "head", **open_mpi(rank, ranks)}


def mpich_in_slurm(rank, ranks):
    return {**slurm(0, 1), "SLURMD_NODENAME": "head", **mpich(rank, ranks)}


def texts(*settings):
    return {name: str(value) for part in settings for name, value in part.items()}


def rank_of(directory, *settings, command=("true",), **options):
    return prony("stat", "--job", directory, "--", *command, env=texts(*settings), **options)


def assert_counted_once(report, watts, least_s, most_s):
    """`watts` is each node's true power."""
    nodes = {entry["name"]: values(entry["meters"]) for entry in report["nodes"]}
    assert nodes.keys() == watts.keys()
    for name, meters in nodes.items():
        assert meters["system.power_w"] == pytest.approx(watts[name], rel=0.1)
        assert 0.95 * least_s <= meters["system.energy_j"] / watts[name] <= most_s
    total = report["meters"]["system.energy_j"]
    assert total["value"] == pytest.approx(sum(one["system.energy_j"] for one in nodes.values()))
    assert total["quality"] == "measured" and "note" not in total


def test_each_node_counts_once_and_the_odd_ones_are_named(tmp_path, start):
    nodes = node(tmp_path, "n1"), node(tmp_path, "n2", 200, mhz=2000), node(tmp_path, "n10", 50, 85)
    began = time.monotonic()
    argv = PRONY, "stat", "--job", tmp_path / "new/job", "--", "sleep", 1
    places = enumerate([0, 1, 0, 2, 0, 0])
    ranks = [start(*argv, env=texts(nodes[at], slurm(rank, 6))) for rank, at in places]
    assert [rank.wait(60) for rank in ranks] == [0] * 6
    elapsed = time.monotonic() - began

    report = prony_json("job", tmp_path / "new/job")
    assert_counted_once(report, {"n1": 100, "n2": 200, "n10": 50}, 1, elapsed)
    assert [entry["ranks"] for entry in report["nodes"]] == [[0, 2, 4, 5], [1], [3]]
    assert (report["job"], report["command"], report["missing_ranks"]) == ("812.0", "sleep 1", [])
    assert report["hot_nodes"] == ["n10"] and "n2" in report["slow_nodes"]
    assert report["nodes"][1]["findings"]["slow"].startswith("it ran at 2,000 MHz")


@pytest.mark.parametrize(
    "launcher", [open_mpi, mpich, slurm, slurm_pmix, slurm_pmi2, open_mpi_in_slurm, mpich_in_slurm]
)
def test_each_launcher_gives_the_rank_and_the_size(tmp_path, launcher):
    for rank in 0, 2:
        rank_of(tmp_path / "j", launcher(rank, 4))
    report = prony_json("job", tmp_path / "j")
    assert (report["ranks"], report["missing_ranks"]) == (4, [1, 3])
    assert [(n["name"], n["ranks"]) for n in report["nodes"]] == [(os.uname().nodename, [0, 2])]


@pytest.mark.parametrize("launcher", [slurm, slurm_pmix, slurm_pmi2])
def test_slurm_names_the_nodes_that_never_reported(tmp_path, launcher):
    place = {"SLURMD_NODENAME": "n09", "SLURM_STEP_NODELIST": "n[09-11]"}
    rank_of(tmp_path / "j", launcher(0, 3), place)
    report = prony_json("job", tmp_path / "j")
    assert report["missing_nodes"] == ["n10", "n11"]
    assert report["meters"]["cmd.cpu_s"]["note"] == "only 1 of 3 nodes"
    assert "missing: n11: no rank reported from this node" in prony("job", tmp_path / "j").stdout


def test_a_killed_rank_leaves_its_node_missing(tmp_path, start):
    rank_of(tmp_path / "j", node(tmp_path, "n1"), mpich(0, 2))
    env = texts(node(tmp_path, "n2"), mpich(1, 2))
    waiter = f"touch {tmp_path}/up; while kill -0 $PPID; do sleep 0.05; done 2>&-"
    doomed = start(PRONY, "stat", "--job", tmp_path / "j", "--", "sh", "-c", waiter, env=env)
    wait_for((tmp_path / "up").exists)
    doomed.kill()
    doomed.wait()
    report = prony("job", tmp_path / "j").stdout
    assert "missing: n2: rank 1 started but never reported" in report
    assert "only 1 of 2 nodes" in report and "leave out 1 of 2 ranks" in report


def test_a_rank_keeps_its_output_and_status_and_needs_no_launcher_or_privilege(public):
    options = {"binary": public / "prony", **as_nobody()}
    board = {"PRONY_BOARD": public / "board"}
    done = rank_of(
        public / "j", board, command=("sh", "-c", "echo hi; exit 3"), status=3, **options
    )
    assert (done.stdout, done.stderr) == ("hi\n", "")
    report = prony_json("job", public / "j", **options)
    assert (report["ranks"], report["failed_ranks"]) == (1, [0])


def test_measured_and_modelled_energy_are_never_added(tmp_path):
    rank_of(tmp_path / "j", node(tmp_path, "n1"), mpich(0, 2), command=("sleep", 0.1))
    bare = Machine(tmp_path / "bare", amd(0x19, 1, flags="hypervisor"))
    rank_of(tmp_path / "j", bare.sysroot(), mpich(1, 2), command=("sleep", 0.1))
    report = prony_json("job", tmp_path / "j")
    assert report["nodes"][0]["name"] == str(bare.root)
    modelled = report["meters"]["system.wall_energy_estimate_j"]
    assert modelled["low"] < modelled["value"] < modelled["high"]
    assert modelled["note"] == report["meters"]["system.energy_j"]["note"] == "only 1 of 2 nodes"


def test_a_second_job_is_refused_before_it_runs(tmp_path):
    rank_of(tmp_path / "j", mpich(0, 1))
    before = (tmp_path / "j/rank-0.json").read_bytes()
    for launch in mpich(0, 1), mpich(1, 2):
        done = rank_of(tmp_path / "j", launch, command=("echo", "ran"), status=1)
        assert "a directory of its own" in done.stderr and not done.stdout
    assert [path.read_bytes() for path in (tmp_path / "j").iterdir()] == [before]


def test_wrong_use_is_named(tmp_path):
    assert "PMI_RANK is '4'" in rank_of(tmp_path / "j", mpich(4, 4), status=1).stderr
    assert "/dev/null/j" in rank_of("/dev/null/j", status=1).stderr
    for argv in ["-r", 2], ["--json"], ["--pid", 1]:
        assert "--job" in prony("stat", "--job", tmp_path / "j", *argv, "true", status=2).stderr
    assert "holds no job" in prony("job", tmp_path, status=1).stderr
    assert "No such file" in prony("job", tmp_path / "j", status=1).stderr
    prony("job", status=2)


@pytest.fixture
def golden(tmp_path):
    return shutil.copytree(GOLDEN, tmp_path / "golden")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_the_golden_job(golden, encoding, newline):
    for path in golden.iterdir():
        path.write_text(path.read_text(), encoding=encoding, newline=newline)
    (golden / "rank-0.json.bak").write_text("other files are left alone")
    report = prony_json("job", golden)
    # n1 draws 100 W, for ranks from 1000 to 1010 s and from 1002 to 1012 s; n2 300 W for 20 s.
    assert [values(n["meters"]).get("system.energy_j") for n in report["nodes"]] == [
        1200,
        6000,
        None,
    ]
    assert values(report["meters"]) == {
        "cmd.wall_s": 20,
        "cmd.cpu_s": 38,
        "system.clock_mhz": 3000,
        "system.temp_c": 61,
        "system.energy_j": 7200,
        "system.power_w": 400,
    }
    found = [report[f"{trouble}_nodes"] for trouble in ("slow", "hot", "missing")]
    assert found == [["n2"], ["n2"], ["n3", "n4"]]
    assert (report["missing_ranks"], report["failed_ranks"]) == ([3, 4], [2])


def test_todays_file_has_all_that_the_golden_one_has(tmp_path):
    rank_of(tmp_path / "j", node(tmp_path, "n1"), command=("sleep", 0.05))
    old, new = (json.loads((at / "rank-0.json").read_text()) for at in (GOLDEN, tmp_path / "j"))
    assert old.keys() <= new.keys() and new["version"] == 1
    assert all(old[part].keys() <= new[part].keys() for part in ("meters", "trail"))


def test_one_machine_under_two_names_is_told(golden):
    edit(golden / "rank-2.json", "boot-of-n2", "boot-of-n1")
    assert "n1 and n2 are one machine" in prony_json("job", golden)["warnings"][0]


@pytest.mark.parametrize(
    "old, new, complaint",
    [
        ('"meters"', "\0\0", "not valid JSON"),
        ('"rank": 1', '"rank": 2', "unlike the file's name"),
        ('"version": 1', '"version": 2', '"version" is 2'),
        ("[0, 500, 1000]", "[0, 500, 400]", '"trail.energy_j[2]" must be a number, and not fall'),
    ],
)
def test_a_damaged_file_costs_only_its_rank(golden, old, new, complaint):
    edit(golden / "rank-1.json", old, new)
    report = prony_json("job", golden)
    assert (report["damaged_ranks"], report["missing_ranks"]) == ([1], [1, 3, 4])
    assert complaint in report["warnings"][0] and "rank-1.json" in report["warnings"][0]
    assert report["meters"]["system.energy_j"]["value"] == 7000
    assert "missing: rank 1: damaged" in prony("job", golden).stdout
    for number in 0, 2, 3:
        (golden / f"rank-{number}.json").unlink()
    assert complaint in prony("job", golden, status=1).stderr


def test_two_jobs_in_one_directory_are_refused(golden):
    edit(golden / "rank-1.json", '"job": "812.0"', '"job": "813.0"')
    stderr = prony("job", golden, status=1).stderr
    assert "two jobs are mixed" in stderr and "rank-1.json" in stderr


def test_each_rank_has_a_row():
    rows = prony_json("job", GOLDEN)["per_rank"]
    assert [(row["rank"], row["node"]) for row in rows] == list(enumerate(["n1", "n1", "n2", "n3"]))
    assert [values(row["meters"]).get("cmd.wall_s") for row in rows] == [10, 10, 20, None]
    assert re.search(r"\n +2  n2 +20.0 s .* exit status", prony("job", GOLDEN).stdout)


def region(name, depth, wall_s, joules, thread_times=()):
    def reading(value):
        return {"value": value, "unit": "", "source": "clock", "quality": "measured"}

    meters = {"time_s": sum(thread_times) or wall_s, "wall_s": wall_s, "energy_j": joules}
    threads = [
        {"thread": number, "openmp": True, "calls": 1, "time_s": seconds, "cpu_s": seconds}
        for number, seconds in enumerate(thread_times)
    ]
    row = {"name": name, "depth": depth, "calls": 1, "brief": False, "shared": False}
    return {**row, "threads": threads, "meters": {key: reading(meters[key]) for key in meters}}


def add_regions(path, *rows):
    path.write_text(json.dumps({**json.loads(path.read_text()), "regions": rows}))


def test_regions_across_ranks_name_the_slow_rank_and_thread(golden):
    for number, (seconds, threads) in enumerate([(4, (4, 4)), (4, (1, 4)), (7, (7, 7))]):
        step, wait = region("step", 1, seconds, 0, threads), region("wait", 1, 9 - seconds, 0)
        whole = region("all", 0, 9, 2700 if number == 2 else 900)
        add_regions(golden / f"rank-{number}.json", whole, step, wait)
    report = prony_json("job", golden)
    whole, step, _ = ({**row, **values(row["meters"])} for row in report["regions"])
    assert (step["path"], step["ranks"], step["calls"], step["slowest_rank"]) == (
        "all/step",
        3,
        3,
        2,
    )
    spread = [step[f"rank_{name}"] for name in ("min_s", "mean_s", "max_s", "imbalance_pct")]
    assert spread == pytest.approx([4, 5, 7, 40])
    # The two ranks of n1 each saw 1,000 J of its 1,200 J.
    assert (whole["energy_j"], whole["power_w"]) == pytest.approx((3780, 3780 / 9))
    assert report["slow_ranks"] == [{"rank": 2, "region": "all/step", "time_s": 7, "typical_s": 4}]
    assert [(slow["rank"], slow["thread"]) for slow in report["slow_threads"]] == [(1, 1)]
    text = prony("job", golden).stdout
    assert "slow: rank 2: 7.00 s in all/step, against a typical 4.00 s" in text
    assert "slow: OpenMP thread 1 of rank 1: 4.00 s in all/step" in text


def test_ranks_that_wait_for_the_slow_one_are_not_called_slow(golden):
    for number, (work_s, wait_s) in enumerate([(4, 2), (3, 8), (8, 0)]):
        rows = region("work", 0, work_s, 0), region("wait", 0, wait_s, 0)
        add_regions(golden / f"rank-{number}.json", *rows)
    assert [slow["rank"] for slow in prony_json("job", golden)["slow_ranks"]] == [2]


def slow_ranks_of(directory, times, ranks_per_node, cpu_times={}):
    """`times` has each region's wall time in each rank."""
    model = json.loads((GOLDEN / "rank-0.json").read_text())
    for rank, own in enumerate(columns := list(zip(*times.values()))):
        name = f"n{rank // ranks_per_node}"
        place = {"rank": rank, "ranks": len(columns), "node": name, "boot_id": name}
        rows = [region(path, 0, seconds, 0) for path, seconds in zip(times, own)]
        for row in rows:
            cpu_s = cpu_times.get(row["name"], times[row["name"]])[rank]
            row["meters"]["cpu_s"] = {**row["meters"]["wall_s"], "value": cpu_s}
        text = json.dumps({**model, **place, "regions": rows})
        (directory / f"rank-{rank}.json").write_text(text)
    return sorted(slow["rank"] for slow in prony_json("job", directory)["slow_ranks"])


def test_uneven_waits_name_no_rank(tmp_path):
    """From LULESH, whose slow ranks delay their neighbours before the others wait for them all."""
    times = {
        "timestep": [1.49, 3.94, 1.00, 1.30, 3.95, 1.31, 1.43, 4.32],
        "exchange": [3.59, 0.84, 1.50, 3.72, 0.93, 0.92, 3.57, 0.80],
        "kinematics": [0.01, 0.01, 3.00, 0.01, 0.01, 0.01, 0.01, 0.01],
        "material": [3.58, 3.76, 3.43, 3.71, 3.59, 6.49, 3.63, 3.44],
    }
    assert slow_ranks_of(tmp_path, times, 8) == [2, 5]
    waits = [1.15, 0.57, 0.48, 0.70, 0.60, 0.82, 0.71, 0.92]
    assert slow_ranks_of(tmp_path, {"timestep": waits}, 8) == []


def test_extra_work_is_named_on_a_crowded_machine(tmp_path):
    """From LULESH. Rank 7 happened to be quick in the region that had rank 0's extra work."""
    times = {
        "kinematics": [0.01] * 7 + [1.88],
        "material": [2.99, 2.22, 1.44, 1.92, 2.20, 1.92, 1.93, 1.32],
    }
    cpu_times = {"material": [0.359, 0.179, 0.193, 0.173, 0.180, 0.177, 0.175, 0.163]}
    assert slow_ranks_of(tmp_path, times, 8, cpu_times) == [0, 7]


def test_all_the_ranks_of_a_slow_node_are_named(tmp_path):
    times = {"work": [4] * 6 + [6] * 3, "wait": [2.1] * 6 + [0.1] * 3}
    assert slow_ranks_of(tmp_path, times, 3) == [6, 7, 8]


def test_the_user_can_name_the_waits(tmp_path):
    assert slow_ranks_of(tmp_path, {"work": [2, 5], "reduce": [3.1, 0.1]}, 2) == [0, 1]
    report = prony_json("job", "--wait", "red*", "--wait", "halo", tmp_path)
    assert [(slow["rank"], slow["region"]) for slow in report["slow_ranks"]] == [(1, "work")]
    assert report["warnings"] == ["--wait: no region's name matches 'halo'"]


def test_damaged_regions_cost_only_those_regions(golden):
    add_regions(golden / "rank-0.json", region("a", 0, 1, 1))
    add_regions(golden / "rank-1.json", region("a", 5, 1, 1))
    report = prony_json("job", golden)
    assert [row["ranks"] for row in report["regions"]] == [1] and not report["damaged_ranks"]
    assert 'rank-1.json: "regions[0]" is not a valid region' in report["warnings"][0]


def test_real_ranks_report_their_regions(tmp_path):
    for rank, milliseconds in enumerate([10, 60]):
        script = f"+all thread {{ +part burn {milliseconds} -part }} +part -part join -all"
        rank_of(tmp_path / "j", mpich(rank, 2), command=(program("regions"), *script.split()))
    _, part = prony_json("job", tmp_path / "j")["regions"]
    assert (part["path"], part["calls"], part["most_uneven_team"]["thread"]) == ("all/part", 4, 1)
    assert part["meters"]["cpu_s"]["value"] == pytest.approx(0.07, rel=0.2)


def test_a_file_that_a_crash_left_empty_is_a_missing_rank(golden):
    (golden / "rank-1.json").write_text("")
    assert prony_json("job", golden)["missing_ranks"] == [1, 3, 4]


def test_mangled_files_never_crash_it(golden):
    for number, data in enumerate(corrupted(GOLDEN / "rank-0.json", 150)):
        (golden / "rank-0.json").write_bytes(data)
        done = prony("job", *["--json"] * (number % 2), golden, status=None)
        assert done.returncode in (0, 1) and "\033" not in done.stdout + done.stderr


@pytest.mark.heavy
@pytest.mark.skipif(not shutil.which("mpirun.openmpi"), reason="needs Open MPI")
def test_real_open_mpi(tmp_path):
    nodes = {
        "n1": (4, node(tmp_path, "n1", 100), 1.5),
        "n2": (2, node(tmp_path, "n2", 150, celsius=90), 1.5),
        "n3": (1, node(tmp_path, "n3", 200), 4),
    }
    argv = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--host", "localhost"]
    argv += ["--mca", "oob_tcp_if_include", "lo", "--mca", "plm", "isolated"]
    for ranks, env, seconds in nodes.values():
        argv += ["-n", ranks, "env", *(f"{name}={value}" for name, value in env.items())]
        argv += [PRONY, "stat", "--job", tmp_path / "j", "--", "sleep", seconds, ":"]
    began = time.monotonic()
    run("mpirun.openmpi", *argv[:-1], env={"TMPDIR": str(tmp_path)})
    elapsed = time.monotonic() - began

    report = prony_json("job", tmp_path / "j")
    assert_counted_once(report, {"n1": 100, "n2": 150, "n3": 200}, 1.5, elapsed)
    assert [entry["ranks"] for entry in report["nodes"]] == [[0, 1, 2, 3], [4, 5], [6]]
    assert report["job"] and (report["ranks"], report["missing_ranks"]) == (7, [])
    assert "n3" in report["slow_nodes"] and report["hot_nodes"] == ["n2"]
