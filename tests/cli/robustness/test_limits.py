"""Past each limit of docs/limits.md, the refusal needs little memory and little work."""

import json
import os
import resource
import subprocess

import pytest
from loads import GOLDEN
from simulator import Machine
from support import PRONY, SANITIZERS, prony, run

pytestmark = pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer needs terabytes of addresses")


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (256 << 20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def refusal(*argv, status=1, **options):
    return prony(*argv, status=status, preexec_fn=cap, **options).stderr


READERS = {
    "view": "view --json {}",
    "clone": "clone -o /dev/null --from {}",
    "replay": "replay {}",
    "compare": "compare --baseline {} true",
    "profile": "profile --baseline {} true",
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("source", ["cat /dev/zero", "tr '\\0' 7 </dev/zero", "yes '# {'"])
def test_input_without_end(reader, source):
    script = f"{source} | {PRONY} {READERS[reader].format('/dev/stdin')}"
    error = run("sh", "-c", script, status=1, preexec_fn=cap).stderr
    assert f"prony {reader}: /dev/stdin" in error and "memory" not in error


@pytest.mark.parametrize("reader", ["replay", "compare", "profile"])
@pytest.mark.parametrize("filling", ["0,", "{},", "["])
def test_json_that_is_small_only_as_text(tmp_path, reader, filling):
    (path := tmp_path / "dense.json").write_text('{"a":[' + filling * (10 << 20) + "0]}")
    error = refusal(*READERS[reader].format(path).split())
    assert "dense.json" in error and "4000000 values" in error


@pytest.mark.parametrize("reader", ["replay", "compare"])
def test_json_within_the_limits_but_not_the_cap(tmp_path, reader):
    (path := tmp_path / "dense.json").write_text('{"a":[' + "{}," * 1_900_000 + "0]}")
    assert "dense.json: out of memory" in refusal(*READERS[reader].format(path).split())


def test_a_compressed_line_of_gigabytes(tmp_path):
    frame = subprocess.check_output(["zstd", "-1"], input=b"7" * (512 << 20))
    (tmp_path / "bomb.csv.zst").write_bytes(4 * frame)
    assert "4 MiB" in refusal("view", "--json", tmp_path / "bomb.csv.zst")


def test_a_window_of_gigabytes(tmp_path):
    packed = subprocess.check_output(["zstd", "--long=31"], input=b"time_s,x\n0,1\n1,2\n")
    (tmp_path / "wide.zst").write_bytes(packed)
    assert "wide.zst" in refusal("view", "--json", tmp_path / "wide.zst")


def test_too_many_meters_and_recordings(tmp_path):
    for name, columns in ("wide.csv", 16385), ("narrow.csv", 1):
        header = "time_s" + "".join(f",m{i}" for i in range(columns))
        (tmp_path / name).write_text(f"{header}\n0{',1' * columns}\n1{',2' * columns}\n")
    assert "16384" in refusal("view", "--json", tmp_path / "wide.csv").replace(",", "")
    for i in range(65):
        os.link(tmp_path / "narrow.csv", tmp_path / f"copy{i}.csv")
    assert "64" in refusal("view", "--json", *tmp_path.glob("copy*"))


def test_too_many_steps(tmp_path):
    profile = {"prony_load": 1, "levels": [{"steps": [{"seconds": 1}] * 100_001}]}
    (tmp_path / "long.json").write_text(json.dumps(profile))
    assert "100000" in refusal("replay", tmp_path / "long.json").replace(",", "")


def test_a_section_of_gigabytes(tmp_path):
    (tmp_path / "board").mkdir()
    with open(tmp_path / "board/app.big.board", "wb") as file:
        file.truncate(2 << 30)
    assert "app.big.board" in refusal("get", "app.*")


def test_a_machine_of_a_billion_cpus(tmp_path):
    machine = Machine(tmp_path / "m")
    machine.put(
        {
            f"sys/devices/system/cpu/{name}": "0-999999999"
            for name in ("online", "possible", "present")
        }
    )
    done = prony("info", "--json", env=machine.sysroot(), status=None, preexec_fn=cap)
    assert (
        "8192" in done.stderr
        if done.returncode
        else json.loads(done.stdout)["topology"]["cpus"] <= 8192
    )


@pytest.mark.parametrize(
    "words, limit",
    [
        ("daemon -i 9us", "10us"),
        ("log -i 2h", "1h"),
        ("stat -r 10001 true", "10000"),
        ("compare -r 10001 true false", "10000"),
        ("compare " + "true " * 33, "32"),
        ("profile -F 20001 true", "20000"),
        ("profile --stack 1MiB true", "64KiB"),
        ("trigger flops -n 1 --workers 4097", "4096"),
        ("trigger mem-read -n 1 --working-set 17GiB", "16GiB"),
        (f"replay --levels 1:1000:1 {GOLDEN}", "101"),
        ("get " + "-e page-faults " * 65, "64"),
    ],
)
def test_an_option_past_its_limit(words, limit):
    assert limit in refusal(*words.split(), status=2).replace(",", "").replace(" ", "")


@pytest.mark.parametrize("words", ["mem-read --working-set 1GiB", "flops --workers 4096"])
def test_a_load_within_the_limits_but_not_the_cap(words):
    assert "prony trigger: " in refusal("trigger", "-n", "1M", *words.split())


def test_a_load_beyond_a_containers_memory_is_refused_and_not_killed(tmp_path):
    machine = Machine(tmp_path / "m")
    for name in "memory.max", "memory/memory.limit_in_bytes":
        machine.file(f"sys/fs/cgroup/{name}", 100 << 20)
    words = "trigger mem-read -n 1M --working-set".split()
    assert "which is 100 MiB" in refusal(*words, "64MiB", env=machine.live())
    prony(*words, "32MiB", env=machine.live())
