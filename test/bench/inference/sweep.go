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

// sweepStep is the tokens that it adds at a time. A depth is a multiple of it.
const sweepStep = 512

// sweep times ik_llama.cpp at a depth. Its llama-bench cannot do so for a prompt,
// and for decoding its -gp gave a tenth of the true speed.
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
	test := fmt.Sprintf("-t %s -c %d -ub %d -n %d --sweep-stride %d --output-format jsonl",
		threads, t.depth+sweepStep, sweepStep, max(1, t.decode), t.depth/sweepStep)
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
	return parseSweep(string(out), t)
}

func parseSweep(output string, t trial) (r result, err error) {
	field := `"speed_pp":`
	if t.decode > 0 {
		field = `"speed_tg":`
	}
	_, row, _ := strings.Cut(output, fmt.Sprintf(`"n_kv": %d,`, t.depth))
	_, speed, _ := strings.Cut(row, field)
	if _, err := fmt.Sscanf(speed, "%g", &r.value); err != nil {
		return r, fmt.Errorf("no speed at a depth of %d in %q", t.depth, output[max(0, len(output)-2000):])
	}
	return r, nil
}
