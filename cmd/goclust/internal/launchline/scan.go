package launchline

import (
	"slices"
	"strings"
)

// A part is a program and the flags before it, as they were typed.
type part struct {
	uses    []use
	args    []string
	sealed  bool // "--" came before the program, so all the rest is its arguments
	unclear bool // args hold a colon that may or may not end them
}

// A use is one mention of a flag.
type use struct {
	spelling
	typed  string // the name, with its dashes
	values []string
}

// scan cuts a line into parts. It accepts anything, since the line may be half typed.
func scan(args []string, own Own) (parts []part) {
	for {
		var p part
		for len(args) > 0 && !p.sealed && isFlag(args[0]) {
			if args[0] == "--" {
				p.sealed, args = true, args[1:]
				continue
			}
			var u use
			u, args = scanFlag(args, own)
			p.uses = append(p.uses, u)
		}
		end := len(args)
		if !p.sealed {
			end, p.unclear = endOfProgram(args)
		}
		p.args = args[:end:end]
		parts = append(parts, p)
		if end == len(args) {
			return parts
		}
		args = args[end+1:]
	}
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func scanFlag(args []string, own Own) (u use, rest []string) {
	typed, value, joined := strings.Cut(args[0], "=")
	u, rest = use{spelling: lookUp(typed, own), typed: typed}, args[1:]
	if joined {
		u.values = []string{value}
	}
	for len(rest) > 0 && u.lacksValue() {
		u.values, rest = append(u.values, rest[0]), rest[1:]
	}
	return u, rest
}

func (u use) lacksValue() bool {
	if u.takes == nameAndValue && len(u.values) == 1 {
		return !strings.Contains(u.values[0], "=")
	}
	return u.takes != noValue && len(u.values) == 0
}

// Cursor says what the next word of a half-typed line is.
type Cursor struct {
	IsValue bool
	Flag    string   // our name for the flag whose value it is, if we have one
	Args    []string // the program that it belongs to and its arguments so far, if it has been named
	Sealed  bool     // it cannot be a flag of launch's
}

// After returns the Cursor that follows some words.
func After(words []string, own Own) Cursor {
	parts := scan(append(slices.Clone(words), "next"), own)
	last := parts[len(parts)-1]
	if len(last.args) == 0 {
		return Cursor{IsValue: true, Flag: last.uses[len(last.uses)-1].ours}
	}
	return Cursor{Args: last.args[:len(last.args)-1], Sealed: last.sealed}
}
