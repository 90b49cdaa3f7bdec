#!/bin/sh
# Prints the lowest and the highest of the numbers.
low=$1 high=$1
for number; do
    if [ "$number" -lt "$low" ]; then low=$number; fi
    if [ "$number" -gt "$high" ]; then high=$number; fi
done
echo "$low $high"
