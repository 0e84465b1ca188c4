package onesided

import (
	"slices"
	"strings"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

const noncontiguous = "alloc_shared_noncontig"

// knownHints are the standard's. All but noncontiguous are promises of the program, which
// the library reports back and has no need of.
var knownHints = []struct {
	key, usual string
	valid      func(string) bool
}{
	{"no_locks", "false", isFlag},
	{"accumulate_ordering", "rar,raw,war,waw", isOrdering},
	{"accumulate_ops", "same_op_no_op", func(value string) bool { return value == "same_op" || value == "same_op_no_op" }},
	{"same_size", "false", isFlag},
	{"same_disp_unit", "false", isFlag},
	{noncontiguous, "false", isFlag},
}

func isFlag(value string) bool { return value == "true" || value == "false" }

func isOrdering(value string) bool {
	unknown := func(word string) bool { return !slices.Contains([]string{"rar", "raw", "war", "waw"}, word) }
	return value == "none" || !slices.ContainsFunc(strings.Split(value, ","), unknown)
}

func (w *state) takeFirstHints(info *object.Info) {
	for _, hint := range knownHints {
		w.hints.Set(hint.key, hint.usual)
	}
	w.takeHints(info, w.Flavor == abi.WinFlavorShared)
}

func (w *state) takeHints(info *object.Info, laysOutMemory bool) {
	for _, hint := range knownHints {
		if value, _ := info.Get(hint.key); hint.valid(value) && (hint.key != noncontiguous || laysOutMemory) {
			w.hints.Set(hint.key, value)
		}
	}
}

func mpiWinSetInfo(_ *object.Call, win *object.Win, info *object.Info) {
	stateOf(win).takeHints(info, false)
}

func mpiWinGetInfo(_ *object.Call, win *object.Win) *object.Info {
	return stateOf(win).hints.Clone().Publish()
}
