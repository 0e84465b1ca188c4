package communicators

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func needInter(parameter string, comm *object.Comm) error {
	if comm.Local == nil {
		return object.Errorf(abi.ErrComm, "%s is an intracommunicator; give an intercommunicator", parameter)
	}
	return nil
}

func needIntra(parameter string, comm *object.Comm) error {
	if comm.Local != nil {
		return object.Errorf(abi.ErrComm, "%s is an intercommunicator; give an intracommunicator, as from MPI_Intercomm_merge", parameter)
	}
	return nil
}

func checkRank(parameter string, rank, size int) error {
	if rank < 0 || rank >= size {
		return object.Errorf(abi.ErrRank, "%s has the value %d, but ranks run from 0 to %d", parameter, rank, size-1)
	}
	return nil
}

func checkRanks(parameter string, ranks []int, size int) error {
	for _, rank := range ranks {
		if err := checkRank(parameter, rank, size); err != nil {
			return err
		}
	}
	return nil
}

func checkTag(tag int) error {
	if tag < 0 {
		return object.Errorf(abi.ErrTag, "tag is %d; give 0 or more", tag)
	}
	return nil
}

// checkArray refuses an array of the program that cannot have n elements.
func checkArray(parameter string, array abi.Address, n int) error {
	switch {
	case n < 0:
		return object.Errorf(abi.ErrArg, "the length of %s is %d; give 0 or more", parameter, n)
	case n > 0 && array == 0:
		return object.Null(parameter)
	}
	return nil
}

// read returns a copy of an array of the program.
func read(parameter string, array abi.Ints, n int) ([]int, error) {
	if err := checkArray(parameter, array.Address, n); err != nil {
		return nil, err
	}
	return array.Append(make([]int, 0, n), n), nil
}

// readRanks is read for ranks that are less than size.
func readRanks(parameter string, array abi.Ints, n, size int) ([]int, error) {
	ranks, err := read(parameter, array, n)
	if err != nil {
		return nil, err
	}
	return ranks, checkRanks(parameter, ranks, size)
}

// write stores values in an array of the program, which has room for so many.
func write(parameter string, array abi.Ints, room int, values []int) error {
	if room < len(values) {
		return object.Errorf(abi.ErrArg, "%s has room for %d values; give room for %d", parameter, room, len(values))
	}
	return writeSome(parameter, array, room, values)
}

// writeSome is write for as many values as there is room for.
func writeSome(parameter string, array abi.Ints, room int, values []int) error {
	n := min(room, len(values))
	if err := checkArray(parameter, array.Address, n); err != nil {
		return err
	}
	array.Store(values[:n])
	return nil
}
