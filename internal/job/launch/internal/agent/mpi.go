package agent

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goclust/goclust/internal/job/launch/internal/mpicheck"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/link/handshake"
)

// An MPI that finds no launcher of its kind takes each process for a whole job, and
// says nothing. So a program of an MPI is either served or made to fail.

const (
	// pmiFD follows the listener of rank 0, and the 3 that scripts like to open.
	pmiFD = 4
	// otherLauncher is the cure for an MPI that is not served.
	otherLauncher = "start it with its MPI's mpirun, or build it with MPICH, or add -x PMI_FD= if its ranks do not meet through MPI"
)

// mindsMPI reports whether a program's ranks are meant to be one job to an MPI.
func (j *job) mindsMPI(p *program) bool {
	asked, given := j.asked(p).lookup("PMI_FD")
	return !j.plan.RunsOnlyAgent() && (j.plan.Size > 1 || j.newcomers) && (!given || asked != "")
}

// refuseMPI looks at the file that this host would run, which may be its own.
func (j *job) refuseMPI(p *program) error {
	if !j.mindsMPI(p) || p.Source == protocol.FromAgent {
		return nil
	}
	name, library := mpicheck.Linked(p.path, p.Args)
	switch {
	case library == "":
		return nil
	case mpicheck.NeedsOwnLauncher(library):
		return fmt.Errorf("%s is linked to %s, which needs PMIx or a PMI of its own, and would run as %d separate jobs of one rank; %s",
			name, library, j.plan.Size, otherLauncher)
	case j.plan.Healing != nil:
		return fmt.Errorf("%s is linked to %s, and an MPI cannot take in new ranks; use --max-restarts in place of --heal, "+
			"or add -x PMI_FD= if its ranks do not meet through MPI", name, library)
	}
	return nil
}

// addMPI sets a rank's variables for MPI, and returns its files with PMI's socket among them.
func (j *job) addMPI(env *environment, p *program, rank int, files []*os.File) ([]*os.File, error) {
	if j.plan.RunsOnlyAgent() {
		return files, nil
	}
	// Those of a launcher around this one would put the rank in that one's job.
	*env = slices.DeleteFunc(*env, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "PMIX_SERVER_URI") || slices.Contains(outerMPI, name)
	})
	if !j.mindsMPI(p) {
		return files, nil
	}
	if j.trap == nil {
		j.trapPMIx()
	}
	if j.trap != nil {
		env.set("PMIX_SERVER_URI2", "goclust.0;tcp4://"+j.trap.Addr().String())
	}
	// Open MPI 4 looks for no server. Alone, it reads this file, and fails with its name.
	env.set(openMPISingleton, "file:/goclust launch serves no PMIx, so start this program with mpirun")
	if j.pmi == nil {
		env.set("PMI_PORT", "none in a job that heals") // which MPICH fails to read
		return files, nil
	}
	socket, err := j.pmi.open(rank)
	if err != nil {
		return files, err
	}
	env.setNumber("PMI_FD", pmiFD)
	env.setNumber("PMI_RANK", rank)
	env.setNumber("PMI_SIZE", j.plan.Size)
	env.setNumber("MPI_LOCALRANKID", rank-j.plan.First)
	env.setNumber("MPI_LOCALNRANKS", j.plan.Count)
	return append(append(files, make([]*os.File, pmiFD-len(files))...), socket), nil
}

const openMPISingleton = "OMPI_MCA_ess_singleton_server"

var outerMPI = []string{
	"PMI_FD", "PMI_PORT", "PMI_ID", "PMI_RANK", "PMI_SIZE", "PMI_JOBID", "PMI_SPAWNED", "PMI_HOSTNAME", "MPI_LOCALRANKID", "MPI_LOCALNRANKS",
	"PMIX_NAMESPACE", "PMIX_RANK", "PMIX_VERSION", "PRTE_LAUNCHED", openMPISingleton,
}

// trapPMIx listens where a client of PMIx will look for its server, and fails the job when
// one comes. That finds the programs whose files do not show it, such as scripts. A
// launcher that runs inside the job gives its own ranks another address.
func (j *job) trapPMIx() {
	var err error
	if j.trap, err = net.Listen("tcp4", "127.0.0.1:0"); err != nil {
		return // no client could connect either
	}
	report := sync.OnceFunc(func() {
		j.session.Send(protocol.Report{Failure: "a rank needs PMIx, as Open MPI does, and would run as a separate job of one rank; " + otherLauncher})
	})
	go handshake.Serve(j.trap, func(conn net.Conn) {
		defer conn.Close()
		if isPMIx(conn) && isOwnUser(conn.(*net.TCPConn)) {
			report()
			_ = conn.SetReadDeadline(time.Time{})
			_, _ = io.Copy(io.Discard, conn) // while the client waits for an answer, it does no harm
		}
	})
}

// isPMIx reads the start of a handshake: a peer and a tag that are both -1.
func isPMIx(conn net.Conn) bool {
	header := make([]byte, 8)
	_ = conn.SetReadDeadline(time.Now().Add(handshake.Timeout)) // it cannot fail
	_, err := io.ReadFull(conn, header)
	return err == nil && bytes.Count(header, []byte{0xff}) == len(header)
}
