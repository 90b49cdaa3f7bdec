#!/bin/sh
# Stands in front of the program of the same name, and puts omac's probe for it in place.
omac_bin=${0%/*} omac_name=${0##*/} omac_real='' omac_path='' omac_rest=$PATH:
omac_probe=${omac_bin%/*}
while [ -n "$omac_rest" ]; do
    omac_entry=${omac_rest%%:*} omac_rest=${omac_rest#*:}
    [ "$omac_entry" = "$omac_bin" ] && continue
    omac_path=$omac_path:$omac_entry omac_entry=${omac_entry:-.}/$omac_name
    if [ -z "$omac_real" ] && [ -f "$omac_entry" ] && [ -x "$omac_entry" ]; then
        omac_real=$omac_entry
    fi
done
if [ -z "$omac_real" ]; then
    echo "$omac_name: command not found" >&2
    exit 127
fi

# A version manager's own shim may lead back here.
export OMAC_SHIMS=$((${OMAC_SHIMS:-0} + 1))
[ "$OMAC_SHIMS" -gt 8 ] && PATH=${omac_path#:}

case $omac_name in
cargo | go)
    case " $* " in
    *" test "* | *" t "* | *" nextest "*)
        if [ -x "$omac_probe/relay" ]; then
            exec "$omac_probe/relay" --omac-relay "$omac_probe" "$omac_real" "$@"
        fi
        ;;
    esac
    ;;
node)
    case ${NODE_OPTIONS-} in
    *"$omac_probe/"*) ;;
    *) export NODE_OPTIONS="--require \"$omac_probe/probe.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
    esac
    ;;
*)
    case ${PYTHONPATH-} in
    "$omac_probe/"*) ;;
    *) export PYTHONPATH="$omac_probe/python/.${PYTHONPATH:+:$PYTHONPATH}" ;;
    esac
    ;;
esac
export _="$omac_real"
exec "$omac_real" "$@"
