#!/bin/sh
# Draws the numbers as one line of blocks.
range=$(sh "${0%/*}/range.sh" "$@")
low=${range% *} high=${range#* }

block() {
    level=$1
    set -- ▁ ▂ ▃ ▄ ▅ ▆ ▇ █
    shift "$level"
    printf %s "$1"
}

for number; do
    block $(((number - low) * 7 / (high > low ? high - low : 1)))
done
echo
