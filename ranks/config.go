package ranks

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/scheduler"
	"github.com/goclust/goclust/internal/messaging/trace"
	"github.com/goclust/goclust/transport"
)

// Config says which job to join, and how. A zero field takes its value from the
// environment variable named beside it.
type Config struct {
	// Hosts is the path of a host file (GOCLUST_HOSTS). Join then starts this
	// same program, with the same arguments, in each slot there over ssh. The
	// caller becomes rank 0: it takes its host's first slot, or is one more rank
	// if its host is not listed. Its Close waits for the others to exit.
	//
	// A process that was started as a rank, or given a Size, ignores Hosts.
	Hosts string

	// Addr is rank 0's host:port, or a comma-separated list of candidates for
	// it (GOCLUST_ADDR). If all are loopback, the job listens on loopback alone.
	// Under a launcher it is seldom needed.
	Addr string

	// Secret is a text that every rank of the job knows and no one else can
	// guess (GOCLUST_SECRET). goclust's own launcher replaces both it and Addr.
	Secret string

	// SecretFile holds the secret if Secret does not, and must be closed to
	// other users (GOCLUST_SECRET_FILE). With neither, the secret comes through
	// the launcher's PMI, or else from ~/.config/goclust/secret.
	SecretFile string

	// Rank and Size are this process's number and the number of processes
	// (GOCLUST_RANK and GOCLUST_SIZE, or the variables of srun, mpirun, mpiexec,
	// torchrun, PALS or a Kubernetes indexed Job). Since 0 is a rank, both come
	// from the environment only if both are zero.
	Rank, Size int

	// Newcomer makes Join ask to be let into a job that already runs
	// (GOCLUST_NEWCOMER), and wait until its ranks call [Comm.Grow]. It needs the
	// job's secret and, in Addr, rank 0's address or those from [Comm.Addr]. It has
	// no Rank or Size, and takes the job's LostAfter unless it has its own.
	Newcomer bool

	// Growable makes a job of one open a port, at Addr if that is given, so that
	// newcomers can reach it. Larger jobs always can grow.
	Growable bool

	// Anchored is for a job that is of no use without its rank 0. A Comm that holds
	// that rank then shrinks to any set of members with it, and to none without, in
	// place of a majority. Its loss fails every Comm. All ranks must set it alike;
	// a newcomer need not.
	Anchored bool

	// DeepBuffers lets messages of up to 32 KiB get 16 times as far ahead of their
	// receives before a Send waits, for a program that sends much before it receives.
	// They may then take a gigabyte of a rank's memory. Rank 0's setting holds for all.
	DeepBuffers bool

	// Transport says how ranks may reach each other (GOCLUST_LINKS,
	// GOCLUST_INTERFACE, GOCLUST_PORTS, GOCLUST_PLAINTEXT, GOCLUST_ENCRYPT,
	// GOCLUST_COMPRESS, GOCLUST_RDMA).
	Transport transport.Config

	// StallAfter is how long a call waits before the job logs who waits for whom
	// (GOCLUST_STALL_AFTER, by default 30s). A negative time means never.
	StallAfter time.Duration

	// StallTimeout is how long a call waits before the stall ends the job
	// (GOCLUST_STALL_TIMEOUT). By default none does.
	StallTimeout time.Duration

	// LostAfter is how long a rank may be silent before it is taken for lost
	// (GOCLUST_LOST_AFTER, by default 8s). One that only computes is not silent.
	LostAfter time.Duration

	// Trace is the path of a file for a trace of all ranks' calls, which Perfetto
	// shows (GOCLUST_TRACE). Rank 0 writes it, and at its Close prints a summary to
	// stderr; "goclust launch --trace" does both in its place. Only rank 0's counts.
	// A job with a Size of 1 and no Addr is taken for a helper, and ignores the variable.
	Trace string

	// Logger receives warnings of stalls, and of RDMA that cannot be used or is
	// slowed by encryption, and the cause of an Abort. The default is [slog.Default].
	Logger *slog.Logger

	// OnAbort is called once any rank has called [Comm.Abort], even if this one only
	// computes, and before that fails its calls. It may exit, but must not block.
	OnAbort func(status int)

	_ [0]func()

	joinBegan  int64         // on the trace's clock
	joinCaller *trace.Caller // nil in a Go program
}

// resolved returns cfg with its zero fields filled in, or what is wrong with it.
func (cfg Config) resolved() (Config, scheduler.Place, error) {
	cfg.joinBegan = trace.Now()
	untraced := cfg.Size == 1 && cfg.Addr == "" && cfg.Trace == ""
	place, err := cfg.place()
	if err != nil {
		return cfg, place, err
	}
	cfg.Rank, cfg.Size, cfg.Newcomer = place.Rank, place.Size, place.Newcomer
	cfg.Hosts = cmp.Or(cfg.Hosts, os.Getenv(jobenv.Hosts))
	if place.Launcher != scheduler.None {
		cfg.Hosts = ""
	}
	if cfg.Hosts != "" && cfg.Addr != "" {
		return cfg, place, errors.New("with Hosts, Join chooses rank 0's address itself; leave Addr empty")
	}
	if place.Launcher == scheduler.Goclust { // it has opened rank 0's socket, and made a secret
		cfg.Addr, cfg.Secret = cmp.Or(os.Getenv(jobenv.Addr), cfg.Addr), cmp.Or(os.Getenv(jobenv.Secret), cfg.Secret)
	} else if !place.Nested {
		cfg.Addr = cmp.Or(cfg.Addr, os.Getenv(jobenv.Addr))
		// A variable that was filled from the secret's file keeps its line end.
		cfg.Secret = strings.TrimSpace(cmp.Or(cfg.Secret, os.Getenv(jobenv.Secret)))
	}
	cfg.SecretFile = cmp.Or(cfg.SecretFile, os.Getenv(jobenv.SecretFile))
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())

	s, err := cfg.settings().Filled(os.Getenv)
	t := &cfg.Transport
	t.Links, t.Interface, t.Ports, t.Compress, t.RDMA = s.Links, s.Interface, s.Ports, s.Compress, s.RDMA
	t.Plaintext, t.Encrypt = s.Plaintext, s.Encrypt
	if !untraced {
		cfg.Trace = s.Trace
	}
	cfg.StallAfter = cmp.Or(s.StallAfter, jobenv.DefaultStallAfter)
	cfg.StallTimeout = s.StallTimeout
	cfg.LostAfter = s.LostAfter
	if !cfg.Newcomer {
		cfg.LostAfter = cmp.Or(s.LostAfter, jobenv.DefaultLostAfter)
	}
	return cfg, place, err
}

func (cfg Config) settings() jobenv.Settings {
	t := cfg.Transport
	return jobenv.Settings{
		Links: t.Links, Interface: t.Interface, Ports: t.Ports, Plaintext: t.Plaintext, Encrypt: t.Encrypt, Compress: t.Compress, RDMA: t.RDMA,
		StallAfter: cfg.StallAfter, StallTimeout: cfg.StallTimeout, LostAfter: cfg.LostAfter, Trace: cfg.Trace,
	}
}

func (cfg Config) place() (scheduler.Place, error) {
	place := scheduler.Place{Launcher: scheduler.ByHand, Rank: cfg.Rank, Size: cfg.Size}
	switch {
	case cfg.Newcomer && (cfg.Rank != 0 || cfg.Size != 0):
		return place, errors.New("a newcomer gets its number from the job; leave Rank and Size at 0")
	case cfg.Newcomer:
		return scheduler.Newcomer(os.Getenv), nil
	case cfg.Rank == 0 && cfg.Size == 0:
		return scheduler.Detect(os.Getenv)
	case cfg.Size < 1 || cfg.Size > hostfile.MaxRanks:
		return place, fmt.Errorf("a job cannot have %d ranks; set Size from 1 to %d", cfg.Size, hostfile.MaxRanks)
	case cfg.Rank < 0 || cfg.Rank >= cfg.Size:
		return place, fmt.Errorf("a job of %d has no rank %d; set Rank from 0 to %d", cfg.Size, cfg.Rank, cfg.Size-1)
	}
	return place, nil
}

func (cfg Config) addrs() []string { return jobenv.SplitList(cfg.Addr) }
