//go:build cluster

package test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// Four plates, each hot on another edge, add up to one that is hot all over. So
// the centre settles at a quarter of the heat.
func TestHaloExample(t *testing.T) {
	t.Parallel()
	var steps int
	var centre float64
	out := exampleOutput(t, "halo")
	if _, err := fmt.Sscanf(out, "after %d steps the centre is at %f degrees", &steps, &centre); err != nil || math.Abs(centre-25) > 0.5 {
		t.Errorf("it prints %q, want about 25 degrees", out)
	}
}

func TestSortExample(t *testing.T) {
	t.Parallel()
	keys := make([]uint64, 1_000_000)
	for i := range keys {
		keys[i] = rand.NewPCG(1, uint64(i)).Uint64()
	}
	slices.Sort(keys)
	if out := exampleOutput(t, "sort"); !strings.HasSuffix(out, fmt.Sprintln(" is", keys[len(keys)/2])) {
		t.Errorf("it prints %q, want the median %d", out, keys[len(keys)/2])
	}
}

// Each has a test beside it that holds it to a serial result.
func TestExamplesPrintTheSameAloneAndLaunched(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]string{
		"array":     "the trace of the square is ",
		"conjugate": "the solution is largest in row ",
		"fft":       "the peak is ",
		"particles": "10000 particles ",
		"training":  "after 200 steps ",
	} {
		if out := exampleOutput(t, name); !strings.HasPrefix(out, start) {
			t.Errorf("%s prints %q", name, out)
		}
	}
}

// awaitTeams waits until the example elastic has gone through these numbers of ranks.
func awaitTeams(t *testing.T, job *launched, sizes ...string) {
	t.Helper()
	line := regexp.MustCompile(`on, (\d+) ranks work`)
	waitUntil(t, fmt.Sprint("teams of ", sizes), func() bool {
		return slices.EqualFunc(line.FindAllStringSubmatch(job.stdout.String(), -1), sizes, func(match []string, size string) bool { return match[1] == size })
	})
}

// processOf returns the ID that a rank of the example elastic has printed.
func processOf(t *testing.T, job *launched, rank int) int {
	t.Helper()
	line := regexp.MustCompile(fmt.Sprintf(`rank %d \(.*\) is process (\d+)\n`, rank))
	waitUntil(t, fmt.Sprint("rank ", rank), func() bool { return line.MatchString(job.stdout.String()) })
	pid, _ := strconv.Atoi(line.FindStringSubmatch(job.stdout.String())[1])
	return pid
}

func TestElasticExampleGetsAWorkerBack(t *testing.T) {
	t.Parallel()
	job := begin(t, launchCmd(t, "-n", "3", "--heal", "--retry-after", "50ms", built(t, "../examples/elastic"), "-rounds", "1000000"))
	awaitTeams(t, job, "3")
	if err := syscall.Kill(processOf(t, job, 1), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	processOf(t, job, 3)
	awaitTeams(t, job, "3", "2", "3")
	job.signal(syscall.SIGINT)
	job.wait()
}
