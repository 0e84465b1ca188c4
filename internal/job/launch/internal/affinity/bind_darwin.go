package affinity

import (
	"errors"

	"github.com/goclust/goclust/internal/sys/cure"
)

// Check reports whether this system can bind ranks to a level.
func Check(level Level) error {
	if level == None {
		return nil
	}
	return cure.Add(errors.New("macOS cannot bind a process to cores"), "leave out --bind-to")
}

// Bound calls start.
func Bound(_ []int, start func() error) error { return start() }
