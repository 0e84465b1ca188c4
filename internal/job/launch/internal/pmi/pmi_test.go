package pmi

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// job is the Servers and the Hub of a job, joined by a queue.
type job struct {
	servers []*Server // by rank
	hub     Hub
	queue   []Report

	reports, orders int
	answers         map[int][]string
	ends, refusals  []string
}

func newJob(counts ...int) *job {
	j := &job{hub: Hub{Hosts: len(counts)}, answers: make(map[int][]string)}
	size := 0
	for _, count := range counts {
		size += count
	}
	for _, count := range counts {
		config := Config{Name: "job", Size: size, First: len(j.servers), Count: count, Mapping: Mapping(counts), Program: func(rank int) int { return rank / 2 }}
		j.servers = append(j.servers, slices.Repeat([]*Server{NewServer(config, j)}, count)...)
	}
	return j
}

func (j *job) Answer(rank int, message []byte) {
	j.answers[rank] = append(j.answers[rank], string(message))
}
func (j *job) Report(r Report)              { j.queue = append(j.queue, r) }
func (j *job) Refused(_ int, reason string) { j.refusals = append(j.refusals, reason) }
func (j *job) End(rank, status int, reason string) {
	j.ends = append(j.ends, fmt.Sprint(rank, " ", status, " ", reason))
}

func (j *job) settle() {
	for ; len(j.queue) > 0; j.queue = j.queue[1:] {
		j.reports++
		order := j.hub.Report(j.queue[0])
		for _, s := range slices.Compact(slices.Clone(j.servers)) {
			if order != nil && order.Release {
				j.orders++
				s.Release(order.Pairs)
			}
		}
	}
	if rank, reason := j.hub.Fault(); reason != "" {
		j.End(rank, 1, reason)
	}
}

// send passes bytes one at a time, and returns all answers that the rank has not seen.
func (j *job) send(rank int, text string) string {
	messages := bufio.NewScanner(iotest.OneByteReader(strings.NewReader(text)))
	messages.Split(Split)
	for messages.Scan() {
		j.servers[rank].Handle(rank, messages.Bytes())
		j.settle()
	}
	if messages.Err() != nil {
		j.servers[rank].Reject(rank, messages.Err())
	}
	defer delete(j.answers, rank)
	return strings.Join(j.answers[rank], "")
}

func (j *job) exit(rank int) {
	j.hub.Exit(rank, j.servers[rank].Exit(rank, 0))
	j.settle()
}

// two frames a message of PMI-2 as MPICH does.
func two(body string) string { return fmt.Sprintf("%6d%s", len(body), body) }

const (
	init1     = "cmd=init pmi_version=1 pmi_subversion=2\n"
	init2     = "cmd=init pmi_version=2 pmi_subversion=0\n"
	finalize1 = "cmd=finalize\n"
	barrier1  = "cmd=barrier_in\n"
	spawn1    = "mcmd=spawn\nexecname=a b\ntotspawns=2\nspawnssofar=1\nendcmd\nmcmd=spawn\ntotspawns=2\nspawnssofar=2\nendcmd\n"
)

// dialogue is what rank 2 of hosts with 2, 2 and 1 ranks sends, and is told.
var dialogue = [][2]string{
	{init1, "cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1\n"},
	{"cmd=init pmi_version=3\n", "cmd=response_to_init rc=-1 pmi_version=2 pmi_subversion=0\n"},
	{"cmd=get_maxes\n", "cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024\n"},
	{"cmd=get_appnum\n", "cmd=appnum rc=0 appnum=1\n"},
	{"cmd=get_universe_size\n", "cmd=universe_size rc=0 size=5\n"},
	{"cmd=get_my_kvsname\n", "cmd=my_kvsname rc=0 kvsname=job_1\n"},
	{"cmd=get kvsname=job_1 key=PMI_process_mapping\n", "cmd=get_result rc=0 value=(vector,(0,2,2),(2,1,1))\n"},
	{"cmd=get kvsname=job_1 key=a\n", "cmd=get_result rc=-1 msg=key_not_found\n"},
	{"cmd=put kvsname=job_1 key=a value=x=;y\n", "cmd=put_result rc=0\n"},
	{"cmd=get kvsname=other key=a\n", "cmd=get_result rc=-1 msg=no_such_job\n"},
	{"cmd=put key=a value=x y\n", "cmd=put_result rc=-1 msg=a_value_of_PMI-1_cannot_hold_a_space\n"},
	{"cmd=put key=a value=" + strings.Repeat("x", 1025) + "\n", "cmd=put_result rc=-1 msg=a_key_has_1_to_64_bytes_and_a_value_up_to_1024\n"},
	{spawn1, "cmd=spawn_result rc=-1 msg=goclust_launch_cannot_spawn_processes\n"},
	{"cmd=lookup_name service=s\n", "cmd=lookup_result rc=-1 msg=goclust_launch_has_no_name_service\n"},
	{finalize1, "cmd=finalize_ack rc=0\n"},

	{init2, "cmd=response_to_init rc=0 pmi_version=2 pmi_subversion=0\n"},
	{"23    cmd=fullinit;pmirank=2;", two("cmd=fullinit-response;rc=0;pmi-version=2;pmi-subversion=0;rank=2;size=5;appnum=1;debugged=FALSE;pmiverbose=FALSE;")},
	{two("cmd=job-getid;thrid=0x1;"), two("cmd=job-getid-response;thrid=0x1;rc=0;jobid=job_2;")}, //nolint:misspell // It is the protocol's word.
	{two("cmd=kvs-get;jobid=;srcid=-1;key=a;"), two("cmd=kvs-get-response;rc=0;found=TRUE;value=x=;;y;")},
	{two("cmd=kvs-put;key=b;value=p ;;;"), two("cmd=kvs-put-response;rc=0;")},
	{two("cmd=kvs-get;key=b;"), two("cmd=kvs-get-response;rc=0;found=TRUE;value=p ;;;")},
	{two("cmd=info-getjobattr;key=universeSize;"), two("cmd=info-getjobattr-response;rc=0;found=TRUE;value=5;")},
	{two("cmd=info-getnodeattr;key=localRanks;wait=FALSE;"), two("cmd=info-getnodeattr-response;rc=0;found=TRUE;value=2,3;")},
	{two("cmd=info-getnodeattr;key=a;wait=FALSE;"), two("cmd=info-getnodeattr-response;rc=0;found=FALSE;")},
	{two("cmd=spawn;ncmds=1;"), two("cmd=spawn-response;rc=-1;errmsg=goclust launch cannot spawn processes;")},
	{two("cmd=ring;"), two("cmd=ring-response;rc=-1;errmsg=goclust launch does not serve this command of PMI-2;")},
}

func TestDialogue(t *testing.T) {
	j := newJob(2, 2, 1)
	for _, turn := range dialogue {
		if got := j.send(2, turn[0]); got != turn[1] {
			t.Errorf("%.60q\n got %q\nwant %q", turn[0], got, turn[1])
		}
	}
	if len(j.ends) > 0 || len(j.refusals) != 3 {
		t.Errorf("got the ends %q and the refusals %q", j.ends, j.refusals)
	}
}

func TestBarriersShareKeysAtACostByHost(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		counts := make([]int, 1+rng.IntN(5))
		for i := range counts {
			counts[i] = 1 + rng.IntN(6)
		}
		j := newJob(counts...)
		size := len(j.servers)
		for round := range 3 {
			j.reports, j.orders = 0, 0
			for i, rank := range rng.Perm(size) {
				j.send(rank, fmt.Sprintf("cmd=put key=k%d value=%d.%d\n", rank, rank, round))
				if len(j.answers) > 0 {
					t.Fatalf("%v: the barrier ended with %d ranks in it", counts, i)
				}
				j.servers[rank].Handle(rank, []byte(barrier1))
				j.settle()
			}
			for rank := range size {
				other := rng.IntN(size)
				want := fmt.Sprintf("cmd=barrier_out rc=0\ncmd=get_result rc=0 value=%d.%d\n", other, round)
				if got := j.send(rank, fmt.Sprintf("cmd=get key=k%d\n", other)); got != want {
					t.Fatalf("%v: rank %d got %q, want %q", counts, rank, got, want)
				}
			}
			if j.reports > 2*len(counts) || j.orders != len(counts) {
				t.Fatalf("%v: a barrier took %d reports and %d orders", counts, j.reports, j.orders)
			}
		}
	}
}

func TestNodeAttributes(t *testing.T) {
	j := newJob(2, 1)
	wait, finalize := two("cmd=info-getnodeattr;key=a;wait=TRUE;"), two("cmd=finalize;")
	put := func(value string) string { return two("cmd=info-putnodeattr;key=a;value=" + value + ";") }
	want := func(got, want string) {
		t.Helper()
		if !strings.HasSuffix(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for rank := range 3 {
		j.send(rank, init2)
	}
	j.send(2, put("elsewhere"))
	want(j.send(1, wait), "")
	j.send(0, put("here"))
	want(j.send(1, ""), "value=here;")

	j.send(1, finalize+init2)
	want(j.send(1, wait), "")
	j.send(0, finalize+init2+finalize)
	j.exit(0)
	want(j.send(1, ""), "found=FALSE;")
}

func TestFaultsNameTheRank(t *testing.T) {
	for want, play := range map[string]func(j *job){
		"1 42 aborted the job with code 42": func(j *job) { j.send(1, init1+"cmd=abort exitcode=42 message=abort\n"); j.exit(1) },
		"1 1 aborted the job with code 256": func(j *job) { j.send(1, "cmd=abort exitcode=256\n") },
		`1 1 aborted the job: "no\nluck"`:   func(j *job) { j.send(1, two("cmd=abort;isworld=TRUE;msg=no\nluck;")) },

		"2 1 exited without calling MPI_Finalize":              func(j *job) { j.send(2, init1); j.exit(2) },
		"2 1 exited without calling MPI_Init, in which rank 0": func(j *job) { j.send(0, init1); j.exit(2) },
		"0 1 exited without calling MPI_Init, in which rank 2": func(j *job) { j.exit(0); j.send(2, init2) },
		"2 1 has exited, and rank 1 waits for it in a further": func(j *job) { j.send(2, init1+finalize1); j.exit(2); j.send(1, init1+finalize1+init1) },
		"2 1 has exited, and rank 1 waits for it in a barrier": func(j *job) { j.send(2, init1+finalize1); j.exit(2); j.send(1, init1+barrier1) },

		"0 1 sent a message on PMI_FD that cannot be answered: it is neither":     func(j *job) { j.send(0, "a line of a log\n") },
		"0 1 sent a message on PMI_FD that cannot be answered: it is longer":      func(j *job) { j.send(0, "999999cmd=") },
		"0 1 sent a message on PMI_FD that cannot be answered: PMI-1 has no":      func(j *job) { j.send(0, "cmd=kvs-fence\n") },
		"0 1 sent a message on PMI_FD that cannot be answered: it is in a barrie": func(j *job) { j.send(0, barrier1+barrier1) },
	} {
		j := newJob(2, 1)
		play(j)
		if len(j.ends) != 1 || !strings.HasPrefix(j.ends[0], want) {
			t.Errorf("got %q, want %q", j.ends, want)
		}
	}
}

func TestRanksThatUseNoPMIAreLeftAlone(t *testing.T) {
	j := newJob(2, 1)
	for rank := range 3 {
		j.exit(rank)
	}
	if len(j.ends)+j.reports > 0 {
		t.Errorf("got %d reports, and %q", j.reports, j.ends)
	}
}

func TestAHostPutsOnlyItsShare(t *testing.T) {
	j := newJob(1)
	j.servers[0] = NewServer(Config{Size: 1 << 16, Count: 1}, j)
	answers := j.send(0, strings.Repeat("cmd=put key=a value="+strings.Repeat("x", 1000)+"\n", 5))
	if strings.Count(answers, "rc=0") != 3 || len(j.refusals) != 1 {
		t.Errorf("with room for 4 KiB got %q and %q", answers, j.refusals)
	}
}

func TestLongMappingIsLeftOut(t *testing.T) {
	if got := Mapping(slices.Repeat([]int{12}, 144)); got != "(vector,(0,144,12))" {
		t.Errorf("got %q", got)
	}
	if got := Mapping(slices.Repeat([]int{1, 2}, 100)); got != "" {
		t.Errorf("got %q", got)
	}
}

// FuzzServer holds that whatever two ranks send, each answer is one whole message.
func FuzzServer(f *testing.F) {
	for i, turn := range dialogue {
		f.Add(turn[0], dialogue[len(dialogue)-1-i][0])
	}
	f.Add(two("cmd=info-getnodeattr;key=a;wait=TRUE;"), barrier1)
	f.Add(two("cmd=kvs-put;key=a;value=\n;")+two("cmd=kvs-fence;"), barrier1+"cmd=get key=a\n")
	f.Fuzz(func(t *testing.T, first, second string) {
		j := newJob(2)
		for rank, text := range []string{first, second} {
			for answers := []byte(j.send(rank, text)); len(answers) > 0; {
				n, message, err := Split(answers, true)
				if _, errParse := parse(string(message)); err != nil || errParse != nil {
					t.Fatalf("rank %d was answered %q", rank, answers)
				}
				answers = answers[n:]
			}
		}
		j.exit(0)
		j.exit(1)
	})
}
