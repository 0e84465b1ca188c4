package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// A flagUse is one mention of a flag, which takes up args[from:to].
type flagUse struct {
	flag     cli.Flag
	value    string
	from, to int
}

func (u flagUse) name() string { return u.flag.Names()[0] }

// scanFlags reads a command's arguments as package flag does, and keeps what that
// forgets. The rest begins with the first argument that is no flag of the command.
func scanFlags(command *cli.Command, args []string) (uses []flagUse, rest int) {
	for rest < len(args) {
		flag, value, hasValue := lookUpFlag(command, args[rest])
		if flag == nil {
			break
		}
		use := flagUse{flag: flag, value: value, from: rest, to: rest + 1}
		_, isSwitch := flag.(*cli.BoolFlag)
		switch {
		case hasValue:
		case isSwitch:
			use.value = "true"
		case use.to < len(args):
			use.value = args[use.to]
			use.to++
		}
		uses, rest = append(uses, use), use.to
	}
	return uses, rest
}

// lookUpFlag returns nil unless arg is one of the command's flags, in any spelling.
func lookUpFlag(command *cli.Command, arg string) (flag cli.Flag, value string, hasValue bool) {
	name, dashed := strings.CutPrefix(arg, "-")
	name, value, hasValue = strings.Cut(strings.TrimPrefix(name, "-"), "=")
	i := slices.IndexFunc(command.Flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) })
	if !dashed || i < 0 {
		return nil, "", false
	}
	return command.Flags[i], value, hasValue
}

// typedArgs returns all that follows the command's name.
func typedArgs(c *cli.Context) []string { return c.Lineage()[1].Args().Tail() }

// refuseRepeats fails on a flag with two values, of which the library would keep only the last.
func refuseRepeats(c *cli.Context) error {
	uses, _ := scanFlags(c.Command, typedArgs(c))
	return refuseRepeated(c, uses)
}

func refuseRepeated(c *cli.Context, uses []flagUse) error {
	values := make(map[string]string)
	for _, use := range uses {
		if earlier, seen := values[use.name()]; seen && earlier != use.value && !mayRepeat(use.flag) {
			return usageErrorf(c, "--%s is given twice, but takes only one value; keep one", use.name())
		}
		values[use.name()] = use.value
	}
	return nil
}

func mayRepeat(flag cli.Flag) bool {
	generic, ok := flag.(*cli.GenericFlag)
	if ok {
		_, ok = generic.Value.(*repeated)
	}
	return ok
}

// repeated collects each use of a flag as it was typed, where the library's
// slices would split it at commas and trim it.
type repeated []string

// aliasCopy is what the library passes to Set when it copies a flag to its
// aliases, which share one list. No argument can hold a NUL.
const aliasCopy = "\x00"

func (r *repeated) Serialize() string { return aliasCopy }
func (r *repeated) String() string    { return strings.Join(*r, " ") }

func (r *repeated) Set(value string) error {
	if value != aliasCopy {
		*r = append(*r, value)
	}
	return nil
}

func repeatedValues(c *cli.Context, name string) []string {
	return *c.Generic(name).(*repeated)
}
