"""prony throttle, on a simulated machine that is busy, with the programs of tests/openmp."""

import functools
import glob
import json
import os
import shutil
import subprocess
import sys

import pytest
from formula import CPUS, TIME
from simulated_sensors import zone
from simulator import Machine
from support import BUILD, PRONY, ROOT, SANITIZERS, as_nobody, needs_root, prony, run
from support import values, wait_for

SOURCES = ROOT / "tests/openmp"
LIBRARY = BUILD / "libprony-throttle.so"
TEAMS = {"OMP_NUM_THREADS": "4", "OMP_WAIT_POLICY": "passive"}
SHARED = ("-shared", "-fPIC")
ADDED = "cmd.added_time_estimate_s"

heavy = pytest.mark.heavy
either_compiler = pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=heavy)])
needs_names = pytest.mark.skipif(
    b"libdw.so" not in PRONY.read_bytes(), reason="needs a prony built with libdw"
)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    @functools.cache
    def build(compiler="gcc", source="scenes.c", *flags):
        if not shutil.which(compiler):
            pytest.skip(f"needs {compiler}")
        output = tmp_path_factory.mktemp("openmp") / source.split(".")[0]
        run(compiler, "-fopenmp", "-O1", "-g", "-pthread", SOURCES / source, *flags, "-o", output)
        return output

    return build


@pytest.fixture
def machine(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OMP_", "GOMP_", "KMP_")):
            monkeypatch.delenv(name)
    return Machine(tmp_path / "machine", cores=4)


@pytest.fixture
def governed(machine):
    def report(*argv, env=None, **options):
        settings = {**machine.sysroot(), **(env or {})}
        done = prony("throttle", "--json", *argv, env=settings, **options)
        return {**json.loads(done.stderr), "stdout": done.stdout}

    return report


@pytest.fixture
def throttled(governed):
    """With dynamic teams, whose decisions do not depend on the number of real CPUs."""

    def report(*argv, env=None, **options):
        return governed("--dynamic", *argv, env={**TEAMS, **(env or {})}, **options)

    return report


@pytest.fixture
def packed(governed):
    """With the default settings, on two CPUs."""
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")

    def report(*flags, run, threads=4, env=None):
        command = ["taskset", "-c", ",".join(map(str, cpus)), *run]
        return governed(*flags, *command, env={"OMP_NUM_THREADS": str(threads), **(env or {})})

    return report


def decisions(report):
    return sorted(region["decision"] for region in report["regions"])


def symbols(path, kind):
    lines = run("nm", "-D", kind, path).stdout.splitlines()
    return {line.split()[-1].split("@")[0] for line in lines}


def lines_of(source, text):
    lines = (SOURCES / source).read_text().splitlines()
    return [number for number, line in enumerate(lines, 1) if text in line]


@either_compiler
@pytest.mark.parametrize("threads", [2, 4, 16])
@pytest.mark.parametrize("levels", ["1", "2"])
def test_hazards_under_random_throttling(packed, built, compiler, threads, levels):
    program, env = built(compiler, "hazards.c"), {"OMP_MAX_ACTIVE_LEVELS": levels}
    report = packed("--random", threads, run=[program], threads=threads, env=env)
    assert {(r["method"], r["threads"]) for r in report["regions"]} == {("packing", threads)}
    assert "throttled" in decisions(report)


@either_compiler
@pytest.mark.parametrize("threads", [2, 4, 16])
def test_openblas_under_random_throttling(packed, built, compiler, threads):
    libraries = glob.glob("/usr/lib/*/openblas-openmp/libopenblas.so.0")
    if not libraries:
        pytest.skip("needs Debian's libopenblas0-openmp")
    folder = os.path.dirname(libraries[0])
    program = built(compiler, "hazards.c", "-DWITH_BLAS", libraries[0], f"-Wl,-rpath,{folder}")
    report = packed("--random", threads, "--thread-locals", run=[program], threads=threads)
    assert "throttled" in [r["decision"] for r in report["regions"] if "openblas" in r["object"]]


@either_compiler
@pytest.mark.parametrize("scenario", ["clause", "barriers", "chunks", "tasks", "short", "stall"])
def test_a_team_that_does_not_scale_is_packed(packed, built, compiler, scenario):
    region = packed(run=[built(compiler, "packing.c"), scenario])["regions"][0]
    assert (region["decision"], region["method"], region["max_cpus"]) == ("throttled", "packing", 2)
    assert region["threads"] == region["max_threads"] == (3 if scenario == "clause" else 4)
    assert (region["calls"] == 1) == (scenario in ("barriers", "chunks", "tasks", "stall"))


def test_a_team_that_scales_keeps_its_cpus(packed, built):
    (region,) = packed(run=[built("gcc", "packing.c"), "scales"])["regions"]
    assert (region["decision"], region["cpus"]) == ("kept", 2)


@pytest.fixture
def counted(packed, machine, built):
    """Runs a scenario on a simulated PMU, with each thread's rates of events."""

    def region(scenario, instructions, branches, compiler="gcc", **pmu):
        counts = {"instructions": TIME * instructions, "branches": TIME * branches}
        machine.core_pmu(**pmu).generic(counts)
        command = [built(compiler, "packing.c"), scenario]
        (only,) = packed(run=command, threads=2, env=machine.live())["regions"]
        return only

    return region


@either_compiler
def test_a_region_without_steps_is_packed_by_its_instructions(counted, compiler):
    region = counted("unmarked", 3e9 / CPUS, 3e8 / CPUS, compiler)
    assert (region["decision"], region["cpus"], region["calls"]) == ("throttled", 1, 1)
    assert region["progress"] == "instructions"


@pytest.mark.parametrize("spin_loops", [0, 2e9])
def test_a_region_without_steps_that_scales_is_kept_even_if_it_spins(counted, spin_loops):
    spins = spin_loops * (2 - CPUS)  # only while packed, with three instructions in the loop
    region = counted("unmarked_trial", 1e9 * CPUS + 3 * spins, 1e8 * CPUS + spins)
    assert region["decision"] != "throttled" and region["cpus"] == 2
    assert region["progress"] == "instructions"


@pytest.mark.parametrize("branches, pmu", [(1e9, {}), (3e8, {"task_share": 0.5})])
def test_spinning_and_partial_counts_are_no_progress(counted, branches, pmu):
    assert counted("silent", 3e9, branches, **pmu)["reason"] == "no_progress"


def test_steps_replace_instructions_when_they_return(counted):
    assert counted("unmarked_then_barriers", 3e9, 3e8)["progress"] == "steps"


def test_a_host_has_one_monitor_at_a_time(packed, machine, built):
    machine.core_pmu().generic({"instructions": TIME * 3e9, "branches": TIME * 1e9})
    env = {**machine.live(), "OMP_MAX_ACTIVE_LEVELS": "0"}
    report = packed(run=[built("gcc", "packing.c"), "nested_calls"], env=env)
    assert [region["calls"] for region in report["regions"]] == [1, 1]


def test_threads_get_their_masks_back_after_spreading(packed, built):
    command = [built("gcc", "packing.c"), "spreading"]
    assert decisions(packed("--random", 1, run=command, threads=2)) == ["throttled"]


def test_the_program_and_its_children_see_their_own_masks(packed, built):
    assert decisions(packed(run=[built("gcc", "packing.c"), "masks"])) == ["throttled"]


@either_compiler
def test_waiters_sleep_only_while_packed(packed, built, compiler):
    env = {"GOMP_SPINCOUNT": "10G", "KMP_BLOCKTIME": "10000"}
    report = packed("--random", 1, run=[built(compiler, "packing.c"), "waiters"], env=env)
    assert decisions(report) == ["throttled"]


@either_compiler
def test_bound_threads_return_to_their_cpus(packed, built, compiler):
    env = {"OMP_PROC_BIND": "close", "OMP_PLACES": "threads"}
    program = built(compiler, "packing.c")
    assert decisions(packed("--random", 1, run=[program, "bound"], threads=2, env=env)) == [
        "throttled"
    ]


def schedulers(report):
    return {(region["tasks"], region["task_fallback"]) for region in report["regions"]}


@pytest.mark.parametrize("threads", [2, 4, 16])
@pytest.mark.parametrize("flags", [[], ["--random", 7]])
def test_tasks_behave_as_on_libgomp(packed, built, threads, flags):
    command = [built("gcc", "tasks.c"), 2]
    report = packed(*flags, run=command, threads=threads)
    assert schedulers(report) == {("prony", None)}
    assert report["stdout"] == run(*command, env={"OMP_NUM_THREADS": str(threads)}).stdout


@pytest.mark.parametrize("threads, setters", [(2, "-DBY_DLSYM"), (4, "-UBY_DLSYM")])
@pytest.mark.parametrize("flags", [[], ["--random", 7]])
def test_tasks_inherit_icvs_and_waits_cover_only_their_tasks(
    packed, built, threads, setters, flags
):
    program = built("gcc", "task_scopes.c", setters)
    run(program, env={"OMP_NUM_THREADS": str(threads)})
    assert schedulers(packed(*flags, run=[program], threads=threads)) == {("prony", None)}


@pytest.mark.parametrize(
    "feature",
    [
        "task_reduction",
        "nest_lock",
        "cancellation",
        "nesting",
        "detach",
        "taskyield",
        "late_loading",
    ],
)
def test_unsupported_features_leave_tasks_to_the_runtime(packed, built, feature):
    report = packed(
        run=[built("gcc", "tasks.c", f"-DUNSUPPORTED={feature}", "-no-pie", "-fno-pie")]
    )
    assert schedulers(report) == {("runtime", feature)}


def test_a_worker_calls_another_library_during_dlopen(packed, built):
    first = built(
        "gcc", "constructor.c", *SHARED, built("gcc", "constructor.c", *SHARED, "-DSECOND")
    )
    load = [sys.executable, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", first]
    assert packed(run=["timeout", 20, *load])["stdout"] == "100\n"


def test_packing_starts_no_threads_that_a_memory_limit_forbids(packed, built):
    command = ["prlimit", "--as=1600000000", built("gcc", "tasks.c"), 2]
    report = packed("--random", 7, run=command, threads=2, env={"OMP_STACKSIZE": "1G"})
    assert schedulers(report) == {("prony", None)}


def test_other_reasons_to_leave_tasks_to_the_runtime(packed, built):
    command = [built("gcc", "tasks.c")]
    assert schedulers(packed("--runtime-tasks", run=command)) == {("runtime", "requested")}
    text = prony("throttle", *command, env={"OMP_NUM_THREADS": "2"}).stderr
    assert "in 2 regions they ran on Prony's work-stealing scheduler" in text


@heavy
def test_libomp_keeps_its_tasks(packed, built):
    report = packed(run=[built("clang", "packing.c"), "tasks"])
    assert schedulers(report) == {("runtime", "libomp")}


def test_teams_shrink_if_the_program_asks(packed, built):
    report = packed(run=[built("gcc", "packing.c"), "dynamic"])
    assert [region["method"] for region in report["regions"]] == ["team_size"]


def test_each_region_that_is_left_alone_has_its_reason(packed, machine, built):
    def reason(*command):
        (region,) = packed(run=command)["regions"]
        assert region["decision"] == "untried"
        return region["reason"]

    assert reason(built("gcc", "packing.c"), "silent") == "no_progress"
    assert reason(built("gcc", "packing.c"), "brief") == "too_brief"
    assert reason("taskset", "-c", min(os.sched_getaffinity(0)), built(), "once") == "one_cpu"
    machine.busy = 0
    machine.write_listings()
    assert reason(built(), "whole") == "no_load"


@either_compiler
def test_only_the_phase_that_does_not_scale_is_throttled(throttled, built, compiler):
    report = throttled(built(compiler), "phases")
    chosen = {r["decision"]: (r["threads"], r["max_threads"]) for r in report["regions"]}
    assert chosen == {"throttled": (1, 4), "kept": (4, 4)}
    assert report["warnings"] == []


@either_compiler
def test_every_way_to_start_a_team(throttled, built, compiler):
    report = throttled(built(compiler, "entries.c"))
    assert decisions(report) == ["throttled"] * int(report["stdout"])


def test_the_library_exports_what_it_interposes_and_needs_only_libc(built):
    libgomp = run("gcc", "-print-file-name=libgomp.so").stdout.strip()
    entries = {name for name in symbols(libgomp, "--defined-only") if "GOMP_parallel" in name}
    assert entries <= symbols(built("gcc", "entries.c"), "--undefined-only")

    exported = symbols(LIBRARY, "--defined-only")
    assert entries <= exported
    libc = symbols(run("gcc", "-print-file-name=libc.so.6").stdout.strip(), "--defined-only")
    assert all(name.startswith(("GOMP_", "__kmpc_", "omp_")) for name in exported - libc)
    needed = [line for line in run("readelf", "-d", LIBRARY).stdout.split("\n") if "NEEDED" in line]
    assert not [line for line in needed if "libm." in line or "hwloc" in line or "omp" in line]


@either_compiler
def test_num_threads_and_a_false_if_keep_their_teams(throttled, built, compiler):
    regions = throttled(built(compiler), "clauses")["regions"]
    fixed = sorted(r["threads"] for r in regions if r["method"] != "team_size")
    assert fixed == ([1, 3] if compiler == "gcc" else [3])
    assert [r["decision"] for r in regions if r["method"] == "team_size"] == ["throttled"]


@either_compiler
def test_dynamic_teams_turned_off(throttled, built, compiler):
    by_user = throttled(built(compiler), "whole", env={"OMP_DYNAMIC": "FALSE"})
    assert by_user["regions"][0]["method"] == "packing"
    assert by_user["regions"][0]["calls"] == 60
    throttled(built(compiler), "cut", "forbid", *["once"] * 8)


def test_a_larger_slowdown_is_allowed(throttled, built):
    report = throttled("--max-slowdown", "45%", built(), "costly", env={"OMP_NUM_THREADS": "2"})
    assert (report["max_slowdown_pct"], decisions(report)) == (45, ["throttled"])


@heavy
def test_the_runtimes_own_helpers_are_no_region(throttled, built):
    assert throttled(built("clang", "helpers.c"))["regions"] == []


def test_one_thread_and_a_thread_limit(throttled, built):
    assert decisions(throttled(built(), "once", env={"OMP_NUM_THREADS": "1"})) == ["single"]
    region = throttled(built(), "cut", env={"OMP_THREAD_LIMIT": "2"})["regions"][0]
    assert region["max_threads"] == 2


@either_compiler
@pytest.mark.parametrize("levels", ["1", "2"])
def test_nested_regions_keep_their_teams(throttled, built, compiler, levels):
    report = throttled(built(compiler), "nested", env={"OMP_MAX_ACTIVE_LEVELS": levels})
    assert decisions(report) == ["throttled"]


@either_compiler
def test_host_threads_in_the_child_of_a_fork(throttled, built, compiler):
    assert decisions(throttled(built(compiler), "once", "fork")) == ["throttled"]


def test_processes_are_summed(throttled, built):
    script = 'for i in 1 2 3; do "$0" once once & done; wait; exec "$0" once'
    (region,) = throttled("sh", "-c", script, built())["regions"]
    assert (region["calls"], region["object"]) == (7, str(built()))
    assert region["time_s"] >= 7 * 0.014


@either_compiler
def test_a_runtime_that_is_loaded_late(throttled, built, compiler):
    library = built(compiler, "scenes.c", *SHARED)
    late = [sys.executable, SOURCES / "load_late.py", "cut", library]
    report = throttled(*late, env={"NEST_ON_LOADING": "1"})
    assert decisions(report) == ["throttled", "untried"]


@heavy
def test_two_private_runtimes_in_one_process(throttled, built):
    libraries = [built(compiler, "scenes.c", *SHARED) for compiler in ("gcc", "clang")]
    script = "import ctypes, sys; [ctypes.CDLL(path).play(b'cut') for path in sys.argv[1:]]"
    assert decisions(throttled(sys.executable, "-c", script, *libraries)) == ["throttled"] * 2


@heavy
def test_gcc_code_on_a_preloaded_libomp(throttled, built):
    built("clang")
    script = 'LD_PRELOAD="$LD_PRELOAD libomp.so.5" exec "$0" clauses'
    assert "throttled" in decisions(throttled("sh", "-c", script, built()))


@heavy
@needs_names
@pytest.mark.parametrize(
    "compiler, source",
    [("g++", "solver.cpp"), ("clang++", "solver.cpp"), ("gfortran", "solver.f90")],
)
def test_other_languages(throttled, built, compiler, source):
    (region,) = throttled(built(compiler, source))["regions"]
    assert region["decision"] == "throttled"
    assert "relax" in region["function"] and "_Z" not in region["function"]
    assert region["file"].endswith(source)


@needs_names
@either_compiler
def test_names(throttled, built, compiler, tmp_path):
    def name(*strip):
        copy = shutil.copy(built(compiler, "scenes.c", "-fno-inline", *strip), tmp_path / "a b")
        return throttled(copy, "once")["regions"][0]["name"]

    assert name() == f"memory_phase (scenes.c:{lines_of('scenes.c', 'omp parallel for')[0]})"
    assert name("-g0").startswith("memory_phase (a b+0x")
    assert name("-g0", "-s").startswith("a b+0x")


def test_an_idle_machine_throttles_nothing(throttled, machine, built):
    machine.busy = 0
    machine.write_listings()
    assert decisions(throttled(built(), "whole")) == ["untried"]


@pytest.fixture
def cut_and_waiting(start, machine, built):
    settings = {**machine.sysroot(), **TEAMS}
    process = start(
        *(PRONY, "throttle", "--dynamic", built(), "cut", "restored"),
        env=settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    assert process.stdout.readline() == b"waiting\n"
    return process


def test_decisions_are_on_the_board_and_teams_return_without_prony(cut_and_waiting):
    def shown():
        meters = values(json.loads(prony("get", "--json", "app.*", status=None).stdout or "{}"))
        return meters.get("app.throttle.cuts") and meters

    meters = wait_for(shown)
    assert meters["app.throttle.worker_limit"] < meters["app.throttle.workers"] == 4
    cut_and_waiting.kill()
    assert cut_and_waiting.stdout.read() == b"restored\n"


def test_joules_only_where_they_are_measured(throttled, machine, built):
    assert not [name for name in throttled(built(), "once")["meters"] if name.endswith("_j")]

    zone(machine, "0", "package-0", TIME * 80e6)
    meters = throttled(built(), "cut")["meters"]
    energy, added_s = meters["cmd.saved_energy_estimate_j"], values(meters)[ADDED]
    watts = meters["system.energy_j"]["value"] / meters["cmd.wall_s"]["value"]
    assert energy["quality"] == "estimated" and energy["low"] <= energy["value"] <= energy["high"]
    assert pytest.approx(-added_s * watts, rel=1e-3) in (energy["low"], energy["high"])


def test_the_report_outlives_a_crash(machine, built):
    settings = {**machine.sysroot(), **TEAMS}
    flags = ["--dynamic", "--max-slowdown", "7%"]
    text = prony("throttle", *flags, built(), "cut", "crash", env=settings, status=137)
    for words in ("exit status 137", "3/4 threads", "throttled", "CPU saved", "7% slower"):
        assert words in text.stderr
    assert max(len(line) for line in text.stderr.splitlines()[2:]) <= 100
    assert " J" not in text.stderr


def test_thread_locals_are_kept_unless_the_user_gives_them_up(throttled, built, tmp_path):
    (tmp_path / "private.c").write_text("_Thread_local int seed = 1;")
    program = built("gcc", "scenes.c", tmp_path / "private.c")
    assert throttled(program, "once", "once")["regions"][0]["method"] == "packing"
    given_up = throttled("--thread-locals", program, "cut")
    assert decisions(given_up) == ["throttled"] and not given_up["warnings"]


def test_a_program_without_openmp(throttled):
    report = throttled("sh", "-c", "cat; exit 3", input="kept", status=3)
    assert (report["stdout"], report["exit_code"], report["regions"]) == ("kept", 3, [])
    assert "no parallel region" in report["warnings"][0]
    assert set(report["meters"]) == {"cmd.wall_s", "cmd.cpu_s"}


@pytest.mark.skipif(bool(SANITIZERS), reason="prony itself needs the option that is tested")
def test_a_program_built_with_asan(throttled, built):
    program = built("gcc", "scenes.c", "-fsanitize=address")
    assert decisions(throttled(program, "once", env={"ASAN_OPTIONS": "detect_leaks=0"})) == [
        "untried"
    ]


def test_a_static_program_is_explained(throttled, built):
    program = built("gcc", "scenes.c", "-static")
    report = throttled(program.name, "once", env={"PATH": f"/nowhere::{program.parent}"})
    assert "scenes ran unthrottled: it is linked statically" in report["warnings"][0]


@needs_root
def test_as_nobody_and_a_setgid_program(public, built):
    shutil.copy(LIBRARY, public)
    program = shutil.copy(built(), public)
    machine = Machine(public / "machine", cores=4)

    def report(scene):
        env = {**machine.sysroot(), **TEAMS, "PRONY_BOARD": str(public / "board")}
        options = {"binary": public / "prony", "env": env, **as_nobody()}
        flags = ["--dynamic", "--json", "-o", "-"]
        return json.loads(prony("throttle", *flags, program, scene, **options).stdout)

    assert decisions(report("cut")) == ["throttled"]
    if os.statvfs(public).f_flag & os.ST_NOSUID:
        pytest.skip("needs a /tmp that honours setgid")
    os.chown(program, -1, 54321)
    os.chmod(program, 0o2755)
    assert "setuid, setgid" in report("once")["warnings"][0]


@pytest.mark.parametrize("folder", ["opt", "odd: prefix"])
def test_installed_under_any_prefix(throttled, built, tmp_path, folder):
    prefix = tmp_path / folder
    (prefix / "bin").mkdir(parents=True)
    (tmp_path / "link").symlink_to(shutil.copy(PRONY, prefix / "bin"))
    lost = prony("throttle", "true", binary=tmp_path / "link", status=1)
    assert "cannot find libprony-throttle.so" in lost.stderr

    run("cmake", f"-DCMAKE_INSTALL_PREFIX={prefix}", "-P", BUILD / "openmp/cmake_install.cmake")
    assert decisions(throttled(built(), "once", binary=tmp_path / "link")) == ["untried"]


def test_a_corrupt_shared_table(throttled):
    script = """if True:
        import os, random
        with open(os.environ["PRONY_THROTTLE"], "r+b") as table:
            table.write(random.Random(1).randbytes(100_000))
        __import__("time").sleep(0.1)"""
    assert "were left alone" in " ".join(throttled(sys.executable, "-c", script)["warnings"])


def test_wrong_usage(tmp_path):
    assert "name an OpenMP program" in prony("throttle", status=2).stderr
    for value in ("101%", "-1", "fast"):
        assert "max-slowdown" in prony("throttle", "--max-slowdown", value, "true", status=2).stderr
    assert "cannot run" in prony("throttle", tmp_path / "missing", status=127).stderr
    assert "no/report" in prony("throttle", "-o", tmp_path / "no/report", "true", status=1).stderr
