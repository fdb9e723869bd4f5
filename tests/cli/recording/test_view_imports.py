"""Other programs' logs, and recordings that other programs have saved again."""

import bz2
import csv
import gzip
import io
import lzma
import re
import shutil

import pytest
from pages import page_data, summary
from pytest import approx
from support import ROOT, SHARED, needs_shared, prony, run

GOLDEN = (ROOT / "tests/golden/recording-v1.csv").read_text()
RECORDED = SHARED / "data/recorded/turbostat"
UTC = {"TZ": "UTC"}


def resaved(delimiter=",", decimal=".", before=(), **dialect):
    """As a spreadsheet writes it: every row as wide as the widest."""
    rows = [*before, *csv.reader(io.StringIO(GOLDEN))]
    width, text = max(map(len, rows)), io.StringIO()
    for row in rows:
        cells = [re.sub(r"^(-?\d+)\.(\d+)$", rf"\1{decimal}\2", cell) for cell in row]
        csv.writer(text, delimiter=delimiter, **dialect).writerow(cells + [""] * (width - len(row)))
    return text.getvalue()


TITLE = [["Run time of Tuesday's test"], []]
VARIANTS = {
    "crlf": GOLDEN.replace("\n", "\r\n").encode(),
    "cr": GOLDEN.replace("\n", "\r").encode(),
    "bom": GOLDEN.encode("utf-8-sig"),
    "padded": resaved().encode(),
    "quoted": resaved(quoting=csv.QUOTE_ALL).encode(),
    "semicolons": resaved(";").encode(),
    "decimal commas": resaved(";", ",").encode(),
    "quoted decimal commas": resaved(",", ",").encode(),
    "unicode text": resaved("\t").encode("utf-16"),
    "gzip": gzip.compress(GOLDEN.encode()),
    "two gzip members": gzip.compress(GOLDEN[:99].encode()) + gzip.compress(GOLDEN[99:].encode()),
    "xz": lzma.compress(GOLDEN.encode()),
    "bzip2 of unicode text": bz2.compress(resaved("\t").encode("utf-16")),
    "title": resaved(before=TITLE).encode(),
    "blank rows": GOLDEN.replace("\n", "\n\n").encode(),
    "all at once": resaved(";", ",", TITLE).encode("utf-8-sig"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_saved_again_reads_the_same(tmp_path, variant):
    path = tmp_path / "run.csv"
    path.write_text(GOLDEN)
    expected = summary(path)
    path.write_bytes(VARIANTS[variant])
    assert summary(path) == expected


@pytest.mark.parametrize("name", ["µJ", "Temp (°C)", "Température", "Cost – €"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be"]
)
def test_names_in_each_encoding(tmp_path, name, encoding):
    (path := tmp_path / "run.csv").write_bytes(f"time,{name}\n0,1\n1,2\n".encode(encoding))
    assert list(summary(path)["meters"]) == [name]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_first_accent_comes_late(tmp_path, encoding):
    """In UTF-8, its two bytes lie on either side of the reader's 128 KiB chunks."""
    rows = "time,P\n0,1\n".ljust((256 << 10) - 3, "\n")
    (path := tmp_path / "run.csv").write_bytes(f"{rows}1,é\n2,1\n".encode(encoding))
    assert "'é'" in summary(path)["warnings"][0]


def test_byte_outside_windows_1252(tmp_path):
    (path := tmp_path / "run.csv").write_bytes("time,Lüfter\n0,1\n1,2\n".encode("cp850"))
    assert list(summary(path)["meters"]) == ["L\ufffdfter"]


def test_plain_recording_is_known_by_its_names():
    plain = summary("-", input=GOLDEN[GOLDEN.index("time_s") :])["meters"]
    for name, described in summary("-", input=GOLDEN)["meters"].items():
        assert all(plain[name][key] == described[key] for key in ("value", "unit", "kind"))


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "is empty"),
        (b"time,P\n", "no whole row"),
        (b"volts,amps\n1,2\n", "--time COLUMN"),
        (b"time,P\nnoon,1\n", "line 2: 'noon' is not a time"),
        (b"time,P\n0,1,5\n", "line 2: 3 cells, but the header has 2; are there decimal commas?"),
        (b"time;P\n0;1,234\n", "may mark decimals or thousands"),
        (b"time,P\n2,1\n1,1\n", "line 3: time goes back"),
        (b"time,P\n01/02/2026 10:00,1\n05/06/2026 10:00,1\n", "--dates dmy"),
        (b"0,1\n1,2\n", "has no header"),
        (b"time,state\n0,idle\n", "nothing to plot"),
        (b"PK\3\4...", "save it as CSV"),
        (VARIANTS["gzip"][:-20], "truncated gzip"),
        (VARIANTS["xz"][:-20], "is damaged"),
        (gzip.compress(b""), "is empty"),
        (gzip.compress(b"x" * (5 << 20)), "limit of 4 MiB"),
        ("time,P\n0,\ud8001\n".encode("utf-16", "surrogatepass"), "not valid UTF-16"),
        (b"\x7fELF\2\1\1\0\0", "not text"),
        (b"# prony recording,2\n", "needs a newer prony"),
        (b"x" * (5 << 20), "limit of 4 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusal_names_the_cause(tmp_path, content, cause):
    (tmp_path / "bad.csv").write_bytes(content)
    message = prony("view", tmp_path / "bad.csv", status=1).stderr
    assert "bad.csv" in message and cause in message


@pytest.mark.parametrize(
    "text, warning",
    [
        ("time,P\n0,error\n1,5\n", "1 cell that is not a number, at line 2: 'error'"),
        ("time,P\nsoon,4\n1,5\n", "1 line that is not a row, at line 2: 'soon'"),
        ("time,P\n46024.5,5\n", "a spreadsheet's day numbers"),
        ("time_s,cpu0.cycles\n0,1.2E+12\n1,1.3E+12\n", "may have rounded"),
    ],
)
def test_doubt_is_told(text, warning):
    assert warning in prony("view", "--json", "-", input=text).stderr


@pytest.mark.parametrize(
    "header, first, second",
    [
        ("timestamp", "1767323045", "1767323047"),
        ("timestamp", "1767323045000", "1767323047000"),
        ("Time", "2026-01-02T04:04:05+01:00", "2026-01-02T03:04:07Z"),
        ("Time", "2026/01/02 03:04:05.000", "2026/01/02 03:04:07.000"),
        ("Time", "2 Jan 2026 3:04:05 AM", "02-Jan-2026 03:04:07"),
        ("Date,Time", "02.01.2026,03:04:05", "02.01.2026,03:04:07"),
        ("time (days)", "46024.127835648", "46024.127858796"),
    ],
)
def test_times_of_a_power_meter(header, first, second):
    text = f"{header},Power (W)\n{first},100\n{second},200 W\n"
    recording = summary("-", input=text, env=UTC)
    assert recording["origin_unix_s"] == approx(1767323045, abs=1e-3)
    assert recording["to_s"] == approx(2, abs=1e-3) and not recording["warnings"]
    power = recording["meters"]["Power (W)"]
    assert (power["mean"], power["unit"]) == (150, "W")


def test_times_without_a_date():
    assert summary("-", input="time,P\n23:59:59,1\n00:00:02,1\n")["to_s"] == 3
    assert summary("-", input="t (ms),P\nms,W\n0,1\n250,1\n")["to_s"] == 0.25
    assert summary("-", "--time", "x", input="P,x\n1,0\n1,4\n")["to_s"] == 4


@needs_shared
@pytest.mark.parametrize(
    "name, cpus, means",
    [
        ("i7-1260p", 16, [0.21, 1664.5, 2496.13, 1.34]),
        ("xeon-e3-1285l-v4", 8, [0.84, 1140.7, 3392.17, 6.69]),
        ("epyc-9354-2s", 128, [0.16, 1594.5, 3250.04, 197.21]),
    ],
)
def test_real_turbostat(name, cpus, means):
    data = page_data(RECORDED / f"{name}.intervals.txt")
    (recording,) = data["recordings"]
    assert (recording["cpus"], recording["rows"], recording["warnings"]) == (cpus, 23, [])
    assert f"cpu{cpus - 1}.busy_pct" in recording["meters"]
    for quantity, mean in zip(["busy_pct", "clock_mhz", "tsc_mhz", "package_power_w"], means):
        expected = approx(mean, rel=1e-3, abs=0.005)
        assert recording["meters"][f"system.{quantity}"]["mean"] == expected
    assert recording["summary"]["energy_j"]["value"] == approx(means[-1] * 23 * 5, rel=0.01)


@needs_shared
def test_real_wall_meter():
    recording = summary(RECORDED / "epyc-9354-2s.wall-meter.csv")
    power = recording["meters"]["P"]
    assert (power["samples"], power["mean"], power["unit"]) == (115, approx(289.66, rel=0.002), "W")
    assert "line 117: 'Interrupted'" in recording["warnings"][0]


def test_turbostat_without_times():
    interval = "Core\tCPU\tBusy%\tCoreTmp\tPkg_J\n-\t-\t50\t61\t40\n4\t0\t75\t61\t40\n4\t1\t25\n"
    assert "5 s apart" in summary("-", input=3 * interval)["warnings"][0]
    recording = summary("-", "-i", "2s", input=3 * interval)
    assert (recording["to_s"], recording["cpus"], recording["warnings"]) == (6, 2, [])
    means = {name: meter["mean"] for name, meter in recording["meters"].items()}
    assert (means["cpu1.busy_pct"], means["core0.temp_c"], means["package0.power_w"]) == (
        25,
        61,
        20,
    )


def test_perf_stat():
    text = """# started on Fri Jan  2 03:04:05 2026

     1.000000000,500.00,msec,task-clock,500000000,100.00,0.5,CPUs utilized
     1.000000000,<not supported>,,cycles,0,100.00,,
     1.000000000,30.00,Joules,power/energy-pkg/,1000000000,100.00,,
     1.000000000,800,,cpu/event=0x3c,umask=0/,500000000,50.00,,
     2.000000000,<not counted>,msec,task-clock,0,100.00,,
     2.000000000,10.00,Joules,power/energy-pkg/,1000000000,100.00,,
     2.000000000,<not counted>,,cpu/event=0x3c,umask=0/,0,0.00,,
"""
    recording = summary("-", input=text, env=UTC)
    assert (recording["origin_unix_s"], recording["warnings"]) == (1767323045, [])
    assert {
        name: (meter["value"], meter["unit"], meter["mean"], meter["quality"])
        for name, meter in recording["meters"].items()
    } == {
        "task-clock": (0.5, "s", 0.25, "measured"),
        "power/energy-pkg/": (40, "J", 20, "measured"),
        "cpu/event=0x3c,umask=0/": (800, "", 800, "estimated"),
    }


@pytest.mark.parametrize("place, name", [("CPU3", "cpu3"), ("S1,8", "package1"), ("N0,8", "numa0")])
def test_perf_stat_by_place(place, name):
    meters = summary("-", input=f"0.500000000,{place},7,,cs,1,100.00,,\n")["meters"]
    assert meters[f"{name}.cs"]["mean"] == 14


@pytest.mark.skipif(not shutil.which("perf"), reason="needs perf")
def test_real_perf_stat(tmp_path):
    path = tmp_path / "perf.csv"
    options = ["-I", 50, "-x,", "-e", "page-faults", "-o", path]
    if run("perf", "stat", *options, "sleep", 0.2, status=None).returncode != 0:
        pytest.skip("perf may not count here")
    (meter,) = summary(path)["meters"].values()
    assert meter["value"] == sum(map(int, re.findall(r"\.\d{9},(\d+),", path.read_text()))) > 0
