#!/bin/sh
# Draws a bar for each number.
range=$(sh "${0%/*}/range.sh" "$@")
high=${range#* }
for number; do
    bar='' length=$((number * 24 / (high > 0 ? high : 1)))
    while [ $((length -= 1)) -ge 0 ]; do bar="${bar}■"; done
    printf "%${#high}s %s\n" "$number" "$bar"
done
