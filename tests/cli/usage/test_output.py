"""What all commands share: the -o file, text from outside, and repeated options."""

import gzip
import json
import os
import re
import subprocess

import host
import pytest
from loads import own_calibration, write_profile  # noqa: F401
from pages import page_data, record, ticks
from support import PRONY, as_nobody, prony, run, wait_for

HOSTILE = "a\x1b[2J\x9b\x7f\\u001b<é"
OLD = "the old result\n"
BUSY = "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done"
WRITERS = {
    "stat": "stat -o out true",
    "compare": "compare -r 2 -o out true true",
    "throttle": "throttle -o out true",
    "clone": "clone --level 50 -o out sleep 0.2",
    "replay": "replay ../load.json -o out",
    "view": "view --json ../run.csv -o out",
    "capture": "capture out",
}
needs_sampling = pytest.mark.skipif(not host.can_sample(), reason="perf_event is refused here")


@pytest.fixture
def inputs(tmp_path):
    write_profile(tmp_path / "load.json", {"seconds": 0.05, "page_faults": 100})
    record(tmp_path / "run.csv", {"system.busy_pct": lambda t: 50}, ticks(1))
    (tmp_path / "disk").mkdir()
    return tmp_path


def on_small_disk(directory, script):
    """Runs the script in a file system of 64 KiB, and gives what is left there."""
    unshare = ["unshare", "--mount"] + (["--map-root-user"] if os.geteuid() else [])
    mount = "mount -t tmpfs -o size=64k none disk"
    if run(*unshare, "sh", "-c", mount, cwd=directory, status=None).returncode:
        pytest.skip("no file system can be mounted here")
    script = f"{mount}; cd disk; {script}; status=$?; cp -a . ../left; exit $status"
    done = run(*unshare, "sh", "-c", script, cwd=directory, status=None)
    return done, {path.name: path.read_bytes() for path in (directory / "left").iterdir()}


@pytest.mark.parametrize("command", WRITERS)
def test_a_full_disk_keeps_the_old_file(inputs, command):
    script = f"cp ../load.json out; cat /dev/zero > filler; {PRONY} {WRITERS[command]}"
    done, left = on_small_disk(inputs, script)
    assert done.returncode == 1 and "cannot write out: No space" in done.stderr
    assert left.keys() == {"out", "filler"} and left["out"] == (inputs / "load.json").read_bytes()


def test_a_full_disk_keeps_a_file_that_is_written_in_place(inputs):
    script = f"echo old > out; ln out link; cat /dev/zero > filler; {PRONY} capture out"
    done, left = on_small_disk(inputs, script)
    assert done.returncode == 1 and "No space" in done.stderr and left["out"] == b"old\n"


def test_a_file_that_is_a_mount_point_is_written(inputs):
    script = f"touch out ../real; mount --bind ../real out; {PRONY} stat -o out true"
    done, left = on_small_disk(inputs, script)
    assert done.returncode == 0 and left.keys() == {"out"}
    assert "wall time" in (inputs / "real").read_text()


def test_links_the_mode_and_the_owner_are_kept(tmp_path):
    (target := tmp_path / "target").write_text(OLD * 1000)
    target.chmod(0o640)
    os.chown(target, owner := as_nobody().get("user", os.geteuid()), -1)
    (tmp_path / "link").symlink_to("target")
    (tmp_path / "dangling").symlink_to("new")
    for name in "link", "dangling":
        prony("stat", "-o", tmp_path / name, "true", umask=0o007)
        assert (tmp_path / name).is_symlink() and "wall time" in (tmp_path / name).read_text()
    assert (target.stat().st_mode & 0o777, target.stat().st_uid) == (0o640, owner)
    assert (tmp_path / "new").stat().st_mode & 0o777 == 0o660

    os.link(target, tmp_path / "hard")
    prony("stat", "--json", "-o", target, "true")
    assert json.loads((tmp_path / "hard").read_text())["command"] == "true"


def test_a_writable_file_in_a_read_only_directory(public):
    (folder := public / "folder").mkdir()
    (folder / "out").write_text(OLD * 1000)
    (folder / "out").chmod(0o666)
    folder.chmod(0o555)
    options = {"binary": public / "prony", "cwd": folder, **as_nobody()}
    prony("stat", "--json", "-o", "out", "true", **options)
    assert json.loads((folder / "out").read_text())["command"] == "true"
    refused = prony("stat", "-o", "new", "echo", "ran", status=1, **options)
    assert "cannot write new: Permission denied" in refused.stderr and not refused.stdout
    folder.chmod(0o755)


def test_a_fifo_and_a_descriptor_are_written_directly(tmp_path, start):
    os.mkfifo(fifo := tmp_path / "fifo")
    reader = start("cat", fifo, stdout=subprocess.PIPE, text=True)
    prony("stat", "-o", fifo, "true")
    assert "wall time" in reader.communicate()[0] and fifo.is_fifo()
    with open(tmp_path / "file", "w+") as file:
        prony("stat", "-o", f"/dev/fd/{file.fileno()}", "true", pass_fds=[file.fileno()])
        assert "wall time" in file.read()


def test_no_file_appears_while_the_command_runs_or_after_a_kill(tmp_path, start):
    (folder := tmp_path / "folder").mkdir()
    script = "ls -A > ../seen; touch ../started; exec cat"
    process = start(
        PRONY, "stat", "-o", "out", "sh", "-c", script, cwd=folder, stdin=subprocess.PIPE
    )
    wait_for((tmp_path / "started").exists)
    process.kill()
    process.communicate()
    assert not (tmp_path / "seen").read_text() and not list(folder.iterdir())


@pytest.mark.parametrize(
    "command", ["stat", "throttle", "clone", pytest.param("profile", marks=needs_sampling)]
)
def test_the_command_removes_the_folder(tmp_path, command):
    (tmp_path / "d").mkdir()
    prony(command, "-o", "d/out", "sh", "-c", "rm -r d; mkdir d; sleep 0.2", cwd=tmp_path)
    assert (tmp_path / "d/out").stat().st_size > 0
    done = prony(command, "-o", "d/out", "sh", "-c", "rm -r d; sleep 0.2", cwd=tmp_path, status=1)
    assert "cannot write d/out: No such file" in done.stderr


def test_log_fails_when_its_file_is_removed(tmp_path):
    (tmp_path / "d").mkdir()
    script = "sleep 0.2; rm -r d; mkdir d"
    done = prony("log", "-o", "d/run.csv", "--", "sh", "-c", script, cwd=tmp_path, status=1)
    assert done.stderr.count("d/run.csv was removed") == 1


def test_clone_keeps_a_profile_when_the_command_fails(tmp_path):
    out, failing = tmp_path / "out", ["sh", "-c", "sleep 0.2; exit 3"]
    assert "exit status 3" in prony("clone", "-o", out, *failing, status=3).stderr
    first = out.read_text()
    assert json.loads(first)["source"].endswith("(exit status 3)")
    for level in [], ["--level=50"]:
        assert "was kept" in prony("clone", "-o", out, *level, *failing, status=3).stderr
        assert out.read_text() == first
    prony("clone", "-o", out, "sh", "-c", "sleep 0.2; kill -TERM $$", status=None)
    assert json.loads(out.read_text())["source"].endswith("(exit status 143)")


@needs_sampling
@pytest.mark.parametrize("format", ["html", "json", "folded", "pprof"])
def test_profile_marks_a_failed_command(tmp_path, format):
    out, mark = tmp_path / "out", "the command ended with exit status"
    for status in 0, 3:
        argv = ["--format", format, "-o", out, "sh", "-c", f"{BUSY}; exit {status}"]
        done = prony("profile", *argv, status=status)
        saved = gzip.decompress(out.read_bytes()) if format == "pprof" else out.read_bytes()
        assert (mark in done.stderr) == (mark.encode() in saved) == (status != 0)


def assert_no_controls(text):
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)


@pytest.mark.parametrize(
    "command", ["stat", "throttle", "clone", "log", pytest.param("profile", marks=needs_sampling)]
)
def test_control_characters_in_a_command_and_a_path(tmp_path, command):
    out = tmp_path / HOSTILE
    done = prony(command, "-o", out, "--", "sh", "-c", "sleep 0.2", HOSTILE)
    assert_no_controls(done.stderr + out.read_text())
    if command == "clone":
        assert HOSTILE in json.loads(out.read_text())["source"]
    else:
        assert "a?[2J??" in out.read_text()


def test_control_characters_in_a_page(inputs):
    path = (inputs / "run.csv").rename(inputs / HOSTILE)
    assert json.dumps("a?[2J??\\u001b<é")[1:-1] in json.dumps(page_data(path))
    assert "\\u001B" not in json.dumps(page_data(path))


def test_json_keeps_a_command_exactly_so_that_its_baseline_matches(tmp_path):
    commands, baseline = [f"true '{HOSTILE}'", "true"], tmp_path / "baseline.json"
    done = prony("compare", "-r", 2, "--json", "--save", baseline, *commands)
    assert_no_controls(done.stdout + baseline.read_text())
    # As 1.0 wrote it, with C1 and DEL unescaped.
    baseline.write_text(json.dumps(json.loads(baseline.read_text()), ensure_ascii=False))
    done = prony("compare", "-r", 2, "--baseline", baseline, "--tolerance=100000", *commands)
    assert "#1 has" in done.stdout
    assert_no_controls(done.stdout + done.stderr)


def test_an_option_that_takes_one_value_is_given_twice(tmp_path):
    done = prony("stat", "-o", "a", "--output=b", "true", cwd=tmp_path)
    assert done.stderr == "prony stat: warning: --output takes one value, so 'b' replaces 'a'\n"
    assert (tmp_path / "b").exists() and not (tmp_path / "a").exists()
    lists = ["-e", "page-faults", "-e", "task-clock"]
    assert not prony("stat", "-o", "a", "-o", "a", *lists, "true", cwd=tmp_path).stderr


def test_a_file_keeps_its_extended_attributes(tmp_path):
    (path := tmp_path / "report").write_text("old")
    try:
        os.setxattr(path, "user.origin", b"kept")
    except OSError:
        pytest.skip("needs extended attributes")
    prony("stat", "-o", path, "true")
    assert "CPU time" in path.read_text() and os.getxattr(path, "user.origin") == b"kept"


def test_a_link_to_a_descriptor_reaches_it(tmp_path):
    with open(tmp_path / "report", "w+") as file:
        (tmp_path / "link").symlink_to(f"/dev/fd/{file.fileno()}")
        prony("stat", "-o", tmp_path / "link", "true", pass_fds=[file.fileno()])
        assert "CPU time" in file.read()


def test_an_empty_file_that_the_caller_holds_open_gets_the_result(tmp_path):
    with open(tmp_path / "report", "w+") as file:
        prony("stat", "-o", file.name, "true")
        assert "CPU time" in file.read()
