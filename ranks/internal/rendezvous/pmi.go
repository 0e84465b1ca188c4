package rendezvous

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/job/jobenv"
)

const pmiKey = "goclust-v2"

// madeSecret leads rank 0's value if it has made the secret, and sealed it to each rank.
const madeSecret = "made"

// throughPMI has rank 0 hand out its addresses, and a secret unless the user gave one.
func throughPMI(ctx context.Context, cfg Config) (Meeting, error) {
	conn, err := inheritedConn(cfg.Place.PMIFD)
	if err != nil {
		return Meeting{}, fmt.Errorf("PMI_FD is %d, which is no open socket; start the program from the launcher itself, or from a shell script", cfg.Place.PMIFD)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	p := newPMI(conn)
	longest := p.begin()

	var m Meeting
	var openErr error
	if cfg.Place.Rank == 0 {
		m, openErr = p.announce(ctx, cfg, longest)
	} else {
		m, openErr = p.learn(cfg)
	}
	// MPICH's mpiexec kills the job if a rank that began ends without this.
	p.call("finalize_ack", "cmd=finalize")

	switch {
	case p.err != nil && ctx.Err() != nil:
		err = fmt.Errorf("not every rank came to the launcher's PMI barrier; check that they all run a program that joins: %w", ctx.Err())
	case p.err != nil:
		err = fmt.Errorf("the launcher's PMI failed (%w); it serves a process once, so to join again, or beside MPI, set %s and a secret", p.err, jobenv.Addr)
	case m.Secret == "" && openErr == nil:
		err = fmt.Errorf("rank 0 was given a secret and rank %d none; set %s or --secret-file on every rank, or on none", cfg.Place.Rank, jobenv.Secret)
	default:
		err = openErr
	}
	if err != nil && m.Listener != nil {
		m.Listener.Close()
	}
	return m, err
}

// announce is rank 0's part. It keeps in step with the others even if it cannot listen.
func (p *pmi) announce(ctx context.Context, cfg Config, longest int) (m Meeting, err error) {
	p.barrier()
	if p.err != nil {
		return m, nil
	}
	value := "/"
	if cfg.Secret == "" {
		cfg.Secret, value = rand.Text(), madeSecret+"/"
		for rank := 1; rank < cfg.Place.Size; rank++ {
			p.sealSecret(rank, cfg.Secret)
		}
	}
	if len(cfg.Addrs) > 0 {
		m, err = atAddress(ctx, cfg)
	} else {
		m, err = openAnywhere(ctx, cfg, nil)
	}
	if err == nil {
		value += strings.Join(m.Addrs, ",")
	}
	for len(value) >= longest && strings.Contains(value, ",") {
		value = value[:strings.LastIndexByte(value, ',')]
	}
	p.put(pmiKey, value)
	p.barrier()
	return m, err
}

// learn is the other ranks' part.
func (p *pmi) learn(cfg Config) (Meeting, error) {
	key := p.publishKey(cfg.Place.Rank)
	p.barrier()
	p.barrier() // between the two, rank 0 reads the keys and answers
	origin, addrs, _ := strings.Cut(p.get(pmiKey), "/")
	m := Meeting{Secret: cfg.Secret, Addrs: jobenv.SplitList(addrs)}
	if len(m.Addrs) == 0 {
		return m, ErrRankZero
	}
	m.OneHost = allLoopback(m.Addrs)
	if origin == madeSecret {
		m.Secret = p.openSecret(cfg.Place.Rank, key)
	}
	return m, nil
}

// inheritedConn returns a copy of a socket. The number itself stays taken, so
// that PMI_FD never comes to name some other file.
func inheritedConn(fd int) (net.Conn, error) {
	if _, err := unix.Getpeername(fd); err != nil {
		return nil, err
	}
	copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(copied), "pmi")
	defer file.Close()
	return net.FileConn(file)
}

// pmi is a client of PMI-1, a protocol of lines of key=value. After a failure,
// which it keeps, its calls do nothing.
type pmi struct {
	out   io.Writer
	in    *bufio.Scanner
	space string // the name of the job's keys
	err   error
}

func newPMI(conn io.ReadWriter) *pmi { return &pmi{out: conn, in: bufio.NewScanner(conn)} }

// begin returns the limit on a value's length.
func (p *pmi) begin() int {
	const leastLimit = 256
	p.call("response_to_init", "cmd=init pmi_version=1 pmi_subversion=1")
	longest, _ := strconv.Atoi(p.call("maxes", "cmd=get_maxes")["vallen_max"])
	p.space = p.call("my_kvsname", "cmd=get_my_kvsname")["kvsname"]
	// Servers also bound the whole line, some to 1024 bytes.
	return min(max(longest, leastLimit), 640)
}

func (p *pmi) put(key, value string) {
	p.call("put_result", "cmd=put kvsname=%s key=%s value=%s", p.space, key, value)
}

func (p *pmi) get(key string) string {
	return p.call("get_result", "cmd=get kvsname=%s key=%s", p.space, key)["value"]
}

// barrier also makes what each rank has put visible to the others.
func (p *pmi) barrier() { p.call("barrier_out", "cmd=barrier_in") }

// call sends a line, and returns the fields of its answer, which must be of this kind.
func (p *pmi) call(kind, format string, args ...any) map[string]string {
	if p.err != nil {
		return nil
	}
	if _, p.err = fmt.Fprintf(p.out, format+"\n", args...); p.err != nil {
		return nil
	}
	if !p.in.Scan() {
		p.err = cmp.Or(p.in.Err(), io.ErrUnexpectedEOF)
		return nil
	}
	fields := make(map[string]string)
	for field := range strings.FieldsSeq(p.in.Text()) {
		key, value, _ := strings.Cut(field, "=")
		fields[key] = value
	}
	if rc := cmp.Or(fields["rc"], "0"); fields["cmd"] != kind || rc != "0" {
		p.err = fmt.Errorf("it answered %q with rc=%q where %q was due", fields["cmd"], rc, kind)
	}
	return fields
}
