#!/bin/sh
# Prints the price of so many items. Ten or more cost less each.
each=5
[ "$1" -lt 10 ] || each=4
echo $(($1 * each))
