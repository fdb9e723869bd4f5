"""Values that move with a simulated machine's clock.

    joules = TIME * 80                           # 80 W
    register = joules * 2**14 % 2**32            # in RAPL's ticks; read as a whole number
    joules.at(2.5)                               # the truth: 200

The preloaded library works a formula out at the instant of each read.
"""

import math
import operator


class Formula:
    """`code` is the postfix form that tests/preload/simulator/formula.c runs."""

    def __init__(self, code, at):
        self.code, self.at = code, at

    def floor(self):
        return Formula(f"{self.code} _", lambda time: math.floor(self.at(time)))

    def __floordiv__(self, other):
        return (self / other).floor()

    def __lshift__(self, bits):
        return self.floor() * 2**bits


def formula(value):
    """A number, a text or a formula, as a formula."""
    if isinstance(value, Formula):
        return value
    if isinstance(value, str):
        return Formula("'" + value.replace(" ", "\x1f").replace("\n", "\x1e"), lambda _: value)
    return Formula(repr(value + 0), lambda _: value)


def define(name, symbol, function):
    def combine(left, right):
        a, b = formula(left), formula(right)
        return Formula(f"{a.code} {b.code} {symbol}", lambda time: function(a.at(time), b.at(time)))

    setattr(Formula, f"__{name}__", combine)
    setattr(Formula, f"__r{name}__", lambda right, left: combine(left, right))


define("add", "+", operator.add)
define("sub", "~", operator.sub)
define("mul", "*", operator.mul)
define("truediv", "/", operator.truediv)
define("mod", "%", operator.mod)
define("lt", "<", operator.lt)
define("or", "|", lambda a, b: int(a) | int(b))

TIME = Formula("t", lambda time: time)  # seconds since the machine was first used
READS = Formula("n", None)  # how many reads this descriptor has had before
CPU_TIME = Formula("p", None)  # seconds that the reading process has really used
CPUS = Formula("c", None)  # in the real affinity mask of the task that an event counts


def error(number):
    """The read fails with this errno."""
    return Formula(f"{number} !", lambda _: None)


def when(condition, then, otherwise):
    a, b = formula(then), formula(otherwise)
    return Formula(
        f"{condition.code} [ {a.code} : {b.code} ]",
        lambda time: (a if condition.at(time) else b).at(time),
    )


def steps(first, *changes, by=TIME):
    """steps(45, (0.2, error(ENODEV)), (0.4, 50)): each (time, value) holds until the next."""
    if not changes:
        return formula(first)
    (moment, value), *later = changes
    return when(by < moment, first, steps(value, *later, by=by))


def sequence(first, *others):
    """One value for each read, and then the last for ever."""
    return steps(first, *enumerate(others, 1), by=READS)


def integral(rate, *changes):
    """integral(0, (0.1, 80), (0.6, 0)): a total that rises at each (time, rate) until the next."""
    pieces, total, since = [(0, TIME * rate)], 0, 0
    for moment, new_rate in changes:
        total += rate * (moment - since)
        rate, since = new_rate, moment
        pieces.append((moment, (TIME - moment) * rate + total))
    return steps(pieces[0][1], *pieces[1:])


def text(*parts):
    """Texts and whole numbers, one after another."""
    return Formula(" . ".join(formula(part).code for part in parts) + " .", None)
