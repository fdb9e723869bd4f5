"""The rules of docs/commands.md, which every command follows."""

import re
from collections import defaultdict

import pytest
from support import prony

COMMANDS = re.findall(r"^  (\w+) ", prony("--help").stdout, re.MULTILINE)
FOLLOW_THEIR_ORIGINALS = {"boost", "temp", "msr"}


def options_of(command):
    """(letter, name, value), with '' for what an option lacks."""
    page = prony(command, "--help").stdout.split("\nOptions:\n")[1]
    return re.findall(r"^  (?:-(\w),|   ) --([\w-]+)(?: (\S+))?", page, re.MULTILINE)


@pytest.fixture(scope="module")
def options():
    assert {"stat", "replay"} <= set(COMMANDS)
    return {command: options_of(command) for command in COMMANDS}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_and_fits(command):
    page = prony(command, "--help").stdout
    assert page == prony("help", command).stdout
    assert page.startswith(f"Usage: prony {command} ")
    assert f"prony {command}" in page.split("Example:")[1]
    assert max(len(line) for line in page.splitlines()) <= 100


@pytest.mark.parametrize("command", COMMANDS)
def test_a_mistake_names_the_command_and_the_likely_option(command):
    done = prony(command, "--hlep", status=2)
    assert not done.stdout
    assert done.stderr.splitlines() == [
        f"prony {command}: there is no option --hlep; did you mean '--help'?",
        f"Try 'prony {command} --help'.",
    ]


@pytest.mark.parametrize("typed, meant", [("sat", "stat"), ("LOG", "log"), ("prof", "profile")])
def test_a_mistyped_command_gets_a_suggestion(typed, meant):
    assert f"no command '{typed}'; did you mean '{meant}'?" in prony(typed, status=2).stderr


def test_an_option_is_the_same_in_every_command(options):
    names, forms = defaultdict(set), defaultdict(set)
    for command in set(COMMANDS) - FOLLOW_THEIR_ORIGINALS:
        for letter, name, value in options[command]:
            names[letter].add(name)
            forms[name].add((letter, value))
    del names[""]
    assert forms.pop("from") == {("", "RECORDING"), ("", "TIME")}  # clone's, and view's with --to
    assert names["o"] == {"output"}
    assert not {letter: found for letter, found in names.items() if len(found) > 1}
    assert not {name: found for name, found in forms.items() if len(found) > 1}


def test_a_value_of_one_kind_is_refused_in_one_way(options):
    hints = {"TIME": "is not a duration", "SIZE": "is not a whole number", "PID": "whole number"}
    for command in COMMANDS:
        operands = ("check", "log.csv") if command == "model" else ()
        for _, name, value in options[command]:
            if value in hints:
                error = prony(command, f"--{name}", "soon", *operands, status=2).stderr
                assert f"prony {command}: --{name}: 'soon' " in error and hints[value] in error


def test_a_reader_of_files_ignores_the_machine(tmp_path):
    (tmp_path / "r.csv").write_text("time_s,x\n0,1\n1,2\n")
    prony("view", "--json", tmp_path / "r.csv", env={"PRONY_SYSROOT": str(tmp_path / "gone")})


def test_log_takes_both_letters_for_its_file(tmp_path):
    for letter in "of":
        prony("log", f"-{letter}", tmp_path / letter, "-i", "10ms", "--count", 2, "--plain")
        assert len((tmp_path / letter).read_text().splitlines()) == 3
