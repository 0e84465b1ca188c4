//go:build soak

package test

import (
	"cmp"
	"os"
	"strconv"
	"testing"
)

// soakSettings returns SOAK_RUNS, and SOAK_SEED, which is the seed of the first run.
func soakSettings(t *testing.T) (runs int, seed uint64) {
	t.Helper()
	runs, err := strconv.Atoi(cmp.Or(os.Getenv("SOAK_RUNS"), "20"))
	if err == nil {
		seed, err = strconv.ParseUint(cmp.Or(os.Getenv("SOAK_SEED"), "0"), 10, 64)
	}
	if err != nil {
		t.Fatal(err)
	}
	return runs, seed
}
