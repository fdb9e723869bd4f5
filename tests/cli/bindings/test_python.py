"""The Python package, in programs that use it."""

import json
import shutil
import sys

import pytest
from formula import TIME
from pytest import approx
from python_package import PACKAGE, copy_package, needs_plain_library, printed_json, write_program
from region_scripts import machine_with_energy, rows_of
from simulator import Machine
from support import BUILD, ROOT, as_nobody, prony, run, stat_json

pytestmark = needs_plain_library

PRELUDE = """
import json, os, sys, time, prony

def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass

def show(*values):
    print(json.dumps(values))

def regions(meter):
    return {path: [one.calls, one.meters[meter].value] for path, one in prony.regions().items()}

if __name__ == "__main__":
"""


@pytest.fixture
def env(public):
    return copy_package(public)


@pytest.fixture
def python(public, env):
    """Runs an indented program, and returns what it gave to show()."""

    def run_program(text, more_env={}):
        return printed_json(public, PRELUDE + text, env={**env, **more_env})

    return run_program


@pytest.mark.parametrize("workload", ["pool", "child", "threads", "tasks"])
def test_cpu_time_agrees_with_getrusage(public, env, workload):
    text = (ROOT / "tests/programs/python_workloads.py").read_text()
    cpu_s = printed_json(public, text, workload, 0.6, env=env, **as_nobody())
    assert cpu_s["getrusage"] > 0.6
    assert cpu_s["region"] + cpu_s["sampling"] == approx(cpu_s["getrusage"], rel=0.05)
    assert cpu_s["measure"] == approx(cpu_s["getrusage"], rel=0.05)


def test_an_estimate_keeps_its_unit_quality_and_range(python, tmp_path):
    program = """
    with prony.measure() as m:
        burn(0.05)
    e = m.meters["cmd.wall_energy_estimate_j"]
    try:
        m.meters["system.energy_j"]
    except KeyError as error:
        facts = e.unit, e.quality, e.low < e.value < e.high, str(m.energy) == str(e)
        show(*facts, str(e), str(error))
    """
    *facts, text, error = python(program, Machine(tmp_path / "m").sysroot())
    assert facts == ["J", "estimated", True, True] and text[0] == "~" and " to " in text
    assert len(error) > len("'system.energy_j: '")


def test_get_reads_a_sensor_and_explains_a_missing_meter(python, tmp_path):
    program = """
    meters = prony.get("*.power_w", "system.temp_c", duration_s=0.4)
    power = meters["system.power_w"]
    show(sorted(meters), power.value, [power.unit, power.quality, power.low], meters.unavailable)
    """
    names, watts, facts, unavailable = python(
        program, machine_with_energy(tmp_path, TIME * 100).sysroot()
    )
    assert names == ["package0.power_w", "system.power_w"] and watts == approx(100, rel=0.5)
    assert facts == ["W", "measured", None] and unavailable["system.temp_c"]


def test_decorators_cover_each_call_and_pass_exceptions_on(python):
    program = """
    import asyncio
    calls = []

    @prony.measure("cmd.cpu_s", report=calls.append)
    @prony.region("down")
    def down(depth):
        burn(0.01)
        return down(depth - 1) if depth else 1 / 0

    @prony.region("later")
    async def later():
        await asyncio.sleep(0.05)
        return 7

    try:
        down(2)
    except ZeroDivisionError:
        cpu_s = [call.meters["cmd.cpu_s"].value for call in calls]
        show(down.__name__, cpu_s, asyncio.run(later()), regions("time_s"))
    """
    name, cpu_s, result, regions = python(program)
    assert (name, result) == ("down", 7) and 0.009 < cpu_s[0] < cpu_s[1] < cpu_s[2]
    assert regions["down"][0] == 3 and regions["later"][0] == 1 and regions["later"][1] >= 0.05


def test_wrong_use_is_named(python):
    program = """
    def complaint(text):
        try:
            eval(text)
        except (TypeError, ValueError) as error:
            return str(error)

    show(*map(complaint, ["prony.region('')", "prony.region(burn)", "prony.measure(burn)",
        "prony.region('g')(lambda: (yield))", "prony.measure(interval_s=-1)"]))
    """
    hints = (
        "1 to 100 bytes",
        '@prony.region("solve")',
        "@prony.measure()",
        "generator",
        "interval_s",
    )
    assert all(hint in text for hint, text in zip(hints, python(program), strict=True))


def test_a_missing_library_is_named_on_first_use(public, env):
    argv = write_program(public, "import prony; print('imported'); prony.get()")
    done = run(*argv, env={**env, "PRONY_LIBRARY": "/none.so"}, status=1)
    assert done.stdout == "imported\n" and "set PRONY_LIBRARY" in done.stderr


def test_importing_loads_no_slow_module(public, env):
    program = "import sys, prony; print(*sys.modules)"
    loaded = run(sys.executable, "-S", "-c", program, env=env).stdout.split()
    assert not {"typing", "json", "re", "inspect", "asyncio", "pandas"} & set(loaded)


def test_interleaved_tasks_keep_their_own_regions(python):
    program = """
    import asyncio

    async def task(name, seconds):
        with prony.region(name):
            for _ in range(5):
                await asyncio.sleep(0.002)
                burn(seconds / 5)

    async def main():
        with prony.region("all"):
            await asyncio.gather(task("a", 0.05), task("b", 0.1), task("b", 0.05))

    with prony.region("loop"):
        asyncio.run(main())
    show(regions("cpu_s"), prony.regions().mistakes)
    """
    regions, mistakes = python(program)
    assert list(regions) == ["loop", "loop/all", "loop/all/a", "loop/all/b"] and mistakes == 0
    assert regions["loop/all/a"] == approx([1, 0.05], rel=0.1)
    assert regions["loop/all/b"] == approx([2, 0.15], rel=0.1)


def test_a_task_that_outlasts_a_region_adds_nothing_to_it(python):
    program = """
    import asyncio

    async def serve(started):
        await started.wait()
        burn(0.05)
        with prony.region("request"):
            pass

    async def main():
        with prony.region("start"):
            server = asyncio.create_task(serve(started := asyncio.Event()))
        started.set()
        await server

    asyncio.run(main())
    show(regions("cpu_s"))
    """
    (regions,) = python(program)
    assert list(regions) == ["start", "request"] and regions["start"][1] < 0.025


def test_a_region_can_be_ended_by_another_task_or_by_the_garbage_collector(python):
    program = """
    import asyncio, gc

    async def resource():
        with prony.region("held"):
            yield

    async def abandoned():
        with prony.region("lost"):
            await asyncio.Event().wait()

    async def main(generator):
        await asyncio.ensure_future(generator.asend(None))
        await asyncio.ensure_future(generator.aclose())
        asyncio.create_task(abandoned())
        await asyncio.sleep(0)

    loop = asyncio.new_event_loop()
    loop.set_exception_handler(lambda *_: None)
    loop.run_until_complete(main(resource()))
    gc.collect()
    before = regions("time_s")
    loop.run_until_complete(asyncio.sleep(0.01))
    show(before, regions("time_s"), prony.regions().first_mistake)
    """
    before, after, mistake = python(program)
    assert list(before) == ["held", "lost"] and after == before and mistake is None


def test_a_failed_task_is_freed_and_reported_as_promptly_as_without_regions(python):
    program = """
    import asyncio, gc
    gc.disable()

    async def fail():
        1 / 0

    @prony.region("main")
    async def main():
        messages, loop = [], asyncio.get_running_loop()
        loop.set_exception_handler(lambda _, context: messages.append(context["message"]))
        asyncio.create_task(fail())
        await asyncio.sleep(0.001)
        show(*messages)

    asyncio.run(main())
    """
    assert python(program) == ["Task exception was never retrieved"]


OVERLAPPING_TASKS = """
    async def task(name):
        with prony.region(name):
            await asyncio.sleep(0.001)
        return name

    async def main():
        return await asyncio.gather(task("a"), task("b"))

    show(asyncio.run(main()), regions("time_s"), prony.regions().first_mistake)
"""

# As if a later Python had renamed a private name that the package uses.
RENAMED = """
    import importlib.machinery
    sys.modules["_asyncio"] = None
    loader = importlib.machinery.SourceFileLoader

    def get_code(self, name, get_code=loader.get_code):
        if not name.startswith("asyncio"):
            return get_code(self, name)
        import re
        return compile(re.sub(r"\\b%s\\b", "_renamed", self.get_source(name)), self.path, "exec")

    loader.get_code = get_code
    import asyncio
"""


@pytest.mark.parametrize("private_name", ["_run", "_context"])
def test_a_loop_that_cannot_be_followed_runs_unchanged_and_is_reported(python, private_name):
    results, regions, mistake = python(RENAMED % private_name + OVERLAPPING_TASKS)
    assert results == list(regions) == ["a", "b"] and "their figures are mixed" in mistake


def test_uvloop_is_reported(python):
    (package,) = pytest.importorskip("uvloop").__path__
    start = f"    sys.path.append('{package}/..'); import asyncio, uvloop; uvloop.install()"
    results, _, mistake = python(start + OVERLAPPING_TASKS)
    assert results == ["a", "b"] and "uvloop" in mistake


def test_regions_work_while_asyncio_is_imported_and_while_python_exits(python):
    program = """
    class Finder:
        def find_spec(*_):
            with prony.region("import"):
                pass

    sys.meta_path.insert(0, Finder())
    import asyncio
    show(list(prony.regions()))
    """
    assert python(program) == [["import"]]
    program = """
    import asyncio

    class Resource:
        def __del__(self, region=prony.region("close"), write=os.write):
            with region:
                write(1, b"true")

    resource = Resource()
    """
    assert python(program) is True


def test_a_thread_pool_has_figures_for_each_thread(python):
    program = """
    import threading

    @prony.region("part")
    def part(seconds):
        burn(seconds)

    with prony.region("all"):
        team = [threading.Thread(target=part, args=[seconds]) for seconds in (0.02, 0.1)]
        [thread.start() for thread in team], [thread.join() for thread in team]
    cpu_s = {one.tid: one.cpu_s for one in prony.regions()["all/part"].threads}
    show(*(cpu_s[thread.native_id] for thread in team))
    """
    assert python(program) == approx([0.02, 0.1], rel=0.15)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_stat_gets_the_regions_of_a_pools_workers(public, env, method):
    program = f"""
    import multiprocessing, prony

    @prony.region("job")
    def job(number):
        return number

    if __name__ == "__main__":
        with prony.region("all"):
            pool = multiprocessing.get_context("{method}").Pool(2)
            pool.map(job, range(6), chunksize=1)
            pool.close()
            pool.join()
    """
    report = stat_json(*write_program(public, program), env=env)
    calls = {path: row["calls"] for path, row in rows_of(report).items()}
    assert calls == {"all": 1, "all/job" if method == "fork" else "job": 6}
    assert "unreported_processes" not in report


def test_forks_and_exit_are_safe_beside_busy_threads(python):
    program = """
    import threading

    def churn(step):
        while True:
            with prony.region("churn"):
                step()

    def measure():
        with prony.measure("cmd.cpu_s"):
            time.sleep(0.001)

    for step in measure, prony.regions:
        threading.Thread(target=churn, args=[step], daemon=True).start()
    import warnings
    warnings.filterwarnings("ignore", ".*multi-threaded")  # Python 3.12 and later
    statuses = []
    for _ in range(8):
        with prony.measure("cmd.cpu_s") as m, prony.region("fork"):
            if (pid := os.fork()) == 0:
                measure()
        if pid == 0:
            sys.exit(len(m.meters) + prony.regions().mistakes)
        statuses.append(os.waitpid(pid, 0)[1])
    prony.measure().__enter__(), prony.region("left open").__enter__()
    show(*statuses)
    """
    assert python(program) == [0] * 8


TESTS = """
import time

def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass

def test_light(): burn(0.05)
def test_heavy(): burn(0.2); assert False
def test_asleep(): time.sleep(0.2)
"""


def check_the_plugin(directory, *python, **options):
    (directory / "test_three.py").write_text(TESTS)
    argv = *python, "-m", "pytest", "-p", "no:cacheprovider", "--prony-energy", "--prony-top", 2
    output = run(*argv, cwd=directory, status=1, **options).stdout
    first, second, total = output.split("the most energy =")[1].splitlines()[1:4]
    assert first.endswith("::test_heavy") and second.endswith("::test_light")
    assert first.startswith("~") and "in all 3 tests" in total


UNUSUAL_TESTS = """
import os, pytest
from unittest.mock import Mock

@pytest.fixture
def invalid_setting(monkeypatch): monkeypatch.setenv("PRONY_CARBON", "much")

def test_unmeasurable(invalid_setting): pass
def test_mocked(monkeypatch): monkeypatch.setattr(os, "getpid", Mock(side_effect=OSError))
"""


def test_the_plugin_fails_no_test(public, env):
    (public / "test_unusual.py").write_text(UNUSUAL_TESTS)
    argv = sys.executable, "-m", "pytest", "-p", "prony.pytest_plugin", "--prony-energy"
    output = run(*argv, cwd=public, env=env).stdout
    assert "::test_mocked" in output and "no energy for 1 of the tests" in output
    done = run(*argv, cwd=public, env={**env, "PRONY_CARBON": "much"}, status=4)
    assert "much" in done.stderr


def test_cmake_installs_the_package_and_its_plugin(public):
    run("cmake", "--install", BUILD, "--prefix", public / "prefix")
    (package,) = public.glob("prefix/lib/python*/*-packages/prony")
    env = {"PYTHONPATH": str(package.parent), "PRONY_BOARD": str(public / "board")}
    check_the_plugin(public, sys.executable, env=env, **as_nobody())


@pytest.mark.heavy
def test_pip_installs_the_package_from_a_checkout(tmp_path):
    package = shutil.copytree(PACKAGE, tmp_path / "checkout/bindings/python")
    (tmp_path / "checkout/build").mkdir()
    shutil.copy(BUILD / "libprony.so.1", tmp_path / "checkout/build")
    offline = "--no-index", "--no-build-isolation", "--disable-pip-version-check"
    run(sys.executable, "-m", "pip", "install", *offline, "--target", tmp_path / "site", package)
    shutil.rmtree(tmp_path / "checkout")
    (tmp_path / "work").mkdir()
    check_the_plugin(tmp_path / "work", sys.executable, env={"PYTHONPATH": str(tmp_path / "site")})
    assert (tmp_path / "site/prony/py.typed").exists()


def test_the_version_is_the_commands(python):
    assert python("    show(prony.__version__)")[0] in prony("--version").stdout.split()


def test_the_example(env):
    report = stat_json(sys.executable, ROOT / "examples/python/word_counts.py", env=env)
    assert rows_of(report)["count"]["cpu_s"] > 0


@pytest.mark.heavy
def test_recordings_load_into_pandas(python, tmp_path):
    pytest.importorskip("pandas")
    golden = ROOT / "tests/golden/recording-v1.csv"
    text = golden.read_text()
    (tmp_path / "windows.csv").write_text(text, encoding="utf-16", newline="\r\n")
    (tmp_path / "cut.csv").write_text(text + "99,1")
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    paths = [golden, f"{golden}.zst", tmp_path / "windows.csv", tmp_path / "cut.csv"]
    program = f"""
    frames = [prony.read_recording(path) for path in {json.dumps(list(map(str, paths)))}]
    try:
        prony.read_recording("{tmp_path}/other.csv")
    except ValueError as error:
        same = [frame.equals(frames[0]) and frame.attrs == frames[0].attrs for frame in frames]
        spans = prony.read_regions("{ROOT}/tests/golden/recording-regions-v1.csv")
        joules = dict(spans.groupby("path").energy_j.sum())
        show(joules, same, frames[0].attrs["meters"], list(frames[0].index), str(error))
    """
    joules, same, meters, times, error = python(program)
    assert (joules["solve"], joules["solve/<b>step</b>"]) == (40, 25) and "=save" in joules
    header, *rows = [line.split(",") for line in text.splitlines() if line[0] != "#"]
    assert same == [True] * 4 and "other.csv: it is not a recording" in error
    assert list(meters) == header[1:] and times == [float(row[0]) for row in rows]
    assert meters["package0.energy_j"]["unit"] == "J"
