"""what looking for GPUs adds to the start-up of prony stat on a machine that has none"""

import os
import subprocess

from harness import PRONY, Trial, Unavailable, against, usage_of


def cpu_ms(no_gpu: str) -> Trial:
    def trial() -> float:
        os.environ["PRONY_NO_GPU"] = no_gpu
        try:
            return 1000 * usage_of(PRONY, "stat", "true").cpu_s
        finally:
            del os.environ["PRONY_NO_GPU"]

    return trial


def run() -> None:
    if subprocess.run([PRONY, "get", "gpu*"], capture_output=True).returncode == 0:
        raise Unavailable("this machine has a GPU")
    name = "CPU time of stat true, over that with PRONY_NO_GPU"
    against(name, cpu_ms(""), cpu_ms("1"), 401, "ms", at_most=1.02)
