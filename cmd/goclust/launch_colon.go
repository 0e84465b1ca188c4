package main

import (
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"
)

// refuseSecondProgram fails on mpirun's "A : -n 2 B", which would only give A more
// arguments. A "--" before the program says that this is what is meant.
func refuseSecondProgram(c *cli.Context) error {
	typed, args := typedArgs(c), c.Args().Slice()
	if _, rest := scanFlags(c.Command, typed); rest < len(typed) && typed[rest] == "--" {
		return nil
	}
	for i := 1; i < len(args); i++ {
		if args[i] == ":" && startsProgram(args[:i], args[i+1:]) {
			return usageErrorf(c, `a job runs one program, so ":" cannot add another; start a script that picks one by $GOCLUST_RANK, `+
				`or if the colon is an argument of %s, put "--" before that name`, args[0])
		}
	}
	return nil
}

// The flags that mpirun and mpiexec take for each program, with how many values they have.
var (
	countFlags   = []string{"n", "np", "ranks"}
	programFlags = map[string]int{
		"H": 1, "host": 1, "hosts": 1, "hostfile": 1, "machinefile": 1, "x": 1, "env": 2, "envlist": 1, "envall": 0, "envnone": 0,
		"wdir": 1, "wd": 1, "path": 1, "map-by": 1, "bind-to": 1, "rank-by": 1, "N": 1, "ppn": 1, "oversubscribe": 0,
	}
)

// startsProgram tells the colon of mpirun from those of "cut -d : -f1" and "sort -t : -n FILE".
func startsProgram(before, after []string) bool {
	placed := false
	for len(after) > 1 && strings.HasPrefix(after[0], "-") {
		name, value, joined := strings.Cut(strings.TrimLeft(after[0], "-"), "=")
		if !joined {
			value = after[1]
		}
		if slices.Contains(countFlags, name) {
			_, err := strconv.ParseUint(value, 10, 32)
			return err == nil && (joined || len(after) > 2)
		}
		values, known := programFlags[name]
		if !known {
			return false
		}
		if joined || name == "env" && strings.Contains(value, "=") {
			values--
		}
		after, placed = after[min(1+max(values, 0), len(after)):], true
	}
	if len(after) == 0 {
		return false
	}
	if _, err := exec.LookPath(after[0]); err != nil {
		return false
	}
	// Many a plain word is also a program's name.
	isFlagsValue := strings.HasPrefix(before[len(before)-1], "-")
	return placed || after[0] == before[0] || strings.Contains(after[0], "/") && !isFlagsValue
}
