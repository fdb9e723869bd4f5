"""Names beyond native C: the kernel, generated code, containers, Rust and threads."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from profiles import PHASES, about, function, needs_sampling, profile_json, read_folded, through
from support import PRONY, ROOT, as_nobody, needs_root, run, wait_for

pytestmark = needs_sampling

GENERATED = PHASES.with_name("generated")
DD = "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=2000", "status=none"


@pytest.fixture
def jit(start, tmp_path):
    """Profiles `generated`, which first waits while `prepare(path, line)` makes its map."""
    maps = []

    def profile(prepare, *words, program=(GENERATED,)):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = PRONY, "profile", "--json", "-o", tmp_path / "p.txt", "--format", "folded"
        profiler = start(*command, *program, "say", "wait", *words, text=True, **pipes)
        pid, line = profiler.stdout.readline().rstrip().split(" ", 1)
        maps.append(Path(f"/tmp/perf-{pid}.map"))
        maps[-1].unlink(missing_ok=True)
        prepare(maps[-1], f"{line} planted\n")
        warnings = json.loads(profiler.communicate(timeout=60)[1])["warnings"]
        return read_folded(tmp_path / "p.txt"), "\n".join(warnings)

    yield profile
    for path in maps:
        path.unlink(missing_ok=True)


def nothing(path, line):
    pass


def needs_namespaces():
    if run("unshare", "--mount", "--pid", "--fork", "true", status=None).returncode != 0:
        pytest.skip("needs mount and PID namespaces")


@needs_root
def test_kernel_stacks_are_named(tmp_path):
    if not any(int(line.split()[0], 16) for line in open("/proc/kallsyms")):
        pytest.skip("the kernel hides its addresses")
    report = profile_json("-o", tmp_path / "p.folded", *DD)
    stacks = read_folded(tmp_path / "p.folded")
    assert through(stacks, "read", "[kernel]", "vfs_read", "read_zero") > 0.5 * stacks.total()
    assert function(report, "read_zero")["object"] == "[kernel]"


@needs_root
def test_a_baseline_of_release_1_0_is_compared_with_the_kernel_as_a_whole():
    report = profile_json("--baseline", ROOT / "tests/golden/profile-v1.json", *DD)
    assert report["functions"][0]["name"] == "[kernel]"
    assert not [each for each in report["functions"] if each["object"] == "[kernel]"]


def test_generated_code_is_named_by_a_map_that_is_written_afterwards(jit):
    stacks, warnings = jit(nothing, "run", 0.3, "name", "late")
    assert through(stacks, "main", "late", "callee") == about(0.3)
    assert "generated" not in warnings


def test_an_address_that_is_used_again_gets_its_new_name(start, tmp_path):
    path, words = tmp_path / "p.folded", "say name old run 0.1 wait name new run 0.2".split()
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    profiler = start(PRONY, "profile", "-o", path, GENERATED, *words, text=True, **pipes)
    pid = profiler.stdout.readline().split()[0]
    wait_for(lambda: path.exists() and through(read_folded(path), "old") == about(0.1))
    profiler.communicate(timeout=60)
    os.unlink(f"/tmp/perf-{pid}.map")
    stacks = read_folded(path)
    assert (through(stacks, "old"), through(stacks, "new")) == (about(0.1), about(0.2))


def test_a_child_has_its_parents_names(jit):
    stacks, _ = jit(Path.write_text, "run", 0.05, "fork", "run", 0.15)
    assert through(stacks, "main", "planted", "callee") == about(0.2)


@pytest.mark.parametrize(
    "name, remedy", [("a", "/tmp/perf-PID.map"), ("node", "--perf-basic-prof")]
)
def test_the_report_says_how_to_name_generated_code(jit, tmp_path, name, remedy):
    stacks, warnings = jit(nothing, "run", 0.1, program=[shutil.copy(GENERATED, tmp_path / name)])
    assert through(stacks, "main", "[generated code]", "callee") == about(0.1)
    assert remedy in warnings


def foreign(path, line):
    path.write_text(line)
    os.chown(path, 12345, 12345)


def stale(path, line):
    path.write_text(line)
    os.utime(path, (1, 1))


@pytest.mark.parametrize(
    "prepare, cause",
    [
        pytest.param(foreign, "it belongs to user 12345", marks=needs_root),
        (stale, "older than the process"),
        (lambda path, line: os.mkfifo(path), "not a regular file"),
        (lambda path, line: path.symlink_to(__file__), "not a regular file"),
    ],
)
def test_a_map_that_is_not_the_processs_is_ignored(jit, prepare, cause):
    stacks, warnings = jit(prepare, "run", 0.05)
    assert cause in warnings and through(stacks, "[generated code]") > 0


def test_a_huge_and_malformed_map_is_read_in_part(jit):
    def huge(path, line):
        path.write_bytes(b"\xff\0 junk\n1 ffffffffffffffff wraps\n" + line.encode())
        os.truncate(path, 1 << 40)

    stacks, warnings = jit(huge, "run", 0.1)
    assert through(stacks, "planted") == about(0.1) and "read only in part" in warnings


@needs_root
def test_root_reads_the_map_of_another_users_process(start, public):
    words = shutil.copy(GENERATED, public), "name", "theirs", "run", 60
    process = start(*words, **as_nobody())
    path = Path(f"/tmp/perf-{process.pid}.map")
    wait_for(path.exists)
    try:
        assert function(profile_json("-p", process.pid, "--duration", "300ms"), "theirs")
    finally:
        path.unlink()


@needs_root
def test_a_containers_map_and_debug_file(start, tmp_path):
    """Both exist only in its mount namespace, and the map is written as the container ends."""
    needs_namespaces()
    if not os.path.isdir("/usr/lib/debug"):
        pytest.skip("needs /usr/lib/debug, to mount over")
    debug = tmp_path / "debug"
    build_id = re.search(r"Build ID: (\w\w)(\w+)", run("readelf", "-n", GENERATED).stdout)
    (debug / ".build-id" / build_id[1]).mkdir(parents=True)
    run(
        "objcopy",
        "--only-keep-debug",
        GENERATED,
        debug / ".build-id/{}/{}.debug".format(*build_id.groups()),
    )
    run("objcopy", "--strip-all", GENERATED, tmp_path / "bare")
    script = """mount --bind debug /usr/lib/debug; exec 3<bare; mount -t tmpfs none /tmp
        cat <&3 >/tmp/bare; chmod +x /tmp/bare; exec /tmp/bare run 0.2 wait name inside"""
    container = "unshare", "--mount", "--pid", "--fork", "sh", "-ec", script
    path = tmp_path / "p.folded"
    profiler = start(PRONY, "profile", "-o", path, *container, cwd=tmp_path, stdin=subprocess.PIPE)
    wait_for(lambda: path.exists() and through(read_folded(path), "[generated code]"))
    profiler.communicate(timeout=60)
    assert through(read_folded(path), "main", "inside", "callee") == about(0.2)


def test_threads_are_named_and_split(tmp_path):
    words = PHASES, "first", 0.1, "thread", 0.2
    report = profile_json("--threads", "-o", tmp_path / "p.folded", *words)
    worker, main = report["threads"]
    assert (worker["name"], worker["process"], worker["cpu_s"]) == ("helper", "phases", about(0.2))
    assert main["tid"] == main["pid"] == worker["pid"] != worker["tid"]
    stacks = read_folded(tmp_path / "p.folded")
    assert through(stacks, "phases", f"helper (thread {worker['tid']})", "second") == about(0.2)
    assert through(stacks, "phases", f"phases (thread {main['tid']})", "first") == about(0.1)


def test_a_long_name_loses_its_middle_on_a_terminal_only(tmp_path):
    name = "outer::" + "scope::" * 20 + "own_name"
    shutil.copy(PHASES.with_name("librelay.so"), tmp_path)
    run("objcopy", "--redefine-sym", f"second={name}", PHASES, tmp_path / "a")
    command = PRONY, "profile", tmp_path / "a", "second", "0.05"
    assert f"{name}  phases.c:" in run(*command).stderr

    ours, theirs = pty.openpty()
    subprocess.run(command, stderr=theirs, check=True)
    os.close(theirs)
    text = os.read(ours, 1 << 16).decode()
    os.close(ours)
    assert re.search(r"outer::[a-z:]*\.\.[a-z:]*::own_name\r\n", text)


def test_inlined_code_can_be_counted_in_its_caller():
    assert profile_json("--no-inline", PHASES, "first", 0.1)["functions"][0]["name"] == "first"


@pytest.mark.heavy
def test_java_is_named_by_the_command_in_the_report(tmp_path):
    if not shutil.which("javac"):
        pytest.skip("needs a JDK")
    (tmp_path / "Work.java").write_text(
        """class Work {
            static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
            public static void main(String[] words) { fib(39); }
        }"""
    )
    run("javac", "Work.java", cwd=tmp_path)
    warnings = " ".join(profile_json("java", "Work", cwd=tmp_path)["warnings"])
    command = re.search(r"prony profile -- (java .*) CLASS", warnings)[1].split()
    report = profile_json("-o", "p.folded", *command, "Work", cwd=tmp_path)
    Path(f"/tmp/perf-{report['threads'][0]['pid']}.map").unlink()
    stacks = read_folded(tmp_path / "p.folded")
    assert through(stacks, "JavaMain", "int Work.fib(int)") > 0.3 * stacks.total()


@pytest.mark.heavy
@pytest.mark.skipif(not shutil.which("jcmd"), reason="needs a JDK")
def test_a_running_jvm_is_named_by_a_map_that_jcmd_writes_later(start, tmp_path):
    (tmp_path / "Work.java").write_text(
        """class Work {
            static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
            public static void main(String[] words) { for (;;) System.out.println(fib(36)); }
        }"""
    )
    options = "-XX:+PreserveFramePointer", "-XX:TieredStopAtLevel=1"  # one version of the code
    java = start("java", *options, "Work.java", cwd=tmp_path, stdout=subprocess.PIPE)
    java.stdout.readline()
    saved = tmp_path / "p.folded"
    profiler = start(PRONY, "profile", "-o", saved, "--pid", java.pid)
    wait_for(lambda: saved.exists() and "[generated code]" in saved.read_text())
    run("jcmd", java.pid, "Compiler.perfmap")
    profiler.send_signal(signal.SIGINT)
    profiler.wait()
    Path(f"/tmp/perf-{java.pid}.map").unlink()
    stacks = read_folded(saved)
    assert through(stacks, "JavaMain", "int Work.fib(int)") > 0.3 * stacks.total()
    assert through(stacks, "[generated code]") < 0.05 * stacks.total()
