"""prony compare: parameters, setup, input, shells, failures, and the exported table."""

import csv
import json
import os
import re
from statistics import mean, median

import pytest
from support import prony, prony_json


def compare(*argv, **options):
    return prony_json("compare", "-w", 0, "-r", 2, *argv, **options)


def field(report, key):
    return [entry[key] for entry in report["commands"]]


def test_lists_combine_wherever_they_stand():
    report = compare("true {a}{b} {c}", "-L", "a", r"x\,y,{b}", ": {b}", "-L", "b", "1,")
    assert field(report, "command") == [
        *("true x,y1 {c}", ": 1", "true {b}1 {c}", ": 1"),
        *("true x,y {c}", ": ", "true {b} {c}", ": "),
    ]
    assert field(report, "parameters")[2] == {"a": "{b}", "b": "1"}
    assert field(report, "name")[:2] == [None, ": 1 (a = x,y)"]


@pytest.mark.parametrize(
    "scan, values",
    [("1 3", "1 2 3"), ("0.1 0.3 -D 0.1", "0.1 0.2 0.3"), ("0 9 -D 4", "0 4 8"), ("7 7", "7")],
)
def test_a_scan_reaches_its_end(scan, values):
    report = compare("-P", "n", *scan.split(), "-n", "size {n}", "true {n}")
    assert field(report, "name") == [f"size {value}" for value in values.split()]


def test_names_are_given_in_order_and_find_their_baseline(tmp_path):
    saved = tmp_path / "saved"
    assert field(compare("-n", "a", "true", "sleep 0"), "name") == ["a", None]
    compare("--save", saved, "-n", "slow", "sleep 0.2", "-n", "quick", "true")
    report = compare("--baseline", saved, "--tolerance", 1e6, "-n", "slow", "true")
    assert field(report, "to_baseline")[0]["ratios"]["cmd.wall_s"]["value"] < 0.5
    done = prony("compare", "--baseline", saved, "-n", "new", "true", status=1)
    assert "has no runs of 'new'" in done.stderr


def test_each_command_has_its_own_prepare_between_one_setup_and_cleanup(tmp_path):
    s, c, x, y, a, b = (f"printf {letter} >>log" for letter in "scxyab")
    compare("-s", s, "-c", c, "--prepare", x, "-p", y, a, b, cwd=tmp_path)
    assert re.fullmatch("s(xayb|ybxa){2}c", (tmp_path / "log").read_text())


def test_a_command_always_runs_under_its_own_setup(tmp_path):
    hooks = "-s", "test ! -e built && echo {n} >built", "-c", "grep {n} built && rm built"
    prony("compare", "-r", 5, "-L", "n", "1,2,3", *hooks, "grep {n} built", cwd=tmp_path)
    assert not (tmp_path / "built").exists()


def test_cleanup_follows_a_failure_and_its_own_failure_keeps_the_report(tmp_path):
    done = prony("compare", "-c", "touch cleaned", "false", cwd=tmp_path, status=1)
    assert (tmp_path / "cleaned").exists() and "'false' failed" in done.stderr
    done = prony("compare", "-r", 2, "-c", "echo busy >&2; exit 4", "true", status=1)
    assert "medians of 2 runs" in done.stdout
    assert "--cleanup 'echo busy >&2; exit 4' failed" in done.stderr and "\n    busy" in done.stderr


def test_every_run_reads_the_input_from_its_start(tmp_path):
    (tmp_path / "1.txt").write_text("one")
    compare("-L", "n", 1, "--input", "{n}.txt", "-p", "cat", "cat >>log", cwd=tmp_path)
    assert (tmp_path / "log").read_text() == "oneone"
    os.mkfifo(tmp_path / "fifo")
    for name, complaint in ("fifo", "can read again"), ("gone", "cannot read gone: No such"):
        assert complaint in prony("compare", "--input", name, "cat", cwd=tmp_path, status=1).stderr


def test_the_shell_can_be_chosen(tmp_path):
    assert compare("-S", "bash --norc", "-p", "[[ a ]]", "[[ $BASH ]]")["shell"]
    assert compare("--shell", "default", "true")["shell"]
    assert not compare("-N", r"""touch 'a b' "c\"" $d\ * """, cwd=tmp_path)["shell"]
    assert sorted(os.listdir(tmp_path)) == ["$d *", "a b", 'c"']
    assert "quote that is not closed" in prony("compare", "-N", "true '", status=1).stderr
    assert "cannot run 'nosh'" in prony("compare", "-S", "nosh", "true", status=1).stderr


def test_a_failure_shows_the_end_of_its_standard_error():
    done = prony("compare", r"seq 100000 >&2; printf 'a\033[2J\0b' >&2; exit 3", status=1)
    assert done.stderr.endswith("    100000\n    a?[2J?b\n") and len(done.stderr) < 5000


def test_ignored_failures_are_counted():
    report = compare("-i", "exit 3", "kill -9 $$", "true")
    assert field(report, "exit_codes") == [[3, 3], [137, 137], [0, 0]]
    assert "#1 failed in 2 of 2 runs, first with exit status 3" in report["warnings"]
    prony("compare", "--ignore-failure", "-p", "false", "true", status=1)


def test_output_is_shown_on_request():
    done = prony("compare", "-w", 0, "-r", 2, "--show-output", "-n", "x", "echo a; echo b >&2")
    assert done.stdout.startswith("a\na\n#1  x") and done.stderr == "b\nb\n"


def test_the_number_of_runs_has_bounds():
    def runs(*argv):
        return field(prony_json("compare", "-w", 0, *argv, "true"), "runs")[0]

    assert runs("-M", 4) == 4 and runs("-m", 13, "--duration", "1us") == 13


def test_the_csv_agrees_with_the_runs(tmp_path):
    exports = "--export-csv", "t.csv", "--export-json", "t.json"
    done = prony("compare", "-r", 9, *exports, "-L", "s", "0,0.01", "sleep {s}", cwd=tmp_path)
    assert re.search("median +\\+- +min +max +user +system +memory", done.stdout)
    rows = list(csv.DictReader((tmp_path / "t.csv").open()))
    entries = json.loads((tmp_path / "t.json").read_text())["commands"]
    assert [row["parameter_s"] for row in rows] == ["0", "0.01"]
    for row, entry in zip(rows, entries):
        samples = entry["samples"]
        for summary in mean, median, min, max:
            assert float(row[summary.__name__]) == pytest.approx(summary(samples["cmd.wall_s"]))
        assert float(row["user"]) == pytest.approx(median(samples["cmd.user_s"]))
        assert float(row["peak_rss_bytes"]) == median(samples["cmd.peak_rss_bytes"]) > 100_000
        assert entry["meters"]["cmd.wall_s"]["max"] == max(samples["cmd.wall_s"])


def test_a_parameter_may_look_like_an_option():
    report = prony_json(
        "compare", "-w", 0, "-r", 2, "-L", "o", "-1,-r", "-P", "n", -1, -1, "true {o} {n}"
    )
    assert field(report, "command") == ["true -1 -1", "true -r -1"]


def test_the_markdown_of_a_gate_has_the_warnings_and_admits_doubt():
    argv = "-w", 0, "-r", 2, "-i", "--tolerance", "0%", "--export-markdown", "-", "true", "false"
    table, warnings = prony("compare", *argv).stdout.split("\n\n", 1)
    heading, alignment, _, second = (row.split("|") for row in table.splitlines())
    assert alignment[heading.index(" median ")] == "--:" and second[-2] == " unclear "
    assert "- #2 failed in 2 of 2 runs" in warnings


def test_discarded_error_output_is_mentioned(tmp_path):
    script = "seq 100000 >&2; ! test -e ran && touch ran"
    assert "use --show-output" in prony("compare", script, cwd=tmp_path, status=1).stderr


def test_text_stays_text_in_the_exports():
    names = ['=1+1, "a";@b', "a\\|b `c` <i>*d*\n[e](f)"]
    argv = "compare", "-w", 0, "-r", 2, "-n", names[0], "-n", names[1], "true", "true"
    rows = list(csv.reader(prony(*argv, "--export-csv", "-").stdout.splitlines()))
    assert [row[0] for row in rows[1:]] == ["'=1+1, \"a\";'@b", names[1].replace("\n", " ")]

    lines = prony(*argv, "--export-markdown", "-").stdout.split("\n\n")[0].splitlines()
    assert lines[3].startswith(r"| a\\\|b \`c\` \<i\>\*d\* \[e\](f) |")
    assert len(lines) == 4 and len({re.sub(r"\\.", "", line).count("|") for line in lines}) == 1


@pytest.mark.parametrize(
    "argv, complaint",
    [
        ("-L n", "needs a value: NAME A,B"),
        ("-L n 1 -L n 2 a", "given twice"),
        ("-L {n} 1 a", "is not a name"),
        ("a -P n 1", "needs a value: NAME MIN MAX"),
        ("-P n 3 1 a", "less than the minimum"),
        ("-P n 1 x a", "'x' is not a decimal number"),
        ("-P n 0.1 0.5 a", "needs --parameter-step-size"),
        ("-P n 1 2 -D 0 a", "more than 0"),
        ("-P n 1 999999999999 a", "at most 32"),
        ("-D 2 a", "needs --parameter-scan"),
        ("-n x -n y a", "2 names for 1"),
        ("-p x -p y a b c", "once for each of the 3"),
        ("-m 5 -M 4 a", "more than --max-runs"),
        ("--export-csv f --export-json f a", "overwrite another"),
        ("--input f --export-csv f a", "overwrite the input"),
    ],
)
def test_wrong_usage(argv, complaint):
    assert complaint in prony("compare", *argv.split(), status=2).stderr
