"""clone and replay: xz, compressing a stream"""

import itertools
import subprocess
import sys
from pathlib import Path

from harness import need
from replay_trial import feeder, running, try_program

PIECE = 16384


def run() -> None:
    """The data repeats, but further apart than xz remembers at this level."""
    need("xz-utils")
    data = Path(sys.executable).read_bytes()
    pieces = itertools.cycle(data[at : at + PIECE] for at in range(0, len(data), PIECE))
    with running("xz", "-1", "-T1", stdin=subprocess.PIPE) as xz:
        try_program(xz.pid, feeder(xz, pieces), "bytes")
