package launch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goclust/goclust/internal/job/launch/internal/affinity"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
)

// Program is one of a job's programs. Each has the ranks after the last one's.
type Program struct {
	Args  []string // the program and its arguments
	Ranks int      // in the last program, 0 means all that are left
	Env   []string // as in [Job], for these ranks alone
	// Dir is where its ranks start, and must exist on their hosts. A relative one
	// begins where they would start without it.
	Dir string
}

// Binding is the part of its host to which each rank is bound. The zero Binding is none.
type Binding = affinity.Level

// ParseBinding reads the value of --bind-to.
func ParseBinding(text string) (Binding, error) { return affinity.ParseLevel(text) }

// planPrograms adds the programs to a plan that has its size.
func (l *launcher) planPrograms(programs []Program) error {
	first := 0
	for i, program := range programs {
		if program.Ranks == 0 && i == len(programs)-1 {
			program.Ranks = l.plan.Size - first
		}
		if len(program.Args) == 0 || program.Ranks < 1 {
			return errors.New("a job needs a program, and at least one rank for each")
		}
		env, err := askedEnv(os.Environ(), program.Env)
		if err != nil {
			return err
		}
		path, source := program.locate(l.self)
		l.guests.paths = append(l.guests.paths, path)
		l.plan.Programs = append(l.plan.Programs, protocol.Program{First: first, Args: program.Args, Source: source, Env: env, Dir: program.Dir})
		first += program.Ranks
	}
	if first != l.plan.Size {
		return fmt.Errorf("the programs have %d ranks, and the job %d", first, l.plan.Size)
	}
	l.planGuests()
	return nil
}

// locate looks for a relative path in the program's folder first, as mpirun does.
func (p Program) locate(self string) (ours string, source protocol.Source) {
	name := p.Args[0]
	if p.Dir != "" && strings.Contains(name, "/") && !filepath.IsAbs(name) {
		if ours, err := exec.LookPath(p.Dir + "/" + name); err == nil {
			if sameFile(ours, self) {
				return self, protocol.FromAgent
			}
			return ours, protocol.FromLauncher
		}
	}
	return locate(name, self)
}

// programsFor returns the programs as a host is to find them. It keeps the arguments and
// variables of each, which may hold a key, from the hosts that do not run it.
func (l *launcher) programsFor(h *host) []protocol.Program {
	programs := slices.Clone(l.plan.Programs)
	first, last := l.plan.ProgramOf(h.share.First), l.plan.ProgramOf(h.share.First+h.share.Count-1)
	hasOwn := slices.ContainsFunc(programs, func(p protocol.Program) bool { return p.Source == protocol.FromAgent })
	for i := range programs {
		switch p := &programs[i]; {
		case l.plan.Caller:
			p.Source = protocol.FromAgent
		case i < first || i > last:
			*p = protocol.Program{First: p.First, Source: p.Source}
		case h.local && p.Source != protocol.FromAgent:
			p.Source = protocol.FromHost
			if hasOwn { // then the agent has inherited no credentials
				credentials := slices.DeleteFunc(os.Environ(), func(variable string) bool { return !IsCredential(variable) })
				p.Env = append(without(credentials, l.plan.Env), p.Env...)
			}
		}
	}
	return programs
}
