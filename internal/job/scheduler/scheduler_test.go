package scheduler

import (
	"strings"
	"testing"
)

// environment reads NAME=VALUE pairs, with ~ for a space.
func environment(text string) func(string) string {
	values := make(map[string]string)
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = strings.ReplaceAll(value, "~", " ")
	}
	return func(name string) string { return values[name] }
}

const (
	srun     = " SLURM_PROCID=3 SLURM_LOCALID=1 SLURM_STEP_NUM_TASKS=4 SLURM_JOB_ID=9 SLURM_STEP_ID=2 SLURM_STEP_NODELIST=n[08-09,11],gpu1 "
	torchrun = " RANK=1 WORLD_SIZE=2 LOCAL_RANK=0 LOCAL_WORLD_SIZE=1 MASTER_ADDR=m MASTER_PORT=29500 "
	mpirun   = " OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3 OMPI_COMM_WORLD_LOCAL_RANK=2 OMPI_COMM_WORLD_LOCAL_SIZE=3 PMIX_NAMESPACE=prterun-a-b-77@1 "
	launched = " GOCLUST_RANK=4 GOCLUST_SIZE=5 GOCLUST_HOST=h GOCLUST_AGENT=@a "
)

func TestDetect(t *testing.T) {
	alone, ours := Place{Size: 1}, Place{Launcher: Goclust, Rank: 4, Size: 5}
	torch := Place{Launcher: Torchrun, Rank: 1, Size: 2, Host: "m", Port: 29500}
	nested := torch
	nested.Nested = true
	for variables, want := range map[string]Place{
		"":                                      alone,
		"SLURM_PROCID=0 SLURM_NTASKS=4":         alone, // a batch script
		"SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1": alone,
		"JOB_COMPLETION_INDEX=3":                alone,
		"RANK=captain":                          alone,

		srun:            {Launcher: Slurm, Rank: 3, Size: 4, LocalRank: 1, Job: "/9.2", Host: "n08"},
		srun + torchrun: torch,
		srun + mpirun:   {Launcher: OpenMPI, Rank: 2, Size: 3, LocalRank: 2, OneHost: true, Job: "prterun-a-b-77@1", Host: "a-b"},
		srun + "PMI_RANK=3 PMI_SIZE=4 PMI_FD=9 SLURM_STEP_NUM_NODES=1":                   {Launcher: PMI, Rank: 3, Size: 4, LocalRank: 1, OneHost: true, PMIFD: 9},
		srun + "PMI_RANK=0 PMI_SIZE=6 PMI_FD=9 SLURM_STEP_NUM_NODES=1 MPI_LOCALRANKID=0": {Launcher: PMI, Size: 6, PMIFD: 9},
		"PALS_RANKID=1 PMI_RANK=1 PMI_SIZE=2 PALS_APID=x":                                {Launcher: PALS, Rank: 1, Size: 2, Job: "x"},
		"JOB_COMPLETION_INDEX=3 GOCLUST_SIZE=4":                                          {Launcher: Kubernetes, Rank: 3, Size: 4},

		// Slurm's cray_shasta plugin, in a step and in the shell of salloc; then PALS itself inside a step.
		srun + "PALS_RANKID=3 PALS_APID=9.2":                  {Launcher: Slurm, Rank: 3, Size: 4, LocalRank: 1, Job: "/9.2", Host: "n08"},
		"SLURM_JOB_ID=9 PALS_RANKID=0 PALS_APID=9.4294967290": alone,
		srun + "PALS_RANKID=1 PMI_SIZE=2 PALS_APID=0f-3c":     {Launcher: PALS, Rank: 1, Size: 2, Job: "0f-3c"},

		mpirun + "GOCLUST_RANK=0 GOCLUST_SIZE=1":   {Launcher: ByHand, Size: 1},
		launched:                                   ours,
		launched + torchrun:                        nested,
		"GOCLUST_NEWCOMER=1":                       {Launcher: ByHand, Rank: -1, Newcomer: true},
		launched + "GOCLUST_NEWCOMER=1":            {Launcher: Goclust, Rank: -1, Newcomer: true},
		launched + "GOCLUST_NEWCOMER=0":            ours,
		launched + torchrun + "GOCLUST_NEWCOMER=1": nested,
		launched + torchrun + "GOCLUST_MARKS=" + Marks(environment(torchrun)): ours,
	} {
		if got, err := Detect(environment(variables)); got != want || err != nil {
			t.Errorf("%s\n got %+v, %v\nwant %+v", variables, got, err, want)
		}
	}
}

func TestLaunchersInsideLaunch(t *testing.T) {
	const given = launched + " RANK=4 WORLD_SIZE=5 TORCHELASTIC_RUN_ID=a TORCHELASTIC_USE_AGENT_STORE=False" +
		" PMI_RANK=4 PMI_SIZE=5 PMI_FD=4 MPI_LOCALRANKID=4 MPI_LOCALNRANKS=5 "
	outer := "GOCLUST_OUTER=torchrun~4/5~ GOCLUST_MARKS=" + Marks(environment(given))
	for added, want := range map[string]Place{
		"":                            {Launcher: Goclust, Rank: 4, Size: 5},
		"MASTER_ADDR=m MASTER_PORT=1": {Launcher: Goclust, Rank: 4, Size: 5},
		"GOCLUST_RANK= GOCLUST_SIZE=": {Size: 1},
		"TORCHELASTIC_RUN_ID=none":    {Launcher: Torchrun, Rank: 4, Size: 5, Nested: true},
		"PMI_FD=6":                    {Launcher: PMI, Rank: 4, Size: 5, LocalRank: 4, OneHost: true, PMIFD: 6, Nested: true},
		mpirun:                        {Launcher: OpenMPI, Rank: 2, Size: 3, LocalRank: 2, OneHost: true, Job: "prterun-a-b-77@1", Host: "a-b", Nested: true},
		srun:                          {Launcher: Slurm, Rank: 3, Size: 4, LocalRank: 1, Job: "/9.2", Host: "n08", Nested: true},

		srun + "PMI_RANK=3 PMI_FD=9 PMI_JOBID=9.2": {Launcher: PMI, Rank: 3, Size: 5, LocalRank: 1, PMIFD: 9, Nested: true},
	} {
		if got, err := Detect(environment(given + outer + " " + added)); got != want || err != nil {
			t.Errorf("%s\n got %+v, %v\nwant %+v", added, got, err, want)
		}
	}
}

// The values are those that the first release gives as a launcher, and wants as a program.
func TestLauncherAndProgramOfDifferentReleases(t *testing.T) {
	for variables, outer := range map[string]string{"": "", srun: "srun 3/4 /9.2", srun + torchrun: "torchrun 1/2 "} {
		if got := Outer(environment(variables)); got != outer {
			t.Errorf("%s: got %q, want %q", variables, got, outer)
		}
		given := launched + variables + " GOCLUST_OUTER=" + strings.ReplaceAll(outer, " ", "~")
		if got, err := Detect(environment(given)); got != (Place{Launcher: Goclust, Rank: 4, Size: 5}) || err != nil {
			t.Errorf("%s: got %+v, %v", given, got, err)
		}
	}
}

func TestDetectNamesTheVariableAtFault(t *testing.T) {
	for variables, want := range map[string]string{
		"GOCLUST_SIZE=2":                        `GOCLUST_RANK is ""`,
		"PALS_RANKID=1":                         "set GOCLUST_SIZE",
		"JOB_COMPLETION_INDEX=4 GOCLUST_SIZE=4": "set JOB_COMPLETION_INDEX from 0 to 3",
		"PMI_RANK=0 PMI_SIZE=2 PMI_FD=x":        `PMI_FD is "x"`,
		torchrun + "MASTER_PORT=70000":          "MASTER_PORT",
		srun + "SLURM_STEP_NODELIST=n[01-02":    `"n[01-02"`,
	} {
		if _, err := Detect(environment(variables)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", variables, err, want)
		}
	}
}

func FuzzDetect(f *testing.F) {
	for _, seed := range []string{srun, torchrun, mpirun, launched, "PMI_RANK=0 PMI_SIZE=2 PMI_FD=3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, variables string) {
		if strings.Contains(variables, "PBS_NODEFILE") {
			t.Skip("it would name a file to read")
		}
		if p, err := Detect(environment(variables)); err == nil && (p.Rank < 0 || p.Rank >= p.Size) {
			t.Errorf("got %+v", p)
		}
	})
}
