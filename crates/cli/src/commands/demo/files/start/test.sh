#!/bin/sh
# Tests the parts that are named, or all of them.
[ $# -gt 0 ] || set -- numbers range trend bars glance
status=0

# expect OUTPUT COMMAND...
expect() {
    wanted=$1
    shift
    got=$("$@" 2>&1)
    if [ "$got" = "$wanted" ]; then
        echo "ok: $*"
    else
        echo "FAILED: $* printed '$got', not '$wanted'"
        status=1
    fi
}

for part; do
    case $part in
    numbers)
        expect '1 20 3' sh parts/numbers.sh '1  20' 3
        expect 'glance: two is not a whole number below a billion' sh parts/numbers.sh 1 two
        ;;
    range)
        expect '0 9' sh parts/range.sh 9 0 4
        expect '3 12' sh parts/range.sh 7 12 3
        ;;
    trend)
        expect '▁▄█' sh parts/trend.sh 10 20 30
        expect '▁▁' sh parts/trend.sh 5 5
        ;;
    bars)
        expect '10 ■■■■■■■■■■■■■■■■■■■■■■■■
 5 ■■■■■■■■■■■■' sh parts/bars.sh 10 5
        expect '0 ' sh parts/bars.sh 0
        ;;
    glance)
        expect '▁█  from 1 to 8

1 ■■■
8 ■■■■■■■■■■■■■■■■■■■■■■■■' ./glance 1 8
        expect 'usage: glance NUMBER...' ./glance
        ;;
    *)
        echo "there is no part named $part"
        status=1
        ;;
    esac
done
exit $status
