#!/bin/sh
# Prints the lowest and the highest of the numbers.
low=0 high=0
for number; do
    if [ "$number" -lt "$low" ]; then low=$number; fi
    if [ "$number" -gt "$high" ]; then high=$number; fi
done
echo "$low $high"
