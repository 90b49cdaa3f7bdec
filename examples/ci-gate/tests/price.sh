#!/bin/sh
set -ex
test "$(sh price.sh 2)" = 10
test "$(sh price.sh 10)" = 40
