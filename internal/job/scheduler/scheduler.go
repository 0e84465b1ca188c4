// Package scheduler reads a process's place in a job from the variables of
// whichever launcher started it. Launchers nest, so the innermost wins, and every
// value comes from that one.
package scheduler

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/jobenv"
)

// Launcher is what started a rank, by the name that messages use.
type Launcher string

// The launchers.
const (
	None       Launcher = ""
	Goclust    Launcher = "goclust launch"
	ByHand     Launcher = "hand"
	Torchrun   Launcher = "torchrun"
	OpenMPI    Launcher = "mpirun"
	PMI        Launcher = "PMI"
	PALS       Launcher = "PALS"
	Slurm      Launcher = "srun"
	Kubernetes Launcher = "Kubernetes"
)

// Place is what a launcher tells a rank.
type Place struct {
	Launcher   Launcher
	Rank, Size int
	LocalRank  int  // 0 where it is not known
	OneHost    bool // all ranks are known to be on this host

	Job   string // tells this job from the user's others, and is no secret
	Host  string // where rank 0 probably is
	Port  int    // a port there that is free for it, or with Store the store's
	Store bool   // torchrun's key-value store is at Host and Port
	PMIFD int    // the socket of a PMI server, under that launcher

	// Newcomer says that the job already runs, and will give this process a
	// number if it lets it in. Rank is then -1, and Size 0.
	Newcomer bool

	// Nested says that the variables of "goclust launch" are those of an outer job.
	Nested bool
}

// SharesOutput reports whether the output of all ranks ends up in one place.
func (p Place) SharesOutput() bool {
	return p.Launcher != None && p.Launcher != ByHand && p.Launcher != Kubernetes
}

// Detect returns this process's place. With no launcher it is rank 0 of 1. So it
// is as a scheduler's only task, which is often a shell to work in.
func Detect(getenv func(string) string) (Place, error) {
	launched := getenv(jobenv.Agent) != ""
	other, otherErr := foreign(getenv, launched)
	// A launcher that gives no marks has only Outer to say which job is around it.
	isOuter := getenv(jobenv.Marks) == "" && other.describe() == getenv(jobenv.Outer)
	other.Nested = launched && other.Launcher != None && !isOuter
	if text := getenv(jobenv.Newcomer); text != "" && !other.Nested {
		newcomer, err := strconv.ParseBool(text)
		if err != nil {
			return Place{}, fmt.Errorf("%s is %q; give true or false", jobenv.Newcomer, text)
		}
		if newcomer {
			return Newcomer(getenv), nil
		}
	}
	sizeAlone := other.Launcher == None && getenv(jobenv.Size) != ""
	if !other.Nested && (getenv(jobenv.Rank) != "" || sizeAlone) {
		r := reader{getenv: getenv}
		p := r.place(ByHand, jobenv.Rank, jobenv.Size, jobenv.LocalRank, "")
		if getenv(jobenv.Host) != "" && launched {
			p.Launcher = Goclust
		}
		return p, r.err
	}
	if otherErr == nil && other.Size == 1 && !other.Nested {
		return Place{Size: 1}, nil
	}
	return other, otherErr
}

// Newcomer returns the place of a process that asks to be let into a running job.
func Newcomer(getenv func(string) string) Place {
	p := Place{Launcher: ByHand, Rank: -1, Newcomer: true}
	p.LocalRank, _ = strconv.Atoi(getenv(jobenv.LocalRank))
	if getenv(jobenv.Host) != "" && getenv(jobenv.Agent) != "" {
		p.Launcher = Goclust
	}
	return p
}

// family is another launcher.
type family struct {
	present func(*reader) bool
	place   func(*reader) Place
	marks   []string // the variables that tell one of its ranks from another, or from one of another job
}

// families has those that run inside the rest first.
var families = []family{
	{having("RANK", "WORLD_SIZE"), (*reader).torchrun, []string{"RANK", "WORLD_SIZE", "TORCHELASTIC_RUN_ID", "TORCHELASTIC_USE_AGENT_STORE"}},
	{having("OMPI_COMM_WORLD_RANK"), (*reader).openMPI, []string{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE"}},
	{having("PMI_RANK", "PMI_FD"), (*reader).pmi, []string{"PMI_RANK", "PMI_SIZE", "PMI_FD", "PMI_JOBID"}},
	{(*reader).hasPALS, (*reader).pals, []string{"PALS_RANKID", "PALS_APID"}},
	// A batch script has SLURM_PROCID too, and runs alone.
	{having("SLURM_STEP_NUM_TASKS"), (*reader).slurm, []string{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID", "SLURM_STEP_ID"}},
	// Without a size, the pods work apart.
	{having("JOB_COMPLETION_INDEX", jobenv.Size), (*reader).kubernetes, []string{"JOB_COMPLETION_INDEX"}},
}

func having(names ...string) func(*reader) bool {
	return func(r *reader) bool { return r.has(names...) }
}

func (f family) fingerprint(getenv func(string) string) string {
	h := fnv.New64a()
	for _, name := range f.marks {
		fmt.Fprintf(h, "%s=%s\x00", name, getenv(name))
	}
	return strconv.FormatUint(h.Sum64(), 36)
}

// Outer returns the value of [jobenv.Outer] for a rank that starts with these variables.
func Outer(getenv func(string) string) string {
	p, _ := foreign(getenv, false) // the rank reports a fault, if it matters
	return p.describe()
}

// describe must stay as it is, since a program may be built with an earlier release than its launcher.
func (p Place) describe() string {
	if p.Launcher == None {
		return ""
	}
	return fmt.Sprintf("%s %d/%d %s", p.Launcher, p.Rank, p.Size, p.Job)
}

// Marks returns the value of [jobenv.Marks] for a rank that starts with these variables.
func Marks(getenv func(string) string) string {
	var prints []string
	for _, f := range families {
		if f.present(&reader{getenv: getenv}) {
			prints = append(prints, f.fingerprint(getenv))
		}
	}
	return strings.Join(prints, ",")
}

// foreign looks for the launchers of others. Under goclust's it passes over those whose
// variables the rank started with: they are of a job around this one, or its launcher set them.
func foreign(getenv func(string) string, launched bool) (Place, error) {
	r := &reader{getenv: getenv}
	marks := strings.Split(getenv(jobenv.Marks), ",")
	for _, f := range families {
		if f.present(r) && (!launched || !slices.Contains(marks, f.fingerprint(getenv))) {
			p := f.place(r)
			return p, r.err
		}
	}
	return Place{Size: 1}, nil
}

// reader keeps the first fault that it finds.
type reader struct {
	getenv func(string) string
	err    error
}

func (r *reader) has(names ...string) bool {
	for _, name := range names {
		if r.getenv(name) == "" {
			return false
		}
	}
	return true
}

func (r *reader) failf(format string, args ...any) {
	r.err = cmp.Or(r.err, fmt.Errorf(format, args...))
}

// place reads the variables of these names. The last two may be unset.
func (r *reader) place(launcher Launcher, rank, size, localRank, localSize string) Place {
	p := Place{Launcher: launcher}
	var rankErr, sizeErr error
	p.Rank, rankErr = strconv.Atoi(r.getenv(rank))
	p.Size, sizeErr = strconv.Atoi(r.getenv(size))
	switch {
	case rankErr != nil || sizeErr != nil:
		r.failf("%s is %q and %s is %q; set both to whole numbers, or neither", rank, r.getenv(rank), size, r.getenv(size))
	case p.Size < 1 || p.Size > hostfile.MaxRanks:
		r.failf("a job cannot have %d ranks; set %s from 1 to %d", p.Size, size, hostfile.MaxRanks)
	case p.Rank < 0 || p.Rank >= p.Size:
		r.failf("a job of %d has no rank %d; set %s from 0 to %d", p.Size, p.Rank, rank, p.Size-1)
	}
	p.LocalRank, _ = strconv.Atoi(r.getenv(localRank))
	p.OneHost = r.getenv(localSize) == r.getenv(size)
	return p
}

func (r *reader) number(name string, least, most int) int {
	n, err := strconv.Atoi(r.getenv(name))
	if err != nil || n < least || n > most {
		r.failf("%s is %q; it must be a number from %d to %d", name, r.getenv(name), least, most)
	}
	return n
}

func (r *reader) torchrun() Place {
	p := r.place(Torchrun, "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")
	if r.has("MASTER_ADDR", "MASTER_PORT") {
		p.Host, p.Port = strings.Trim(r.getenv("MASTER_ADDR"), "[]"), r.number("MASTER_PORT", 1, 65535)
		p.Store = r.getenv("TORCHELASTIC_USE_AGENT_STORE") == "True"
	}
	return p
}

func (r *reader) openMPI() Place {
	p := r.place(OpenMPI, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE")
	p.Job = r.getenv("PMIX_NAMESPACE")
	// Version 5 names a job prterun-HOST-PID@N, and starts rank 0 on that host
	// if it is the first in the list.
	if rest, ok := strings.CutPrefix(p.Job, "prterun-"); ok {
		p.Host = rest[:max(0, strings.LastIndexByte(rest, '-'))]
	}
	return p
}

func (r *reader) pmi() Place {
	p := r.place(PMI, "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS")
	p.PMIFD = r.number("PMI_FD", 0, 1<<30)
	// srun serves PMI, and not MPICH's mpiexec. Inside goclust launch, it alone sets PMI_JOBID.
	if !r.has("MPI_LOCALRANKID") || r.has("PMI_JOBID", jobenv.Agent) {
		p.LocalRank, _ = strconv.Atoi(r.getenv("SLURM_LOCALID"))
		p.OneHost = r.getenv("SLURM_STEP_NUM_NODES") == "1"
	}
	return p
}

func (r *reader) kubernetes() Place {
	return r.place(Kubernetes, "JOB_COMPLETION_INDEX", jobenv.Size, "", "")
}

func (r *reader) hasPALS() bool { return r.has("PALS_RANKID") && !r.slurmActsAsPALS() }

// slurmActsAsPALS reports whether the variables of PALS come from Slurm's
// cray_shasta plugin, whose id is JOB.STEP where that of PALS is a UUID.
func (r *reader) slurmActsAsPALS() bool {
	job, step, _ := strings.Cut(r.getenv("PALS_APID"), ".")
	_, jobErr := strconv.ParseUint(job, 10, 32)
	_, stepErr := strconv.ParseUint(step, 10, 32)
	return jobErr == nil && stepErr == nil && r.has("SLURM_JOB_ID")
}

func (r *reader) pals() Place {
	size := "PMI_SIZE"
	if !r.has(size) {
		size = jobenv.Size
	}
	if !r.has(size) {
		r.failf("PALS does not tell ranks how many they are; set %s to the number given to mpiexec -n", size)
	}
	p := r.place(PALS, "PALS_RANKID", size, "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE")
	p.Job = cmp.Or(r.getenv("PALS_APID"), r.getenv("PBS_JOBID"))
	// Only the first node is sure to have the file.
	if list, err := hostfile.Read(r.getenv("PBS_NODEFILE")); err == nil {
		p.Host = list.Hosts[0].Name
	}
	return p
}

func (r *reader) slurm() Place {
	p := r.place(Slurm, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "")
	p.Job = r.getenv("SLURM_CLUSTER_NAME") + "/" + r.getenv("SLURM_JOB_ID") + "." + r.getenv("SLURM_STEP_ID")
	p.OneHost = r.getenv("SLURM_STEP_NUM_NODES") == "1"
	if nodes := r.getenv("SLURM_STEP_NODELIST"); nodes != "" {
		list, err := hostfile.Parse([]byte(nodes))
		if err != nil {
			r.failf("SLURM_STEP_NODELIST: %w", err)
			return p
		}
		p.Host, p.OneHost = list.Hosts[0].Name, len(list.Hosts) == 1
	}
	return p
}
