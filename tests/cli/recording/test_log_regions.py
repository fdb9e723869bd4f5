"""`log` records when regions ran, and `view` shows them."""

import csv
import signal

import pytest
from browser import Page, chromium  # noqa: F401
from formula import TIME
from pytest import approx
from region_scripts import REGIONS, machine_with_energy
from simulator import Machine
from support import PRONY, ROOT, prony, prony_json, wait_for

GOLDEN = ROOT / "tests/golden/recording-regions-v1.csv"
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


def viewed(path):
    (recording,) = prony_json("view", path)["recordings"]
    return {region["path"]: region for region in recording["regions"]}, recording["warnings"]


@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_view_joins_pieces_and_totals_each_region(tmp_path, encoding, newline):
    (tmp_path / "run.csv").write_text(GOLDEN.read_text(), encoding=encoding, newline=newline)
    regions, warnings = viewed(tmp_path / "run.csv")
    assert not warnings and regions["solve"]["bands"] == [[0.2, 1.8, 1.6, 1.2, 40]]
    assert [band[4] for band in regions["solve/<b>step</b>"]["bands"]] == [10, 15]
    assert regions["solve/<b>step</b>"]["energy_j"] == 25 and regions["=save"]["energy_j"] is None


def test_view_keeps_the_energy_of_very_many_spans_and_skips_damaged_ones(tmp_path):
    rows = (
        f"# region,{i / 100},{i / 100 + 0.004},7,0,tick,0.004,0,0.5,measured" for i in range(30000)
    )
    text = GOLDEN.read_text() + "\n".join(rows) + "\n# region,2,1,7,0,back,1,1,,\n"
    (tmp_path / "run.csv").write_text(text)
    regions, warnings = viewed(tmp_path / "run.csv")
    assert len(regions["tick"]["bands"]) <= 5000 and regions["tick"]["energy_j"] == approx(15000)
    assert "back" not in regions and "# region" in warnings[0]


@pytest.mark.heavy
def test_the_page_draws_bands_with_their_energy(tmp_path, chromium):  # noqa: F811
    prony("view", GOLDEN, "-o", tmp_path / "run.html")
    page = Page(chromium, (tmp_path / "run.html").as_uri())
    assert page.texts(".chart h2")[-1] == "Regions"
    keys = page.texts(".chart:last-child .key")
    assert keys[0].startswith("solve40") and keys[1].startswith("solve/<b>step</b>25")
    plot = page.find(".chart:last-child .plot")[0]
    page.mouse().move_to_element_with_offset(plot, 0, -plot.size["height"] // 2 + 12).perform()
    (pointed,) = page.texts(".chart:last-child .key")
    assert pointed.startswith("solve40") and "CPU time 1.2" in pointed
