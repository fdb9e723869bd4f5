"""a region's beginning and end, against two calls of PAPI_read"""

import subprocess

from harness import Trial, Unavailable, against, need, output_of, program


def timing(name: str) -> Trial:
    return lambda: float(output_of(program(name)))


def run() -> None:
    need("libpapi-dev")
    if subprocess.run([program("papi_cost")], stdout=subprocess.DEVNULL).returncode != 0:
        raise Unavailable("PAPI can count nothing here, as on a processor newer than itself")
    ours, papi = timing("region_cost"), timing("papi_cost")
    against("begin and end, over two PAPI_read", ours, papi, 21, "ns", at_most=0.1)
