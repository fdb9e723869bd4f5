"""one meter read from the board, against read() of a perf counter"""

import statistics

from harness import Trial, Word, interleave, judge, note, output_of, program, ratio


def timing(*what: Word) -> Trial:
    return lambda: float(output_of(program("board_read"), *what))


def run() -> None:
    kinds = [("value", 10), ("value", 10), ("value", 10000), ("reading", 10)]
    few, again, many, whole, perf = interleave([*(timing(*k) for k in kinds), timing("perf")], 31)
    judge("read() over prony_meter_value", ratio(perf, few), at_least=100)
    judge("with 10,000 meters, over 10 (5% for noise)", ratio(many, few), at_most=1.05)
    note(f"read() over prony_meter_read, which also consults the clock: {ratio(perf, whole)}")
    times = ", ".join(f"{statistics.median(each):.1f}" for each in (few, whole, perf))
    note(f"value, reading, read(): {times} ns; A/A {ratio(few, again)}")
