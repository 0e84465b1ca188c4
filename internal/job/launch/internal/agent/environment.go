package agent

import (
	"slices"
	"strconv"
	"strings"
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

func (e *environment) get(name string) string {
	for _, variable := range slices.Backward(*e) {
		if text, ok := value(variable, name); ok {
			return text
		}
	}
	return ""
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
