package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"
)

// An engine is a benchmark program.
type engine struct {
	name     string
	command  []string
	settings []string // each set of flags that may be the fastest
	noWarmUp string   // further flags
	lacks    []string // weight types and models
	parse    func(output []byte) (result, error)
}

type result struct {
	value                  float64 // tokens a second, or seconds
	overhead               float64 // seconds of the process that are not the engine's
	weightBytes, peakBytes float64
}

// engines returns goclust and then the peers that are at hand.
func engines(goclust string, threads int) []engine {
	t := fmt.Sprint(threads)
	all := []engine{{
		name: "goclust", command: []string{goclust, "bench", "model", "--json", "-t", t},
		settings: []string{""}, noWarmUp: "--no-warmup", parse: parseGoclust,
	}}
	for _, peer := range []struct {
		variable string
		engine
	}{
		{"LLAMA_BENCH", engine{name: "llama.cpp", noWarmUp: "--no-warmup", settings: []string{"-fa 1", "-fa 0"}}},
		{"IK_BENCH", engine{name: ik, noWarmUp: "-w 0", settings: ikSettings, lacks: []string{"tq1_0", "tq2_0", "nvfp4", "q2_0", flashNext}}},
	} {
		if program := strings.Fields(os.Getenv(peer.variable)); len(program) > 0 {
			peer.command, peer.parse = slices.Concat(program, []string{"-o", "json", "-t", t}), parseLlamaBench
			all = append(all, peer.engine)
		} else {
			log.Printf("%s is left out: set %s to its llama-bench, compiled for this CPU", peer.name, peer.variable)
		}
	}
	return all
}

const ik = "ik_llama.cpp"

// Its fused feed-forward is on by default. -mqkv and -muge merge matrices that share an input.
var ikSettings = []string{
	"-fa 1 -rtr 0", "-fa 1 -rtr 1", "-fa 0 -rtr 0", "-fa 0 -rtr 1",
	"-fa 1 -rtr 0 -mqkv 1 -muge 1", "-fa 1 -rtr 1 -mqkv 1 -muge 1",
}

func (e *engine) canRun(t trial) bool {
	return !slices.Contains(e.lacks, t.weightType()) && !slices.Contains(e.lacks, t.model)
}

// narrow leaves the peers only their settings that match a regular expression.
func narrow(engines []engine, pattern string) error {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	for i := 1; i < len(engines); i++ {
		e := &engines[i]
		all := e.settings
		e.settings = slices.DeleteFunc(slices.Clone(all), func(flags string) bool { return !wanted.MatchString(flags) })
		if len(e.settings) == 0 {
			return fmt.Errorf("-settings %q matches none of %s's, which are %q", pattern, e.name, all)
		}
	}
	return nil
}

// keptSettings is how many of an engine's settings go on to the next round.
const keptSettings = 2

// measureBest tries each of the engine's settings, and keeps only the best, in order.
func (e *engine) measureBest(ctx context.Context, t trial, path string) (result, error) {
	if t.depth > longestSearch && len(e.settings) > 1 {
		if err := e.chooseWithoutDepth(ctx, t, path); err != nil {
			return result{}, err
		}
	}
	results := make(map[string]result)
	for _, flags := range e.settings {
		r, err := e.measure(ctx, t, path, flags)
		if err != nil {
			return r, fmt.Errorf("%s %s: %w", e.name, flags, err)
		}
		results[flags] = r
	}
	e.settings = slices.SortedFunc(maps.Keys(results), func(a, b string) int {
		if t.start {
			return cmp.Compare(results[a].value, results[b].value)
		}
		return cmp.Compare(results[b].value, results[a].value)
	})
	e.settings = e.settings[:min(len(e.settings), keptSettings)]
	return results[e.settings[0]], nil
}

// longestSearch is the greatest depth at which there is time to try every setting.
const longestSearch = 1024

// chooseWithoutDepth keeps the one setting with flash attention that is best on an empty cache.
func (e *engine) chooseWithoutDepth(ctx context.Context, t trial, path string) error {
	if flash := slices.DeleteFunc(slices.Clone(e.settings), func(flags string) bool { return strings.Contains(flags, "-fa 0") }); len(flash) > 0 {
		e.settings = flash
	}
	t.depth = 0
	_, err := e.measureBest(ctx, t, path)
	e.settings = e.settings[:1]
	return err
}

func (e *engine) measure(ctx context.Context, t trial, path, flags string) (result, error) {
	if err := warm(path); err != nil {
		return result{}, err
	}
	if e.name == ik && t.depth > 0 {
		return e.sweep(ctx, t, path, flags)
	}
	repeats := 1
	if t.prompt > 1 && t.prompt < 100 {
		repeats = 20
	}
	test := fmt.Sprintf("-p %d -n %d -r %d", t.prompt, t.decode, repeats)
	if t.depth > 0 {
		test += fmt.Sprintf(" -d %d", t.depth)
	}
	if t.start || t.isLongPrompt() || t.depth > longestSearch {
		test += " " + e.noWarmUp
	}
	cmd := exec.CommandContext(ctx, e.command[0], slices.Concat(e.command[1:], []string{"-m", path}, strings.Fields(flags+" "+test))...)
	begin := time.Now()
	out, err := output(cmd)
	took := time.Since(begin)
	if err != nil {
		return result{}, err
	}
	r, err := e.parse(out)
	if t.start {
		r.value = took.Seconds() - r.overhead
	}
	return r, err
}

// warm brings a file into the page cache.
func warm(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{f}, make([]byte, 1<<18))
	return err
}

func parseGoclust(output []byte) (result, error) {
	var r struct {
		Prompt  float64    `json:"prompt_tps"`
		Decode  float64    `json:"decode_tps"`
		Peak    [1]float64 `json:"peak_rss_bytes"`
		Weights [1]float64 `json:"weight_bytes"`
	}
	err := json.Unmarshal(output, &r)
	return result{value: max(r.Prompt, r.Decode), weightBytes: r.Weights[0], peakBytes: r.Peak[0]}, err
}

func parseLlamaBench(output []byte) (result, error) {
	// ik_llama.cpp writes notes into its JSON.
	_, rest, _ := strings.Cut(string(output), `"avg_ts":`)
	var r result
	if _, err := fmt.Sscanf(rest, "%g", &r.value); err != nil {
		return r, fmt.Errorf("no speed in %q", output)
	}
	if _, rest, ok := strings.Cut(rest, `"overhead_s":`); ok { // from llama_bench.py
		_, err := fmt.Sscanf(rest, "%g", &r.overhead)
		return r, err
	}
	return r, nil
}
