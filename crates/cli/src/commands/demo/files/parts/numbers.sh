#!/bin/sh
# Prints the numbers in the arguments, or says which word is not one.
set -f
# shellcheck disable=SC2048,SC2086 # An argument may hold several numbers.
set -- $*
for word; do
    case $word in
    *[!0-9]* | 0?* | ??????????*)
        printf 'glance: %s is not a whole number below a billion\n' "$word" >&2
        exit 1
        ;;
    esac
done
echo "$*"
