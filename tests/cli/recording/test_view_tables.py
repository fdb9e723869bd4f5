"""What other programs' tables mean: their series, units, counters, gaps and odd lines."""

import json
import random
import re

import pytest
from pages import record, summary, ticks
from pytest import approx
from support import SHARED, needs_shared, prony

BERLIN = {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}


def table(header, rows):
    return "".join(f"{line}\n" for line in [header, *(",".join(map(str, row)) for row in rows)])


def read(text, *options, **environment):
    return summary("-", *options, input=text, **environment)


def values(recording):
    return {name: meter["value"] for name, meter in recording["meters"].items()}


def figures(recording, *names):
    return [recording["summary"][name]["value"] for name in names]


@pytest.mark.parametrize(
    "key, first, second", [("index", 0, 1), ("card", "left", "right"), ("GPU", 3, 7)]
)
@pytest.mark.parametrize("layout", ["same time", "bursts", "blocks"])
def test_keyed_rows_are_separate_series(key, first, second, layout):
    lag = 0.002 * (layout == "bursts")
    rows = [row for t in range(5) for row in ((t, first, 250), (t + lag, second, 40))]
    if layout == "blocks":
        rows.sort(key=lambda row: row[1])
    recording = read(table(f"time,{key},draw [W]", rows))
    assert values(recording) == {
        f"draw [W] {{{key}={first}}}": approx(250),
        f"draw [W] {{{key}={second}}}": approx(40),
    }
    assert figures(recording, "power_w", "energy_j") == approx([290, 4 * 290])
    assert (recording["rows"], recording["warnings"]) == (10, [])


def test_a_column_that_numbers_each_time_s_rows_is_a_key():
    rows = [(t, line, 5 + line) for t in range(4) for line in range(2 if t < 2 else 1)]
    assert values(read(table("time,TTY,rate", rows))) == {"rate {TTY=0}": 5, "rate {TTY=1}": 6}


def test_two_keys_and_a_redundant_one():
    rows = [(t, h, c, f"{h}-{c}", c) for t in range(3) for h in "ab" for c in range(3)]
    recording = read(table("time,host,cpu,label,load", rows))
    assert values(recording) == {
        f"load {{host={h},cpu={c}}}": approx(c) for h in "ab" for c in range(3)
    }
    assert "'label'" in recording["warnings"][0]


def test_sensors_that_report_when_they_like():
    shuffler = random.Random(1)
    names = [shuffler.choice(["a_w", "b_mw"]) for _ in range(30)]
    rows = [(name, 500, f"2026-01-02T10:00:{t:02}Z") for t, name in enumerate(names)]
    assert values(read(table("entity_id,state,last_changed", rows))) == {
        "state {entity_id=a_w}": approx(500),
        "state {entity_id=b_mw}": approx(0.5),
    }


@pytest.mark.parametrize("name", ["cpu", "cpu_usage", "phase"])
@pytest.mark.parametrize("rows_a_time", [1, 3])
def test_a_measurement_is_no_key(name, rows_a_time):
    shuffler = random.Random(1)
    cells = [f"step {i // 40}" if name == "phase" else shuffler.randrange(100) for i in range(120)]
    rows = [(i // rows_a_time, cell, 5) for i, cell in enumerate(cells)]
    recording = read(table(f"time,{name},P", rows))
    assert values(recording)["P"] == approx(5) and len(recording["meters"]) <= 2
    assert ("averaged 80 rows" in str(recording["warnings"])) == (rows_a_time == 3)


def test_devices_that_nothing_names():
    text = table("time,P", [row for t in range(4) for row in ((t, 300), (t, 20))])
    assert "--key position" in prony("view", "-", input=text, status=1).stderr
    assert values(read(text, "--key", "position")) == {"P {position=0}": 300, "P {position=1}": 20}
    assert values(read(text, "--key", "none")) == {"P": 160}
    assert "'gpu'" in prony("view", "-", "--key", "gpu", input=text, status=1).stderr


def test_options_settle_what_is_ambiguous():
    assert values(read("time;P\n0;1,234\n", "--decimal", "comma")) == {"P": 1.234}
    assert values(read("time;P\n0;1,234\n", "--decimal", "point")) == {"P": 1234}
    text = "time,P\n01/02/2026 10:00,1\n01/03/2026 10:00,1\n"
    assert [read(text, "--dates", o)["to_s"] for o in ("mdy", "dmy")] == [86400, 28 * 86400]
    assert values(read("time,sent\n0,10\n1,30\n2,70\n", "--counter", "sent")) == {"sent": 60}


@pytest.mark.parametrize(
    "name, cell, value, unit",
    [
        *((name, 5, 5, "W") for name in ["P [W]", "Pkg(Watt)", "Load/W", "p_watts", "P (W) avg"]),
        ("Power (kW)", 5, 5000, "W"),
        ("POWER_MW", 5, 0.005, "W"),
        ("Grid (MW)", 5, 5e6, "W"),
        ("GPU0 (mWatts)", 5, 0.005, "W"),
        ("Load", "1.5 kW", 1500, "W"),
        ("FREQ (MHZ)", 5, 5, "MHz"),
        ("freq_khz", 5000, 5, "MHz"),
        ("Die [°C]", 5, 5, "C"),
        ("Throttled [Yes/No]", "Yes", 1, ""),
        *((name, 5, 5, "") for name in ["reads/s", "Phase A", "GFLOPS/W", "ops_per_watt"]),
    ],
)
def test_units(name, cell, value, unit):
    meter = read(table(f"time,{name}", [(0, cell), (1, cell)]))["meters"][name]
    assert (meter["value"], meter["unit"]) == (approx(value), unit)


def test_rows_of_groups_and_of_units():
    text = ",Socket 0,,Socket 1,\ntime,Draw,Heat,Draw,Heat\nms,kW,°C,kW,°C\n"
    recording = read(text + "0,1,50,2,60\n500,1,50,2,60\n")
    assert list(values(recording).items())[2:] == [("Socket 1 Draw", 2000), ("Socket 1 Heat", 60)]
    assert (recording["to_s"], *figures(recording, "power_w")) == (0.5, 3000)


@pytest.mark.parametrize(
    "name, cells, joules, warning",
    [
        ("PKG_ENERGY (J)", [700, 720, 740, 760], 60, ""),
        ("Meter (kWh)", [9, 9, 9.001, 9.001], 3600, ""),
        ("energy_uj", [7e6, 8e6, 9e6, 1e6, 2e6], 3, "reset"),
        ("Energy (J)", [12, 8, 11, 9], 40, "since the row before"),
    ],
)
def test_energy_columns(name, cells, joules, warning):
    recording = read(table(f"time,{name}", enumerate(cells)))
    assert figures(recording, "energy_j") == approx([joules])
    assert warning in str(recording["warnings"]) and bool(warning) == bool(recording["warnings"])


def test_energy_for_each_row_that_happens_to_rise():
    rows = [(t, watts, watts) for t, watts in enumerate([50, 60, 60, 61, 61])]
    assert values(read(table("time,power_w,energy_j", rows)))["energy_j"] == approx(292)


@pytest.mark.parametrize(
    "columns, chosen",
    [
        ("power.limit [W],power.draw [W]", [1]),
        ("IA Power (W),Processor Power_0 (W),Processor Power_1 (W)", [1, 2]),
        ("CPU (W),GPU (W),Total (W)", [2]),
        ("System Agent Power [W],CPU Package Power [W],Total Graphics Power [W]", [1]),
        ("Power 1 (W),Power 5 (W)", [0]),
    ],
)
def test_the_summary_names_its_power(columns, chosen):
    names = columns.split(",")
    recording = read(table(f"time,{columns}", [[t, *[10] * len(names)] for t in range(3)]))
    power = recording["summary"]["power_w"]
    assert (power["meters"], power["value"]) == ([names[i] for i in chosen], 10 * len(chosen))


def test_means_are_weighted_by_time():
    slow, fast = [(t, 100) for t in range(0, 90, 10)], [(t, 400) for t in ticks(10, start=90)]
    joules = 80 * 100 + 10 * 250 + 9.9 * 400
    for rows in slow + fast, [(round(99.9 - t, 1), watts) for t, watts in reversed(slow + fast)]:
        recording = read(table("time,P", rows))
        assert figures(recording, "energy_j") == approx([joules]) and not recording["warnings"]


@pytest.mark.parametrize("before", [1, 30])
def test_a_gap_is_left_out_and_named(before):
    recording = read(table("time,P", [(t, 50) for t in [*range(before), *range(900, 931)]]))
    assert figures(recording, "energy_j") == approx([50 * (before - 1 + 30)])
    assert f"from {before - 1} s to 900 s" in recording["warnings"][0]


def test_the_clock_is_weighted_by_busy_time(tmp_path):
    clock = {"system.clock_mhz": lambda t: 3240 if t < 2 else 3600}
    for weights in (
        {"system.busy_pct": lambda t: 100 * (t < 2)},
        {"system.clock_time_s": lambda t: min(t, 1.9), "system.busy_pct": lambda t: 50},
    ):
        recording = summary(record(tmp_path / "run.csv", clock | weights, ticks(10)))
        assert figures(recording, "clock_mhz") == approx([3240])


def test_energy_is_that_of_every_package_and_of_a_sensor_that_works(tmp_path):
    meters = {f"package{i}.energy_j": lambda t, i=i: (10 + i) * t for i in range(3)}
    meters |= {"system.energy_j": lambda t: 7, "system.wall_energy_estimate_j": lambda t: 99 * t}
    energy = summary(record(tmp_path / "run.csv", meters, range(11)))["summary"]["energy_j"]
    assert (energy["value"], energy["meters"]) == (330, list(meters)[:3])


@pytest.mark.parametrize(
    "day, times, zone, seconds",
    [
        ("03-29", ["01:58", "01:59", "03:00", "03:01"], BERLIN, 180),
        ("10-25", ["02:58", "02:59", "02:00", "02:01"], BERLIN, 180),
        ("10-25", ["01:59", "02:30", "02:59", "02:00", "02:30"], BERLIN, 5460),
        ("03-29", ["01:58", "01:59", "02:00", "02:01"], BERLIN, 180),
        ("03-29", ["01:58", "01:59", "03:00", "03:01"], {"TZ": "UTC"}, 3780),
    ],
)
def test_summer_time(day, times, zone, seconds):
    text = table("time,P", [(f"2026-{day} {time}", 1) for time in times])
    assert read(text, env=zone)["to_s"] == seconds


@pytest.mark.parametrize(
    "odd",
    [
        "2026-02-31 10:00:02,9,9",
        "2026-02-01 24:59:00,9,9",
        "31 Feb 2026 10:00:02,9,9",
        "2026-02-01 09:00:00,9,9",
        "2026-02-01 10:00:02,9,9,9",
        '2026-02-01 10:00:02,"9,4',
        "2026-02-01 10:00:02,9\0\0\0\0",
        "2026-02-01 10:00:02,1.2.3,4",
        "17,9,9",
        "Interrupted",
    ],
)
def test_one_odd_line_costs_only_itself(odd):
    lines = [f"2026-02-01 10:00:0{second},4,4\n" for second in range(6)]
    recording = read("".join(["time,a,b\n", *lines[:2], f"{odd}\n", *lines[3:]]))
    assert values(recording) == {"a": 4, "b": 4} and recording["to_s"] == 5
    assert all("line 4" in warning for warning in recording["warnings"]) and recording["warnings"]


@pytest.mark.parametrize(
    "text, warning",
    [
        (
            "# host;timestamp;P\nbox;2026-01-02 10:00:00 UTC;30\nbox;2026-01-02 10:00:01 UTC;50\n",
            "'host'",
        ),
        ('"t (sec)","P"\n"  1.0","  30.0"\n"  2.0","  50.0"\n', ""),
        ("sep=;\nTime;P\nTime,P\n1;30\n2;50\n", "line 3"),
        ("time,version,P\n1,3.10.12,30\n2,3.10.12,50\n", "'version'"),
        ("2026/01/02 10:00:00, 30 W\n2026/01/02 10:00:01, 50 W\n", "no header"),
        ("time,P\n1,30\ntime,P\n2,50\n", ""),
        ('"Cmdline:","dstat","Date:","today"\ntime,P\n31-12 23:59:59,30\n01-01 00:00:00,50\n', ""),
        ("time,P\n1,30\n2,50\n,CPU: Xeon\n", "',CPU: Xeon'"),
        ("# t;P\n1;30\n2;50\n# t;CPU*\n1;5;6\n2;5;6\n", "2 rows with more cells"),
        ("time,P\n10:00:00:50,30\n10:00:00:900,50\n", ""),
    ],
)
def test_headers(text, warning):
    recording = read(text)
    assert list(values(recording).values()) == [approx(40)]
    assert warning in str(recording["warnings"]) and bool(warning) == bool(recording["warnings"])


def test_a_point_that_may_mark_thousands():
    text = "time;P\n1;2.400\n2;2.400\n"
    assert values(read(text)) == {"P": 2.4} and "--decimal comma" in read(text)["warnings"][0]
    settled = read(text, "--decimal", "comma")
    assert (values(settled), settled["warnings"]) == ({"P": 2400}, [])


def test_a_new_header_begins_a_new_table():
    text = "# t;n;a\n1;1;5\n2;1;5\n# t;n;dev;b\n1;2;x;6\n1;2;y;7\n2;2;x;6\n2;2;y;7\n# t;n\n1;3\n"
    assert values(read(text)) == {
        **{"n": 1, "a": 5, "n {dev=x}": 2, "b {dev=x}": 6, "n {dev=y}": 2, "b {dev=y}": 7},
        "n {table=2}": 3,
    }


def test_turbostat_with_no_cpu_column():
    header, whole = "Busy%\tBzy_MHz\tPkgWatt\n", "40\t3000\t70\n"
    recording = read(3 * f"{header}{whole}70\t3100\t45\n10\t2300\t25\n", "-i", "2s")
    assert (recording["rows"], *figures(recording, "power_w", "energy_j")) == (3, 70, 420)
    assert values(recording)["package1.power_w"] == 25
    assert read(header + 3 * whole)["rows"] == 3


def test_turbostat_scopes_and_its_own_interval():
    rows = ["Core CPU IRQ Cor_J Pkg_J", "- - 9 24 80", "0 0 1 8 48", "0 2 2", "9 1 6 16 32"]
    recording = read("8.000000 sec\n" + "".join(row.replace(" ", "\t") + "\n" for row in rows))
    assert (
        values(recording).items()
        >= {
            **{
                "package0.power_w": 6,
                "package1.power_w": 4,
                "core0.power_w": 1,
                "core1.power_w": 2,
            },
            "cpu2.IRQ": 2,
        }.items()
    )
    assert "Core 9" in recording["meters"]["core1.power_w"]["note"]
    assert figures(recording, "energy_j") == [80] and not recording["warnings"]


@pytest.mark.parametrize(
    "line, name",
    [
        ("{},12,25,Joules,power/energy-pkg/,1000,100,00,,", "power/energy-pkg/"),
        ("{},S1,8,12,25,Joules,e,0,40%,1000,100,00,,", "package1.e"),
        ("{},12.25,Joules,e,/web,1000,100.00,,", "e {cgroup=/web}"),
        (
            '{{"interval": {}, "cpu": "2", "counter-value": "12.25", "unit": "Joules", '
            '"event": "e", "pcnt-running": 100.00}}',
            "cpu2.e",
        ),
    ],
)
def test_perf_layouts(line, name):
    recording = read("".join(line.format(f"{t}.000000000") + "\n" for t in (1, 2)))
    assert values(recording) == {name: 24.5} and not recording["warnings"]
    assert recording["meters"][name]["quality"] == "measured"


def damage(shuffler, cells):
    column = shuffler.randrange(1, len(cells))
    return shuffler.choice(
        [
            ["later", *cells[1:]],
            ["-5", *cells[1:]],
            [*cells, "7"],
            cells[:column],
            [*cells[:column], "\0\0\0"],
            *([*cells[:column], odd, *cells[column + 1 :]] for odd in ("oops", "1.2.3", "7 pears")),
        ]
    )


@pytest.mark.parametrize("seed", range(40))
def test_nothing_is_dropped_without_a_warning(seed):
    """Each cell is a sample of its column, or else a warning names its line or its column."""
    shuffler = random.Random(seed)
    makers = {
        "level": lambda: f"{shuffler.uniform(-9, 9):.2f}",
        "draw (kW)": lambda: f"{shuffler.uniform(0, 900):.1f} W",
        "hot": lambda: shuffler.choice(["Yes", "No"]),
        "note": lambda: shuffler.choice(["fine", "2.1.0"]),
    }
    names = shuffler.choices(list(makers), k=shuffler.randint(1, 6)) + ["level"]
    header = [f"{i}-{name}" for i, name in enumerate(names)]
    devices = [[f"d{i}"] for i in range(shuffler.randint(2, 4))] if seed % 2 else [[]]
    rows = [[str(t), *d, *(makers[n]() for n in names)] for t in range(40) for d in devices]
    damaged = {i: damage(shuffler, rows[i]) for i in shuffler.sample(range(8, len(rows), 2), 3)}
    if seed % 2:  # an odd key only makes one more series
        damaged = {i: row for i, row in damaged.items() if row[1:2] == rows[i][1:2]}
    text = table(
        ",".join(["time", *(["device"] * (seed % 2)), *header]),
        [damaged.get(i, row) for i, row in enumerate(rows)],
    )

    recording = read(text)
    warnings = " ".join(recording["warnings"])
    named = {int(line) - 2 for line in re.findall(r"line (\d+)", warnings)}
    assert named <= set(damaged)
    for at, (name, column) in enumerate(zip(names, header), 1 + seed % 2):
        meters = [m for key, m in recording["meters"].items() if key.startswith(column)]
        if name == "note":
            assert not meters and f"'{column}'" in warnings
        else:
            assert len(rows) - len(named) <= sum(meter["samples"] for meter in meters) <= len(rows)
            assert named >= {i for i, row in damaged.items() if row[at : at + 1] != [rows[i][at]]}


@needs_shared
@pytest.mark.parametrize(
    "name, expected",
    [
        ("two-gpus.csv", [300, 20]),
        ("series-as-rows.csv", [30, 80]),
        ("turbostat-show.txt", [80, 3900]),
        ("turbostat-summary.txt", [82]),
        ("turbostat-sockets.txt", [50, 30]),
        ("two-headers.csv", [100, 200]),
        ("turbostat-joules.txt", [10, 100]),
        ("summer-time.csv", [18000]),
        ("cumulative.csv", [20, 10]),
        ("kilowatts.csv", [360, 21600]),
        ("uneven.csv", [14000]),
        ("gap.csv", [12000]),
        ("two-packages.csv", [2500]),
        ("limit-before-draw.csv", [225]),
        ("perf-decimal-comma.csv", [39.04]),
        ("yes-no.csv", [0.5]),
        ("nul-bytes.csv", [99900]),
        ("version-column.csv", [40]),
        ("hash-header.csv", [15]),
        ("padded-quotes.csv", [40]),
        ("stray-line.csv", [40]),
        ("perf-interval.json", [1.8]),
        ("no-header.csv", [40]),
    ],
)
def test_layouts_of_real_programs(name, expected):
    recording = summary(SHARED / "cases" / name, env=BERLIN)
    found = [*values(recording).values(), *figures(recording, *recording["summary"])]
    assert all(approx(value) in found for value in expected), json.dumps(found)
