"""`log` records when regions ran, and `view` shows them."""

import csv
import signal

from formula import TIME
from pytest import approx
from region_scripts import REGIONS, machine_with_energy
from simulator import Machine
from support import PRONY, prony, wait_for

COLUMNS = "start_s end_s pid depth path wall_s cpu_s energy_j quality".split()


def spans_in(text):
    rows = csv.reader(line for line in text.splitlines() if line.startswith("# region,"))
    return [dict(zip(COLUMNS, row[1:], strict=True)) for row in rows]


def total(spans, path, column):
    return sum(float(span[column]) for span in spans if span["path"] == path)


def log(*script, options=(), **settings):
    return prony("log", *options, "--", REGIONS, *script, **settings).stdout


def test_each_span_has_its_times_and_modelled_energy(tmp_path):
    env = {**Machine(tmp_path / "m").sysroot(), "PRONY_WATTS": "1:5"}
    script = "+all repeat 3 { +work burn 40 -work +rest sleep 40 -rest } -all"
    spans = spans_in(log(*script.split(), env=env))
    inner = sorted((s for s in spans if s["depth"] == "1"), key=lambda s: float(s["start_s"]))
    assert [span["path"] for span in inner if float(span["wall_s"]) > 0][:2] == [
        "all/work",
        "all/rest",
    ]
    for one, later in zip(inner, inner[1:]):
        assert float(one["start_s"]) < float(one["end_s"]) <= float(later["end_s"])
    assert total(spans, "all/work", "energy_j") == approx(5 * 0.12, rel=0.1)
    assert total(spans, "all/rest", "energy_j") < 0.05 and total(spans, "all/rest", "wall_s") > 0.12
    assert {span["quality"] for span in spans} == {"estimated"}


def test_a_killed_command_keeps_its_earlier_spans(tmp_path, start):
    path, env = tmp_path / "run.csv", machine_with_energy(tmp_path, TIME * 100).sysroot()
    logger = start(PRONY, "log", "-o", path, "--", REGIONS, "+long", "sleep", 60000, env=env)
    wait_for(lambda: path.exists() and "# region" in path.read_text())
    logger.send_signal(signal.SIGTERM)
    logger.wait()
    spans = spans_in(path.read_text())
    assert total(spans, "long", "energy_j") == approx(100 * total(spans, "long", "wall_s"), rel=0.1)
    assert spans[0]["quality"] == "measured"


def test_many_short_calls_make_few_spans():
    spans = spans_in(log(*"repeat 200000 { +tick -tick }".split()))
    assert 1 <= len(spans) < 500


def test_names_stay_text_and_plain_files_stay_plain():
    assert [span["path"] for span in spans_in(log('+=1,"x"\n'))] == ['\'=1,"x"?']
    assert "#" not in log("+a", options=["--plain"])


def test_junk_from_the_command_is_refused():
    done = prony("log", "--", "sh", "-c", "head -c 999 /dev/zero >> $PRONY_REGION_SPANS")
    assert "no more regions are recorded" in done.stderr and not spans_in(done.stdout)
