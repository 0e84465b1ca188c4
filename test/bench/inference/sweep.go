package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// llama-sweep-bench takes as switches what llama-bench takes with a 0 or a 1.
var sweepSwitches = strings.NewReplacer("-rtr 0", "", "-rtr 1", "-rtr", "-mqkv 1", "-mqkv", "-muge 1", "-muge")

// sweep times ik_llama.cpp on a prompt at a depth, which its llama-bench cannot do.
func (e *engine) sweep(ctx context.Context, t trial, path, flags string) (result, error) {
	bench, err := exec.LookPath(e.command[0])
	if err != nil {
		return result{}, err
	}
	program, err := filepath.Abs(filepath.Join(filepath.Dir(bench), "llama-sweep-bench"))
	if err != nil {
		return result{}, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return result{}, err
	}
	threads := e.command[len(e.command)-1]
	test := fmt.Sprintf("-t %s -c %d -ub %d -n 1 --sweep-stride %d --output-format jsonl", threads, t.depth+t.prompt, t.prompt, t.depth/t.prompt)
	cmd := exec.CommandContext(ctx, program, append(strings.Fields(sweepSwitches.Replace(flags)+" "+test), "-m", path)...)
	// It leaves a log where it runs.
	if cmd.Dir, err = os.MkdirTemp("", "goclust-bench"); err != nil {
		return result{}, err
	}
	defer os.RemoveAll(cmd.Dir)
	out, err := cmd.CombinedOutput()
	if err != nil {
		return result{}, fmt.Errorf("%w; llama-sweep-bench must be built beside llama-bench: %s", err, out[max(0, len(out)-2000):])
	}
	return parseSweep(string(out), t.depth)
}

func parseSweep(output string, depth int) (r result, err error) {
	_, row, _ := strings.Cut(output, fmt.Sprintf(`"n_kv": %d,`, depth))
	_, speed, _ := strings.Cut(row, `"speed_pp":`)
	if _, err := fmt.Sscanf(speed, "%g", &r.value); err != nil {
		return r, fmt.Errorf("no speed at a depth of %d in %q", depth, output[max(0, len(output)-2000):])
	}
	return r, nil
}
