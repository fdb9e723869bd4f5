#!/bin/sh
# use_installed.sh PREFIX: uses an installed Prony as a newcomer would, away from any checkout.
set -eux
prefix=$1
examples=$prefix/share/doc/prony/examples
export PATH="$prefix/bin:$PATH"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

prony stat -o stat.txt -- sleep 0.1
grep 'wall time' stat.txt

prony log -o run.csv -- sleep 0.3
prony view run.csv -o run.html
grep -q Dygraph run.html

cc -O2 -g -fopenmp "$examples/openmp/histogram.c" -o histogram
OMP_NUM_THREADS=2 prony throttle --json -o throttle.json -- ./histogram 5
grep '"calls": 5' throttle.json

library=$(dirname "$(find "$prefix"/lib* -maxdepth 2 -name libprony.so)")
flags=$(PKG_CONFIG_PATH=$library/pkgconfig pkg-config --cflags --libs prony)
# shellcheck disable=SC2086
cc "$examples/make_load.c" $flags -Wl,-rpath,"$library" -o make_load
./make_load | grep 'of 50000 page-faults'
readelf -d make_load | grep 'NEEDED.*\[libprony\.so\.1\]'

cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.18)
project(example C)
find_package(prony 1.0 REQUIRED)
add_executable(sum $examples/sum_in_parallel.c)
target_link_libraries(sum prony::prony)
END
cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
cmake --build build
build/sum

test -s "$prefix/share/bash-completion/completions/prony"
find "$prefix/share/zsh" -name _prony | grep .
find "$prefix/share/man" -name 'prony-stat.1*' | grep .
cat "$prefix/lib/systemd/system/prony.service" /lib/systemd/system/prony.service 2>/dev/null |
    grep "^ExecStart=$prefix/bin/prony daemon"
cat "$prefix/lib/systemd/system/prony-serve.service" /lib/systemd/system/prony-serve.service 2>/dev/null |
    grep "^ExecStart=$prefix/bin/prony serve"
test -s "$prefix/share/prony/monitoring/prony.rules.yml"
