#!/bin/sh
# Runs each fuzzer in turn for a time: all, or those whose "folder name" matches
# a pattern. Go keeps an input that fails in the package's testdata/fuzz.
set -eu
time=$1 pattern=${2:-}
fuzzers=$(grep -rE '^func Fuzz' --include='*_test.go' . |
	sed -E 's|^(.*)/[^/]*:func (Fuzz[A-Za-z0-9_]*)\(.*|\1 \2|' | sort | grep -E -- "${pattern:-.}" | tr ' ' :)
if [ -z "$fuzzers" ]; then
	echo "no fuzzer matches $pattern" >&2
	exit 2
fi
failed=
for fuzzer in $fuzzers; do
	echo "== $fuzzer"
	# By default Go spends up to a minute shrinking each new input, and fuzzes nothing meanwhile.
	go test -run '^$' -fuzz "^${fuzzer#*:}\$" -fuzztime "$time" -fuzzminimizetime 20x "${fuzzer%:*}" || failed="$failed $fuzzer"
done
if [ -n "$failed" ]; then
	echo "failed:$failed" >&2
	exit 1
fi
