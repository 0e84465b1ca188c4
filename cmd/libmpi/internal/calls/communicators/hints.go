package communicators

import "github.com/goclust/goclust/cmd/libmpi/internal/object"

// assertions are the standard's hints. They are kept, to be asked for, and change nothing.
var assertions = []string{
	"mpi_assert_no_any_tag",
	"mpi_assert_no_any_source",
	"mpi_assert_exact_length",
	"mpi_assert_allow_overtaking",
}

func mpiCommSetInfo(_ *object.Call, comm *object.Comm, info *object.Info) {
	setHints(comm, info)
}

func setHints(comm *object.Comm, info *object.Info) {
	for _, key := range assertions {
		if value, _ := info.Get(key); value == "true" || value == "false" {
			comm.Hints.Set(key, value)
		}
	}
}

func mpiCommGetInfo(_ *object.Call, comm *object.Comm) *object.Info {
	used := comm.Hints.Clone()
	for _, key := range assertions {
		if _, set := used.Get(key); !set {
			used.Set(key, "false")
		}
	}
	return used.Publish()
}
