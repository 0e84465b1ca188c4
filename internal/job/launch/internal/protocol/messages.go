package protocol

import (
	"net/netip"
	"slices"
	"time"

	"github.com/goclust/goclust/internal/job/launch/internal/affinity"
	"github.com/goclust/goclust/internal/job/launch/internal/pmi"
)

// Messages are gob, because arguments and variables need not be UTF-8.

// Order goes from the launcher to an agent. The Plan comes first, and an empty
// Order is a heartbeat.
type Order struct {
	Plan   *Plan
	Start  string // rank 0's addresses: every host is ready, so start the ranks
	Signal string // a name, since numbers differ between systems
	Window *Window

	Dismiss    *Dismissal
	CallerLeft bool // the rank 0 of Plan.Caller needs the agent no more

	// These are for a Plan that serves guests.
	Master *Master // with several addresses, try them and report; else it is the winner
	PMI    *pmi.Order

	// These are for a job that heals.
	Numbering *Numbering // comes with Start, since only then is it known which hosts answer
	HandOver  *Dismissal // these get SIGTERM, and Healing.Drain to exit in
}

// Numbering replaces the First and Size of a Plan.
type Numbering struct {
	First, Size int
	// Newcomers get their ranks from the job. First then only numbers them in
	// this session, and is not 0.
	Newcomers bool
}

// Dismissal names ranks that the job goes on without.
type Dismissal struct{ Ranks []int }

// Report goes from an agent to the launcher. An empty one is a heartbeat.
type Report struct {
	Ready   bool
	Addr    string // with Ready, from rank 0's host: where rank 0 listens
	Socket  string // with Ready: where ranks reach the agent
	Exit    *Exit
	Failure string // why this host cannot run its ranks
	Leaving bool   // the agent of a healing job was signalled, and its ranks are handing over
	Done    bool   // no process is left, and all output is sent
	Notice  string // for the user

	// These are for a Plan that serves guests.
	Master *Master // with Ready, those of rank 0's host; later, those that another has reached
	PMI    *pmi.Report
}

// Master holds addresses for torch's MASTER_ADDR and MASTER_PORT.
type Master struct{ Addrs []netip.AddrPort }

// Plan is one host's part of a job.
type Plan struct {
	Host         string
	First, Count int // its ranks
	Size         int // of the job
	Secret       string
	Programs     []Program
	Env          []string
	Rank0Env     []string // sent only to that rank's host
	Dir          string   // the launcher's, which a host need not have
	OneHost      bool     // rank 0 listens on loopback
	Caller       bool     // rank 0 is the launcher's own process, which no agent starts
	Local        bool     // the agent is the launcher's child, and cannot miss its death
	LostAfter    time.Duration
	Healing      *Healing // nil unless the job heals

	Bind          affinity.Level
	Oversubscribe bool // bound ranks may outnumber the cores

	OwnMPI       bool   // the ranks run on goclust's MPI library
	LocalLibrary string // its folder, for a Local agent

	Hosts, HostIndex int
	Mapping          string // see [pmi.Mapping]

	RunID                 string // the same at each restart
	Restarts, MaxRestarts int

	// OneOutput says that the launcher's stdout and stderr are one file. A rank's
	// then are too, which keeps their order.
	OneOutput bool
	Terminal  [3]bool // which of the launcher's stdin, stdout and stderr are terminals
	Window    Window
}

// Program is one of a job's programs. It has the ranks from First up to the next one's.
// A host that runs none of them is told only First and Source.
type Program struct {
	First  int
	Args   []string
	Source Source
	Env    []string // follows the Plan's
	Dir    string   // must exist, if set
}

// ProgramOf returns the index of a rank's program.
func (p *Plan) ProgramOf(rank int) int {
	i := len(p.Programs) - 1
	for p.Programs[i].First > rank {
		i--
	}
	return i
}

// RunsOnlyAgent reports whether every rank is the launcher's own binary.
func (p *Plan) RunsOnlyAgent() bool {
	return !slices.ContainsFunc(p.Programs, func(program Program) bool { return program.Source != FromAgent })
}

// ServesGuests reports whether ranks get PMI and torchrun's variables. The launcher's own
// binary needs neither, and in a job that heals ranks change their numbers.
func (p *Plan) ServesGuests() bool { return p.Healing == nil && !p.RunsOnlyAgent() }

// Healing is the rest of the Plan of a job that heals. A host may then have
// several agents, each with some of its ranks.
type Healing struct {
	Slots     []int // the local rank of each of this agent's processes
	LocalSize int
	Drain     time.Duration // how long a rank may take to hand over
	Accept    string        // where rank 0 must listen, if the user has said

	// Lineage is shared by a host's agents, which Serial counts. An agent ends what
	// is left of all earlier ones, except those in Keep.
	Lineage string
	Serial  int
	Keep    []int
}

// Source says where the program that Args[0] names is to be found.
type Source int

// The sources of a program.
const (
	FromHost           Source = iota // the host's own file
	FromHostOrLauncher               // the host's own file, and failing that the launcher's
	FromLauncher                     // the launcher's file, which the host may already hold
	FromAgent                        // the agent's own binary
)

// Window is the size of a terminal.
type Window struct{ Rows, Columns int }

// Exit is how a rank ended.
type Exit struct {
	Rank   int
	Status int    // as a shell gives it: 128 and the signal's number after a signal
	Signal string // the name of the signal that killed it, if any
	Frozen bool   // the agent of a healing job killed it, as it had long been stopped

	Rounds int // how many programs of an MPI it began
	// Reason says how the rank has failed its MPI job, as by an abort. Such an Exit is
	// extra: the rank's own comes before or after it.
	Reason string
}

// Offer describes the launcher's copy of the program. On the program stream, the
// agent sends a [Wish] for the Offer, and may send another for the file.
type Offer struct {
	Refusal string // why there is no file for this host
	Hash    string
	Size    int64
	Loader  string // the dynamic loader that the file needs, if any
}

// Library answers a [Wish] for goclust's MPI library, as an Offer does for a program.
type Library struct {
	Refusal string
	Hash    string // of all its files and their names
	Files   []LibraryFile
}

// LibraryFile is a file of a Library, or a symbolic link to another.
type LibraryFile struct {
	Name, Link string
	Offer      Offer
}

// Wish asks for one of a Plan's programs, or for the MPI library. It is sent in big-endian binary.
type Wish struct {
	Index    uint32 // among the programs, or the library's files
	Library  bool
	Contents bool // of a file that has been offered
}
