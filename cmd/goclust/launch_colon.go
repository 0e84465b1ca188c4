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
	for i := 1; i < len(args)-1; i++ {
		mayBeValue := strings.HasPrefix(args[i-1], "-")
		if args[i] == ":" && (!mayBeValue || startsProgram(args[i+1:])) {
			return usageErrorf(c, `a job runs one program, so ":" cannot add another; start a script that picks one by $GOCLUST_RANK, `+
				`or if the colon is an argument of %s, put "--" before that name`, args[0])
		}
	}
	return nil
}

// The flags that mpirun and mpiexec take for each program.
var (
	countFlags   = []string{"n", "np", "ranks"}
	programFlags = []string{
		"H", "host", "hosts", "hostfile", "machinefile", "x", "env", "genv", "envlist", "envall", "envnone",
		"wdir", "wd", "path", "map-by", "bind-to", "rank-by", "N", "ppn", "oversubscribe", "mca",
	}
)

// startsProgram tells the colon of mpirun from those of "cut -d : -f1" and "sort -t : -n FILE".
func startsProgram(after []string) bool {
	if _, err := exec.LookPath(after[0]); err == nil {
		return true
	}
	for i, arg := range after[:len(after)-1] {
		name, value, joined := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !joined {
			value = after[i+1]
		}
		_, notNumber := strconv.ParseUint(value, 10, 32)
		isCount := slices.Contains(countFlags, name) && notNumber == nil && (joined || i+2 < len(after))
		if strings.HasPrefix(arg, "-") && (isCount || i == 0 && slices.Contains(programFlags, name)) {
			return true
		}
	}
	return false
}
