package agent

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/goclust/goclust/internal/job/launch/internal/mpicheck"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
)

// An MPI that finds no launcher of its kind takes each process for a whole job, and
// says nothing. So a program of an MPI is either served or made to fail.

// pmiFD follows the listener of rank 0, and the 3 that scripts like to open.
const pmiFD = 4

// mindsMPI reports whether a program's ranks are meant to be one job to an MPI.
func (j *job) mindsMPI(p *program) bool {
	asked, given := j.asked(p).lookup("PMI_FD")
	return !j.plan.RunsOnlyAgent() && (j.plan.Size > 1 || j.newcomers) && (!given || asked != "")
}

// refuseMPI looks at the file that this host would run, which may be its own.
func (j *job) refuseMPI(p *program) error {
	switch {
	case p.Source == protocol.FromAgent:
		return nil
	case j.plan.OwnMPI:
		return j.refuseOtherABI(p)
	case !j.mindsMPI(p):
		return nil
	}
	name, library := mpicheck.Linked(p.path, p.Args)
	switch {
	case library == "":
		return nil
	case mpicheck.NeedsOwnLauncher(library) && strings.HasSuffix(library, ".so.12"):
		return fmt.Errorf("%s is linked to %s, which needs Cray's launcher; add --mpi to run it on goclust's library, "+
			"or -x PMI_FD= if its ranks do not meet through MPI", name, library)
	case mpicheck.NeedsOwnLauncher(library):
		return fmt.Errorf("%s is linked to %s, which needs PMIx or a PMI of its own, and would run as %d separate jobs of one rank; "+
			"start it with its MPI's mpirun, or build it with MPICH, or add -x PMI_FD= if its ranks do not meet through MPI", name, library, j.plan.Size)
	case j.plan.Healing != nil:
		return fmt.Errorf("%s is linked to %s, and an MPI cannot take in new ranks; use --max-restarts in place of --heal, "+
			"or add -x PMI_FD= if its ranks do not meet through MPI", name, library)
	}
	p.speaksPMI = true
	return nil
}

// addMPI sets a rank's variables for MPI, and returns its files with PMI's socket among them.
func (j *job) addMPI(v *variables, p *program, rank int, files []*os.File) ([]*os.File, error) {
	if j.plan.RunsOnlyAgent() {
		return files, nil
	}
	// Those of a launcher around this one would put the rank in that one's job.
	v.environment = slices.DeleteFunc(v.environment, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "PMIX_SERVER_URI") || slices.Contains(outerMPI, name)
	})
	if j.plan.OwnMPI {
		// Our library needs no PMI, so an MPI that asks for it is another, which must fail.
		j.addLibrary(v)
		j.addPlace(v, rank)
		stopOpenMPI(v)
		v.set("PMI_PORT", "none, since --mpi is to replace this MPI")
		return files, nil
	}
	if !j.mindsMPI(p) {
		return files, nil
	}
	if !p.speaksPMI {
		stopOpenMPI(v)
	}
	if j.pmi == nil {
		v.set("PMI_PORT", "none in a job that heals") // which MPICH fails to read
		return files, nil
	}
	socket, err := j.pmi.open(rank)
	if err != nil {
		return files, err
	}
	v.setNumber("PMI_FD", pmiFD)
	j.addPlace(v, rank)
	return append(append(files, make([]*os.File, pmiFD-len(files))...), socket), nil
}

// addPlace sets what mpiexec does for scripts, which may choose a GPU by it.
func (j *job) addPlace(v *variables, rank int) {
	v.setNumber("PMI_RANK", rank)
	v.setNumber("PMI_SIZE", j.plan.Size)
	v.setNumber("MPI_LOCALRANKID", rank-j.plan.First)
	v.setNumber("MPI_LOCALNRANKS", j.plan.Count)
}

// stopOpenMPI makes MPI_Init fail in a program whose file does not show that it is Open MPI's, such
// as a script. It fails with advice to use mpirun, which works inside a rank all the same.
func stopOpenMPI(v *variables) {
	// PMIx fails with a namespace but no rank. MPICH 5 would, unless it is told that it has PMI.
	v.set("PMIX_NAMESPACE", "goclust-serves-no-PMIx")
	v.setDefault("MPIR_CVAR_PMI_VERSION", "1")
	// Open MPI 4 looks for no server. Alone, it reads this file, and fails with its name.
	v.set(openMPISingleton, "file:/goclust launch serves no PMIx, so start this program with mpirun")
}

const openMPISingleton = "OMPI_MCA_ess_singleton_server"

var outerMPI = []string{
	"PMI_FD", "PMI_PORT", "PMI_ID", "PMI_RANK", "PMI_SIZE", "PMI_JOBID", "PMI_SPAWNED", "PMI_HOSTNAME", "MPI_LOCALRANKID", "MPI_LOCALNRANKS",
	"PMIX_NAMESPACE", "PMIX_RANK", "PMIX_VERSION", "PRTE_LAUNCHED", openMPISingleton,
}
