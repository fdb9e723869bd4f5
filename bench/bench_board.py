"""one meter read from the board, against read() of a perf counter"""

from harness import Trial, against, interleave, judge, note, output_of, program, ratio


def reading(what: str) -> Trial:
    return lambda: float(output_of(program("board_read"), what))


def run() -> None:
    against("time, over read()'s", reading("10"), reading("perf"), 21, "ns", at_most=0.01)
    few, again, many = interleave([reading("10"), reading("10"), reading("10000")], 41)
    judge("time with 10,000 meters, over that with 10", ratio(many, few), at_most=1.05)
    note(f"A/A {ratio(few, again)}; 5% is the allowance for noise")
