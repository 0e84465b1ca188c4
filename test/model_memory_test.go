package test

import (
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

type plannedMemory struct {
	Context int
	Ranks   []struct {
		Free int64 `json:"free_bytes"`
	}
}

func TestPlanKeepsToUlimit(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		need.Skip(t, "only Linux says what a ulimit has left")
	}
	// The whole context would take 2 GiB, and the runtime alone maps 1.5 GiB.
	model := tinyModel(t, "-context", "1000000")
	for flag, kib := range map[string]string{"-v": "2500000", "-d": "500000"} {
		limited := func(args ...string) *exec.Cmd {
			script := `ulimit -s 8192; ulimit ` + flag + " " + kib + `; exec "$@"`
			cmd := exec.CommandContext(untilHung(t), "sh", append([]string{"-c", script, "sh", bin}, args...)...)
			cmd.Env = append(os.Environ(), "GOMAXPROCS=2", "GOCLUST_THREADS=2", "GOCLUST_DEVICE=cpu")
			return cmd
		}
		if p := jsonResult[plannedMemory](t, limited("plan", "-m", model, "--json")); p.Context > 500000 || p.Ranks[0].Free > 1<<30 {
			t.Errorf("under ulimit %s the plan is %+v", flag, p)
		}
		begin(t, limited("generate", "-m", model, "-n", "1", "--ctx", "1000000")).fails(1, "does not fit", "ulimit")
		begin(t, limited("generate", "-m", model, "-n", "4", "--ranks", "2", "--split", "tensor")).result()
	}
}

func TestPlanCountsTheLogitsOfParallelAnswers(t *testing.T) {
	t.Parallel()
	flags := []string{"-m", tinyModel(t), "--memory", "44MiB"}
	begin(t, goclust(t, append([]string{"plan", "--parallel", "16"}, flags...)...)).result()
	begin(t, goclust(t, append([]string{"serve", "--listen", "0", "--parallel", "256"}, flags...)...)).fails(1, "does not fit", "lower --parallel")
}
