#!/bin/sh
# A scripted worker. It starts in a checkout of its own, with the prompt on standard input.
# Editing files and exiting 0 is enough: omac commits them and runs the checks.
case $OMAC_NODE in
hello)
    echo 'echo "Hello, world!"' > greet.sh
    ;;
name)
    # shellcheck disable=SC2016 # The variable is greet.sh's.
    echo 'echo "Hello, ${1:-world}!"' > greet.sh
    ;;
*)
    echo '{"blocked": "This script knows only the nodes hello and name."}' > "$OMAC_RESULT"
    ;;
esac
