#!/usr/bin/env bash
# Usage: fuzz/run.sh TARGET [libFuzzer's options]
# Builds a target with the stable toolchain, and runs it for ten minutes from its corpus and seeds.
set -euo pipefail
cd "$(dirname "$0")"
target=${1:?name a target: manifest, config, reports, agents, receipts or events}
shift

seeds=() sources=() length=2048
case $target in
manifest | config) seeds=(../crates/manifest/tests/it/files) sources=(../crates/manifest/src) ;;
reports) sources=(../crates/evidence/src/{report,integrity}) length=8192 ;;
agents) seeds=(../crates/engines/tests/it/agent/streams) sources=(../crates/engines/src/agent/runtime) length=4096 ;;
receipts) sources=(../crates/evidence/src/receipt) ;;
events) length=400 ;;
esac
[ ! -d "seeds/$target" ] || seeds+=("seeds/$target")
mkdir -p "corpus/$target" "artifacts/$target"

# The dictionary is the short strings and the field names of the code under test.
words=corpus/$target.dict
{
    printf '%s\n' '"\x1b["'
    grep -rhoP '"[\w .:/#=<>$@{}-]{2,40}"|pub \K[a-z_]+(?=:)' /dev/null "${sources[@]}" || true
} | sed 's/^[a-z_]*$/"&"/' | sort -u >"$words"

if [ -z "${OMAC_FUZZ_BUILT:-}" ]; then
    host=$(rustc --print host-tuple)
    flags=(--cfg fuzzing -Cpasses=sancov-module)
    flags+=(-Cllvm-args=-sanitizer-coverage-{level=4,inline-8bit-counters,pc-table,trace-compares})
    cp ../Cargo.lock .
    RUSTFLAGS=${flags[*]} cargo build --profile fuzz --target-dir target --target "$host" --bin "$target"
    OMAC_FUZZ_BUILT=target/$host/fuzz
fi
exec "$OMAC_FUZZ_BUILT/$target" -max_total_time=600 -max_len="$length" -dict="$words" -len_control=0 \
    -print_final_stats=1 -artifact_prefix="artifacts/$target/" "$@" "corpus/$target" "${seeds[@]}"
