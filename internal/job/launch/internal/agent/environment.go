package agent

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/goclust/goclust/internal/job/jobenv"
)

// environment is a rank's variables, as NAME=VALUE.
type environment []string

// value returns what follows NAME= in a variable of that name.
func value(variable, name string) (string, bool) {
	if len(variable) <= len(name) || variable[len(name)] != '=' || variable[:len(name)] != name {
		return "", false
	}
	return variable[len(name)+1:], true
}

func (e *environment) lookup(name string) (string, bool) {
	for _, variable := range slices.Backward(*e) {
		if text, ok := value(variable, name); ok {
			return text, true
		}
	}
	return "", false
}

func (e *environment) get(name string) string {
	text, _ := e.lookup(name)
	return text
}

func (e *environment) unset(name string) {
	*e = slices.DeleteFunc(*e, func(variable string) bool {
		_, ok := value(variable, name)
		return ok
	})
}

func (e *environment) set(name, text string) {
	e.unset(name)
	*e = append(*e, name+"="+text)
}

func (e *environment) setNumber(name string, n int) { e.set(name, strconv.Itoa(n)) }

func (e *environment) add(variables []string) {
	for _, variable := range variables {
		name, text, _ := strings.Cut(variable, "=")
		e.set(name, text)
	}
}

// asked returns the variables that the user has named for a program's ranks.
func (j *job) asked(p *program) *environment {
	return new(environment(slices.Concat(j.plan.Env, p.Env)))
}

// variables is an environment to which the agent adds those of other launchers and
// libraries. The user can change each with -x, or leave it out by giving it no value.
type variables struct {
	environment
	asked    *environment
	defaults []string
}

// setUnlessAsked replaces an inherited value, which is that of some other job.
func (v *variables) setUnlessAsked(name, text string) {
	if asked, given := v.asked.lookup(name); given {
		text = asked
	}
	if text == "" {
		v.unset(name)
	} else {
		v.set(name, text)
	}
}

// setDefault keeps an inherited value too.
func (v *variables) setDefault(name, text string) {
	if _, given := v.asked.lookup(name); given {
		v.setUnlessAsked(name, "")
	} else if v.get(name) == "" {
		v.set(name, text)
		v.defaults = append(v.defaults, name+"="+text)
	}
}

// dropOuterDefaults unsets what a goclust launcher around this one had chosen, and returns it.
func dropOuterDefaults() (dropped environment) {
	for variable := range strings.FieldsSeq(os.Getenv(jobenv.Defaults)) {
		if name, text, _ := strings.Cut(variable, "="); os.Getenv(name) == text {
			os.Unsetenv(name)
			dropped = append(dropped, variable)
		}
	}
	os.Unsetenv(jobenv.Defaults)
	return dropped
}
