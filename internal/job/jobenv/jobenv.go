// Package jobenv names what passes between a launcher and the ranks that it
// starts: the variables going in, the user's settings among them, and word of
// whose failure it was coming back.
package jobenv

// The variables that every rank finds in its environment.
const (
	// Rank is this process's number in the job, from 0.
	Rank = "GOCLUST_RANK"
	// Size is the number of ranks in the job.
	Size = "GOCLUST_SIZE"
	// LocalRank is this process's number among the ranks on its host, from 0.
	LocalRank = "GOCLUST_LOCAL_RANK"
	// LocalSize is the number of ranks on this host.
	LocalSize = "GOCLUST_LOCAL_SIZE"
	// Secret is the text that every connection of the job must prove it knows.
	Secret = "GOCLUST_SECRET"
	// Host is the name of this rank's host as the user wrote it. It is for
	// messages: it may be an ssh alias that nothing else can resolve.
	Host = "GOCLUST_HOST"
	// Addr is rank 0's host:port, or a comma-separated list of numeric
	// candidates for ranks to race. A launcher offers loopback only to a job
	// on one host.
	Addr = "GOCLUST_ADDR"
)

// Newcomer is true for a process that asks to be let into a job that already
// runs. It has an [Addr] and a [Secret], but no rank or size.
const Newcomer = "GOCLUST_NEWCOMER"

// ListenFD is set for rank 0 alone. It is the number of an inherited TCP socket
// that already listens on the port in [Addr], so that two jobs never collide.
const ListenFD = "GOCLUST_LISTEN_FD"

// The variables that goclust's own launcher adds for the library.
const (
	// Agent is the Unix socket at which a rank reaches its host's agent.
	Agent = "GOCLUST_AGENT"
	// Outer describes any other launcher's job that the agent ran inside, so
	// that a rank can tell it from one started inside this job.
	Outer = "GOCLUST_OUTER"
	// Program is the number of this rank's program among the job's, from 0.
	Program = "GOCLUST_PROGRAM"
)

// ExitPeerFailed is the exit status with which a rank says that it ended only
// because another rank did, so that the launcher blames the other. Shells,
// sysexits.h, ssh and Go's runtime all leave this value alone.
const ExitPeerFailed = 117

// HostError is a failure that all ranks of a host meet alike, such as a missing
// secret, so that one of them can report it for the rest.
type HostError string

func (e HostError) Error() string { return string(e) }
