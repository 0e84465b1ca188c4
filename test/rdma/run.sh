#!/usr/bin/env bash
# Builds goclust and the tests tagged rdma, and runs them in one boot of the
# guest. RDMA_TESTS selects tests, as -run does.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cd "$root"
export CGO_ENABLED=0
go build -ldflags=-w -o "$work/bin/" ./cmd/goclust
go test -c -ldflags=-w -tags rdma -o "$work/bin/" ./transport ./transport/rdma ./collectives ./ranks/window ./test/rdma/jobs
mkdir "$work/testdata"
go run ./engine/internal/format/checkpoint/checkpointtest/tinymodel -width 4096 -feed-forward 64 -heads 2 -head-dim 32 "$work/testdata/wide.gguf"
test/cudadouble/build bin/double
# The guest has no compiler, so a first use here fills the double's cache.
test/cudadouble/with bin/double "$work/bin/goclust" bench comm --ranks 1 --device cuda --cases p2p >/dev/null 2>"$work/log" || { cat "$work/log"; exit 1; }
cp -r --parents bin/double/server bin/double/cache/*.so "$work/testdata"
stories=../shared/data/stories260K
[[ ! -d $stories ]] || cp "$stories"/{greedy.jsonl,stories260K-f32.gguf} "$work/testdata"

cd "$work"
RDMA_VM_WITH=$(echo bin/*) RDMA_VM_ENV="CI RDMA_TESTS" RDMA_VM_TIMEOUT=${RDMA_VM_TIMEOUT:-900} "$here/vm" "$here/tests.sh"
