package launchline

import (
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// endOfProgram finds the colon of mpirun's "A : -n 2 B" in a program's arguments, or else
// their end. Such a colon is not the last argument, nor a flag's value as in "cut -d : -f1".
// After a flag it must be followed by a count, and is unclear if it only seems to begin a program.
func endOfProgram(args []string) (end int, unclear bool) {
	for i := range len(args) - 1 {
		if args[i] != ":" {
			continue
		}
		after := args[i+1:]
		if next := slices.Index(after[:len(after)-1], ":"); next >= 0 {
			after = after[:next]
		}
		switch {
		case i == 0, !strings.HasPrefix(args[i-1], "-"), hasCount(after):
			return i, false
		case len(after) > 0 && seemsProgram(after):
			return len(args), true
		}
	}
	return len(args), false
}

// hasCount looks for "-n 2 PROGRAM", which "sort -t : -n FILE" lacks.
func hasCount(args []string) bool {
	for i := range len(args) - 1 {
		name, value, joined := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		if !joined {
			value = args[i+1]
		}
		_, notNumber := strconv.ParseUint(value, 10, 32)
		if isFlag(args[i]) && slices.Contains([]string{"n", "np", "ranks"}, name) && notNumber == nil && (joined || i+2 < len(args)) {
			return true
		}
	}
	return false
}

// leadingFlags are those that mpirun and mpiexec take for each program, less -c and -f, which cut has.
var leadingFlags = []string{
	"H", "host", "hosts", "hostfile", "machinefile", "x", "env", "genv", "envlist", "envall", "envnone",
	"workdir", "wdir", "wd", "path", "map-by", "bind-to", "rank-by", "N", "ppn", "oversubscribe", "mca",
}

func seemsProgram(args []string) bool {
	if _, err := exec.LookPath(args[0]); err == nil {
		return true
	}
	name, _, _ := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
	return isFlag(args[0]) && len(args) > 1 && slices.Contains(leadingFlags, name)
}
