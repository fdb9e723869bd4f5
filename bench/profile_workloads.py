"""Programs in several languages for bench_profile_names.py, each with a few hot functions."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Callable

from harness import Unavailable, Word, need, output_of

NODE = """
function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
function sieve(n) {
  const composite = new Uint8Array(n);
  for (let i = 2; i < n; i++) if (!composite[i])
    for (let j = 2 * i; j < n; j += i) composite[j] = 1;
}
function records(n) {
  const rows = Array.from({ length: n }, (_, i) => ({ id: i * 7919 % n, name: "row" + i }));
  return JSON.parse(JSON.stringify(rows.sort((a, b) => a.id - b.id)));
}
for (const end = Date.now() + 2000; Date.now() < end; ) { fib(30); sieve(1e6); records(5000); }
"""

JAVA = """
import java.util.*;
public class Work {
    static long sink;
    static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
    static void sort(Random random) { Arrays.sort(random.ints(50000).toArray()); }
    static void count() {
        TreeMap<String, Integer> counts = new TreeMap<>();
        for (int i = 0; i < 20000; i++) counts.merge("key" + i % 997, 1, Integer::sum);
        sink += counts.size();
    }
    public static void main(String[] arguments) {
        Random random = new Random(1);
        for (long end = System.nanoTime() + 2000000000L; System.nanoTime() < end; count()) {
            sink += fib(31);
            sort(random);
        }
    }
}
"""

PYTHON = """
import json, re, time
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def words(): return sorted(re.findall(r"\\w+", json.dumps({n: str(n * n) for n in range(9000)})))
while time.process_time() < 2: fib(22), words()
"""

RUST = """
use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;
#[inline(never)]
fn fib(n: u32) -> u64 { if n < 2 { n as u64 } else { fib(n - 1) + fib(n - 2) } }
fn main() {
    for _ in 0..100 {
        let mut keys: Vec<String> = (0..20000u64).map(|n| (n * 7919 % 10007).to_string()).collect();
        black_box(keys.iter().zip(0..).collect::<HashMap<_, u32>>());
        black_box(keys.iter().zip(0..).collect::<BTreeMap<_, u32>>());
        keys.sort_unstable();
        black_box(fib(black_box(30)));
    }
}
"""

GO = """
package main
import ("crypto/md5"; "sort"; "strconv")
func fib(n int) int { if n < 2 { return n }; return fib(n-1) + fib(n-2) }
func main() {
    for round := 0; round < 100; round++ {
        fib(30)
        counts, keys := map[string]int{}, []string{}
        for i := 0; i < 20000; i++ { keys = append(keys, strconv.Itoa(i*7919%10007)) }
        for _, key := range keys { counts[key]++ }
        sort.Strings(keys)
        md5.Sum(make([]byte, 1<<20))
    }
}
"""

# The server is ended by its client, or by timeout if that fails.
REDIS = """
timeout 60 redis-server --port 0 --unixsocket socket --save '' >/dev/null &
until redis-cli -s socket ping >/dev/null 2>&1; do sleep 0.05; done
redis-benchmark -s socket -q -n 50000 -t set,get,lpush >/dev/null
redis-cli -s socket shutdown; wait
"""


def tool(name: str, package: str) -> str:
    if not shutil.which(name):
        need(package)
    return name


def source(scratch: Path, name: str, text: str) -> Path:
    (scratch / name).write_text(text)
    return scratch / name


def node(scratch: Path) -> list[Word]:
    options = "--perf-basic-prof", "--interpreted-frames-native-stack"
    return [tool("node", "nodejs"), *options, source(scratch, "work.js", NODE)]


def java(scratch: Path) -> list[Word]:
    output_of(tool("javac", "default-jdk-headless"), source(scratch, "Work.java", JAVA))
    options = "PreserveFramePointer", "UnlockDiagnosticVMOptions", "DumpPerfMapAtExit"
    return ["java", *(f"-XX:+{option}" for option in options), "-cp", scratch, "Work"]


def python(scratch: Path) -> list[Word]:
    found = (shutil.which(f"python3.{minor}") for minor in range(12, 30))
    for path in filter(None, found):
        if subprocess.run([path, "-V"], capture_output=True).returncode == 0:
            return [path, "-X", "perf", source(scratch, "work.py", PYTHON)]
    raise Unavailable("there is no python3.12 or later in PATH")


def rust(scratch: Path) -> list[Word]:
    output_of(tool("rustc", "rustc"), "-Og", "-o", scratch / "rs", source(scratch, "w.rs", RUST))
    return [scratch / "rs"]


def go(scratch: Path) -> list[Word]:
    command = [tool("go", "golang-go"), "build", "-o", "go", source(scratch, "w.go", GO).name]
    subprocess.run(command, check=True, cwd=scratch, env={**os.environ, "GOTOOLCHAIN": "local"})
    return [scratch / "go"]


def redis(scratch: Path) -> list[Word]:
    tool("redis-server", "redis-server")
    return ["sh", source(scratch, "redis.sh", REDIS)]


def dd(scratch: Path) -> list[Word]:
    return ["dd", "if=/dev/zero", "of=/dev/null", "bs=4k", "count=3000000", "status=none"]


# Each prepares its program in a directory, and gives the command to run there.
WORKLOADS: list[Callable[[Path], list[Word]]] = [node, java, python, rust, go, redis, dd]
