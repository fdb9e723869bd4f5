"""Damaged copies of a JSON file."""

import json
import random

WRONG_VALUES = [None, True, -1, 0, 0.5, 1e308, 2**62, "", "\033[2J" + "x" * 400, [], [[]], {}]


def places(value):
    """Every (container, key) within it."""
    if isinstance(value, (dict, list)):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def corrupted(path, count):
    """Some are cut short or have a wrong byte; most are valid JSON with a wrong or lost value."""
    rng, data = random.Random(1), path.read_bytes()
    for _ in range(count):
        at, kind, document = rng.randrange(len(data)), rng.randrange(8), json.loads(data)
        container, key = rng.choice(list(places(document)))
        if kind == 0:
            yield data[:at]
        elif kind == 1:
            yield data[:at] + rng.randbytes(1) + data[at + 1 :]
        else:
            container[key] = rng.choice(WRONG_VALUES)
            if kind == 2:
                del container[key]
            yield json.dumps(document).encode()
