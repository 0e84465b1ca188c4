package environment

import (
	"os"
	"strings"
	"syscall"

	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

// adoptEnvironment shows Go the program's variables. It has only those that the process began with.
func adoptEnvironment() {
	current := map[string]bool{}
	for _, variable := range object.Process.Environment() {
		name, value, _ := strings.Cut(variable, "=")
		if known, found := os.LookupEnv(name); !current[name] && (!found || known != value) {
			_ = os.Setenv(name, value) // a name that it refuses is none of ours
		}
		current[name] = true
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); !current[name] {
			_ = os.Unsetenv(name)
		}
	}
}

// filesPerRank is more than a rank keeps open for each other.
const filesPerRank = 4

// raiseFileLimit makes room to join a job of any size. settle gives the program its own limit
// back, with more only if the job could take a quarter of it.
func raiseFileLimit() (settle func(ranks int)) {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return func(int) {}
	}
	// If these fail, so does whatever needs a file too many, and says so.
	_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: limit.Max, Max: limit.Max})
	return func(ranks int) {
		if needed := uint64(filesPerRank * ranks); needed > limit.Cur/4 {
			limit.Cur = min(limit.Cur+needed, limit.Max)
		}
		_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
	}
}
