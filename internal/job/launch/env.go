package launch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goclust/goclust/internal/job/jobenv"
)

// IsCredential reports whether a NAME=VALUE holds a key of goclust's or a token of
// Hugging Face's. No rank is sent one unless a Job asks for that.
func IsCredential(variable string) bool {
	name, value, _ := strings.Cut(variable, "=")
	switch {
	case name == "GOCLUST_API_KEY":
		return true
	case !strings.HasPrefix(name, "HF_") && !strings.HasPrefix(name, "HUGGING"), name == "HF_HUB_DISABLE_IMPLICIT_TOKEN", name == "HF_TOKEN_PATH":
		return false
	case name == "HF_ENDPOINT":
		return strings.Contains(value, "@") // a password in the address
	}
	return slices.ContainsFunc(strings.Split(name, "_"), func(word string) bool {
		return slices.Contains([]string{"TOKEN", "KEY", "SECRET", "PASSWORD"}, word)
	})
}

// ours are the variables that only the launcher may set.
var ours = []string{
	jobenv.Rank, jobenv.Size, jobenv.LocalRank, jobenv.LocalSize,
	jobenv.Secret, jobenv.Host, jobenv.Addr, jobenv.ListenFD, jobenv.Agent, jobenv.Outer, jobenv.Newcomer, jobenv.Lineage,
	jobenv.Defaults, jobenv.Marks, jobenv.Program,
}

// defaulted are variables for which an agent has a default, over which the user's own value wins on every host.
var defaulted = []string{"GOMAXPROCS", "OMP_NUM_THREADS", "GLOO_SOCKET_IFNAME", "TORCH_NCCL_ASYNC_ERROR_HANDLING"}

// forwardedEnv returns the variables that every host adds to its own.
func forwardedEnv(environ, asked []string) ([]string, error) {
	var env, outerDefaults []string
	if i := slices.IndexFunc(environ, named(jobenv.Defaults)); i >= 0 {
		outerDefaults = strings.Fields(strings.TrimPrefix(environ[i], jobenv.Defaults+"="))
	}
	for _, variable := range environ {
		name, _, _ := strings.Cut(variable, "=")
		isSetting := (strings.HasPrefix(name, "GOCLUST_") || strings.HasPrefix(name, "HF_")) && !slices.Contains(ours, name) && !IsCredential(variable)
		if isSetting || slices.Contains(defaulted, name) && !slices.Contains(outerDefaults, variable) {
			env = append(env, variable)
		}
	}
	more, err := askedEnv(environ, asked)
	return append(env, more...), err
}

// askedEnv gives each NAME or NAME=VALUE of -x its value.
func askedEnv(environ, asked []string) (env []string, err error) {
	for _, variable := range asked {
		name, _, hasValue := strings.Cut(variable, "=")
		switch {
		case name == "":
			return nil, errors.New("-x needs NAME or NAME=VALUE")
		case slices.Contains(ours, name):
			return nil, fmt.Errorf("-x %s: the launcher sets this variable itself; leave it out", name)
		case !hasValue:
			i := slices.IndexFunc(environ, named(name))
			if i < 0 {
				return nil, fmt.Errorf("-x %s: this variable is not set; export it, or write -x %[1]s=VALUE", name)
			}
			variable = environ[i]
		}
		env = append(env, variable)
	}
	return env, nil
}

// without returns the variables whose names are not among those of others.
func without(variables, others []string) []string {
	return slices.DeleteFunc(slices.Clone(variables), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.ContainsFunc(others, named(name))
	})
}

func named(name string) func(variable string) bool {
	return func(variable string) bool { return strings.HasPrefix(variable, name+"=") }
}
