#!/usr/bin/env bash
# run.sh BUILD NAME [LIBFUZZER OPTION...]: fuzzes one parser, from its seeds and from what earlier
# runs kept in BUILD. An input that fails is left there as fuzz/NAME.crash-HASH or the like.
set -euo pipefail
build=$1 name=$2
shift 2
mkdir -p "$build/fuzz/$name"
log=$build/fuzz/$name.log
if ! "$build/tests/fuzz/fuzz_$name" -max_len=8192 -timeout=25 -malloc_limit_mb=512 \
    -close_fd_mask="$([[ $name == arguments ]] && echo 3 || echo 0)" \
    -artifact_prefix="$build/fuzz/$name." "$@" \
    "$build/fuzz/$name" "$(dirname "$0")/seeds/$name" >"$log" 2>&1; then
    grep -v '^#[0-9]' "$log" | tail -n 60 >&2
    exit 1
fi
echo "fuzz $name: $(grep -E '^#[0-9]+\s+DONE' "$log" | tail -n 1 | tr '\t' ' ')"
