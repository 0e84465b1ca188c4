package table

import (
	"fmt"
	"strings"
)

// ABI is a binary interface of MPI.
type ABI int

// The library's core works in MPICH's, and the front for the other translates.
const (
	MPICH ABI = iota
	Standard
)

// Constant is a named value of MPI.
type Constant struct {
	Name   string
	Kind   Kind
	Values [2]string // by ABI, as C and Go write them; "" where it has none
}

// Constants returns all that are integers or handles.
func Constants() (constants []Constant, err error) {
	var kind Kind
	err = eachLine("constants.txt", func(line string) error {
		switch words := strings.Fields(line); len(words) {
		case 1:
			kind = Kind(words[0])
		case 3:
			values := [2]string{strings.TrimSuffix(words[1], "-"), strings.TrimSuffix(words[2], "-")}
			constants = append(constants, Constant{Name: words[0], Kind: kind, Values: values})
		default:
			return fmt.Errorf("%q is neither a kind, nor a name and two values", line)
		}
		return nil
	})
	return constants, err
}
