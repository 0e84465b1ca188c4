// Package launchline reads the command line of "goclust launch": programs separated
// by colons, each after its flags, which may be spelt as mpirun and torchrun spell them.
package launchline

import (
	"errors"
	"fmt"
	"slices"
)

// These flags have no spelling of our own.
const (
	JobEnv     = "genv"       // a variable for every program
	Nodes      = "nnodes"     // use only this many of the hosts
	Standalone = "standalone" // use only this machine
	LogDir     = "log-dir"    // keep the output in a new folder inside this one
	module     = "module"
	noPython   = "no-python"
)

var (
	// programFlags apply to the program that follows them, and all others to the job.
	programFlags = []string{"ranks", "env", "workdir", "hosts", "host", module, noPython}
	repeatable   = []string{"env", "host", "binary", JobEnv}
)

// Own describes a flag of the command's own by any of its names. The name that it
// returns is the first, or "" if there is no such flag.
type Own func(name string) (first string, takesValue bool)

// Line is a command line in our own spellings.
type Line struct {
	Flags    Flags // of the whole job
	Programs []Program
}

// Program is the part of a Line between two colons. Only the sole program of a Line can lack Args.
type Program struct {
	Flags Flags
	Args  []string
}

// Flag is one use of a flag. The Value of a switch is "true" unless it was given one.
type Flag struct {
	Name, Value string
	Typed       string // the name as the user wrote it, with its dashes
}

// Flags are in the order of their use.
type Flags []Flag

// Get returns the value of a flag that cannot be repeated.
func (f Flags) Get(name string) (value string, given bool) {
	if values := f.All(name); len(values) > 0 {
		return values[0], true
	}
	return "", false
}

// Has reports whether a flag is used.
func (f Flags) Has(name string) bool { return len(f.All(name)) > 0 }

// All returns each value of a flag.
func (f Flags) All(name string) (values []string) {
	for _, flag := range f {
		if flag.Name == name {
			values = append(values, flag.Value)
		}
	}
	return values
}

func (f *Flags) add(flag Flag) error {
	if earlier, given := f.Get(flag.Name); given && earlier != flag.Value && !slices.Contains(repeatable, flag.Name) {
		return fmt.Errorf("--%s is given twice, but takes only one value; keep one", flag.Name)
	}
	*f = append(*f, flag)
	return nil
}

// ErrHelp says that the line asks for help.
var ErrHelp = errors.New("help was asked for")

// Parse reads the arguments after "launch". Its errors quote no program's arguments,
// which may be private.
func Parse(args []string, own Own) (Line, error) {
	var line Line
	parts := scan(args, own)
	for i, part := range parts {
		err := line.add(part)
		if err == nil && len(parts) > 1 && len(part.args) == 0 {
			err = errors.New(`there must be a program on each side of a ":"`)
		}
		if err != nil && i > 0 {
			return line, fmt.Errorf(`after ":", %w; if that colon is an argument of %s, put "--" before that name`, err, parts[i-1].args[0])
		}
		if err != nil {
			return line, err
		}
	}
	return line, nil
}

func (l *Line) add(part part) error {
	program := Program{Args: part.args}
	for _, use := range part.uses {
		flags, err := use.translate()
		if err != nil {
			return err
		}
		for _, flag := range flags {
			if err := l.assign(flag, &program); err != nil {
				return err
			}
		}
	}
	if part.unclear {
		return fmt.Errorf(`a ":" that follows a flag of %s may be its value, or begin another program; `+
			`for a value put "--" before that name, and for a program give its count, as in ": -n 1 PROGRAM"`, part.args[0])
	}
	if program.Flags.Has(module) && program.Flags.Has(noPython) {
		return errors.New("-m runs a module of Python's, so leave out --no-python")
	}
	l.Programs = append(l.Programs, program)
	return nil
}

func (l *Line) assign(flag Flag, program *Program) error {
	switch {
	case flag.Name == "help":
		return ErrHelp
	case slices.Contains(programFlags, flag.Name):
		return program.Flags.add(flag)
	case len(l.Programs) > 0 && flag.Name != JobEnv && !slices.Contains(l.Flags.All(flag.Name), flag.Value):
		return fmt.Errorf("%s is for the whole job, so give it before the first program", flag.Typed)
	}
	return l.Flags.add(flag)
}
