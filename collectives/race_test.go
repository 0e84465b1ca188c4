//go:build race

package collectives_test

// The race detector finds the most where every count of ranks has its turn.
func init() { raceDetector, jobSizes = true, everySize }
