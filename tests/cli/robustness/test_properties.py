"""Laws that hold for any input, tried on seeded random ones."""

import json
import random
import shlex
from itertools import accumulate

import pytest
from pytest import approx
from support import prony, prony_json, run, stat_json

MHZ = 2400
HEAD = f"""# prony recording,1
# machine,Example,64,{MHZ},node
# meter,system.busy_s,s,counter,proc-stat,measured
# meter,system.page_faults,,counter,vmstat,measured
# meter,app.a.level,,gauge,a,measured
time_s,system.busy_s,system.page_faults,app.a.level
"""


@pytest.fixture(params=range(8))
def rng(request):
    return random.Random(request.param)


def random_rows(rng):
    """Uneven steps; the gauge has any sign and size, and is sometimes unknown."""
    steps = [rng.uniform(0.05, 0.15) for _ in range(rng.randint(30, 6000))]
    scale = 10.0 ** rng.randint(-9, 12)
    times = accumulate(steps, initial=0)
    busy = accumulate((step * rng.uniform(0, 8) for step in steps), initial=0)
    faults = accumulate((rng.randrange(5000) for _ in steps), initial=0)
    return [
        (round(t, 6), round(s, 6), n, rng.gauss(0, scale) if i < 2 or rng.random() < 0.9 else "")
        for i, (t, s, n) in enumerate(zip(times, busy, faults))
    ]


def text_of(rows):
    return HEAD + "".join(",".join(map(str, row)) + "\n" for row in rows)


def summary(path):
    (recording,) = prony_json("view", path)["recordings"]
    return recording["rows"], recording["meters"]


def test_a_summary_is_that_of_all_the_rows(tmp_path, rng):
    rows = random_rows(rng)
    (tmp_path / "r.csv").write_text(text_of(rows))
    count, meters = summary(tmp_path / "r.csv")
    levels, gauge = [row[3] for row in rows if row[3] != ""], meters["app.a.level"]
    assert (count, gauge["samples"]) == (len(rows), len(levels))
    assert (gauge["min"], gauge["max"]) == approx((min(levels), max(levels)), rel=1e-6, abs=0)
    times = [row[0] for row in rows if row[3] != ""]
    steps = [after - before for before, after in zip(times, times[1:])]
    mean = sum(map(float.__mul__, levels, steps[:1] + steps)) / sum(steps[:1] + steps)
    assert gauge["mean"] == approx(mean, abs=1e-6 * max(map(abs, levels)))
    assert meters["system.page_faults"]["value"] == rows[-1][2]


def test_how_a_file_was_saved_or_split_makes_no_difference(tmp_path, rng):
    rows = random_rows(rng)
    (tmp_path / "plain.csv").write_text(text_of(rows))
    cut = rng.randrange(2, len(rows) - 2)
    encoding, newline = rng.choice(["utf-8", "utf-8-sig", "utf-16"]), rng.choice(["\n", "\r\n"])
    origin = "# prony recording,1\n# origin,2026-01-02T03:04:05Z,5000000000\n"
    for name, part in ("r.csv", rows[:cut]), ("r.1.csv", rows[cut:]):
        text = text_of(part).replace("# prony recording,1\n", origin).replace("\n", newline)
        (tmp_path / name).write_bytes(text.encode(encoding))
        run("zstd", "-q", tmp_path / name)
    assert summary(tmp_path / "plain.csv") == summary(tmp_path / rng.choice(["r.csv", "r.csv.zst"]))


def test_a_file_cut_anywhere_keeps_its_whole_rows(tmp_path, rng):
    rows = random_rows(rng)
    text = text_of(rows)[: rng.randrange(len(text_of(rows[:5])), len(text_of(rows)))]
    (tmp_path / "r.csv").write_text(text)
    whole = text.count("\n") - HEAD.count("\n")
    count, meters = summary(tmp_path / "r.csv")
    assert count in (whole, whole + 1)
    assert meters["system.page_faults"]["value"] == rows[count - 1][2]


def test_a_clone_keeps_all_the_work_whatever_its_step(tmp_path, rng):
    rows = random_rows(rng)
    (tmp_path / "r.csv").write_text(text_of(rows))
    step = f"{rng.randint(100, 5000)}ms"
    text = prony("clone", "-o", "-", "--step", step, "--from", tmp_path / "r.csv").stdout
    steps = json.loads(text)["levels"][0]["steps"]

    def total(*names):
        return sum(step["seconds"] * step.get(name, 0) for step in steps for name in names)

    end_s, busy_s, faults, _ = rows[-1]
    assert sum(step["seconds"] for step in steps) == approx(end_s, rel=2e-3)
    assert total("page-faults") == approx(faults, rel=2e-3)
    assert total("user-cycles", "system-cycles") == approx(busy_s * MHZ * 1e6, rel=2e-3)


def test_a_count_is_the_rate_times_the_time_in_any_units(rng):
    thousands, milliseconds = rng.randint(1, 900), rng.randint(1, 30)
    rate = rng.choice([f"{thousands}k", f"{thousands}000", f"{thousands / 1000}M"])
    time = rng.choice([f"{milliseconds}ms", f"{milliseconds / 1000}s", f"{milliseconds}000us"])
    report = prony_json("trigger", "instructions", "--rate", rate, "--duration", time)
    assert report["target"] == thousands * milliseconds


def test_a_reported_command_can_be_typed_again(rng):
    letters = "ab '\"\\$`;*?#~!(){}<>|&=é日"
    words = ["".join(rng.choices(letters, k=rng.randrange(6))) for _ in range(8)]
    assert shlex.split(stat_json("true", *words)["command"]) == ["true", *words]
