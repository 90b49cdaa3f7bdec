#!/bin/sh
# Shows whole numbers at a glance.
case $0 in
*/*) parts=${0%/*}/parts ;;
*) parts=parts ;;
esac
numbers=$(sh "$parts/numbers.sh" "$@") || exit
if [ -z "$numbers" ]; then
    echo 'usage: glance NUMBER...' >&2
    exit 1
fi
# shellcheck disable=SC2086 # These are digits and spaces.
set -- $numbers
range=$(sh "$parts/range.sh" "$@")
printf '%s  from %s to %s\n\n' "$(sh "$parts/trend.sh" "$@")" "${range% *}" "${range#* }"
sh "$parts/bars.sh" "$@"
