package pmi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Limits. Those on lengths count the NUL that C adds, and are MPICH's.
const (
	maxName  = 256
	maxKey   = 64
	maxValue = 1024
	// maxStore is all that a job may put, of which each host has its ranks' share.
	maxStore = 256 << 20
	// pairCost stands for what a map spends on an entry.
	pairCost = 64
	// maxWaits is how many node attributes a rank's threads may wait for at once.
	maxWaits = 64
)

// Config is one host's part of a job.
type Config struct {
	Name         string // of the job, with no space or semicolon
	Size         int
	First, Count int    // the host's ranks
	Mapping      string // see [Mapping]
	Program      func(rank int) int
}

// Pair is a key and its value.
type Pair struct{ Key, Value string }

// Report goes from a Server to the Hub.
type Report struct {
	Rank int
	// Round, if not 0, says that Rank is the host's first to call init in that round. A rank
	// may run one program after another, and each is a round, counted from 1.
	Round int
	// Arrived says that all the host's ranks are in a barrier. Pairs is what they have put since the last.
	Arrived bool
	Pairs   []Pair
	// With neither, Rank is the host's first in a barrier.
}

// Effects is how a Server acts. Its methods must not call the Server.
type Effects interface {
	Answer(rank int, message []byte)
	Report(Report)
	// End ends a rank, and so the job, with a status. The reason reads on from the rank's name.
	End(rank, status int, reason string)
	// Refused tells the user, once for each reason, why a rank got an error.
	Refused(rank int, reason string)
}

// Server serves the ranks of one host. It is not safe for concurrent use.
type Server struct {
	Config
	effects Effects
	clients []client

	store      map[string]string
	fresh      []Pair // put here since the last barrier
	attributes map[attribute]string
	room       int // for further puts, in bytes

	inBarrier int
	toldOf    map[string]bool
	round     int  // the last that any of its ranks has begun
	waited    bool // a rank has waited for a node attribute
}

// attribute names a node attribute, which must not be one that an earlier round has left.
type attribute struct {
	round int
	key   string
}

type client struct {
	round   int  // the last that it has begun
	active  bool // it is between init and finalize
	gone    bool
	barrier *request  // if it waits in one
	waits   []request // for node attributes
}

// NewServer returns a Server that none of its ranks has called.
func NewServer(config Config, effects Effects) *Server {
	return &Server{
		Config: config, effects: effects, clients: make([]client, config.Count),
		store: make(map[string]string), attributes: make(map[attribute]string), toldOf: make(map[string]bool),
		room: maxStore / config.Size * config.Count,
	}
}

func (s *Server) client(rank int) *client { return &s.clients[rank-s.First] }

// Handle serves a message from [Split].
func (s *Server) Handle(rank int, message []byte) {
	if s.client(rank).gone {
		return
	}
	r, err := parse(string(message))
	if err == nil {
		err = s.serve(rank, r)
	}
	if err != nil {
		s.Reject(rank, err)
	}
	s.answerWaits()
}

// Reject ends a rank for a message that cannot be answered.
func (s *Server) Reject(rank int, why error) {
	s.end(rank, 1, fmt.Sprintf("sent a message on PMI_FD that cannot be answered: %v; start the program with its own MPI's mpiexec", why))
}

func (s *Server) end(rank, status int, reason string) {
	if c := s.client(rank); !c.gone {
		c.gone = true
		s.effects.End(rank, status, reason)
	}
}

func (s *Server) serve(rank int, r request) error {
	c := s.client(rank)
	if r.version == 1 && answerNames[r.command] == "" && r.command != "abort" {
		return fmt.Errorf("PMI-1 has no command %.40q", r.command)
	}
	if len(r.command) >= maxKey || len(r.fields[threadField]) >= maxKey { // the answer repeats them
		return errNotPMI
	}
	var answer []byte
	switch r.command {
	case "init":
		answer = s.initialize(rank, r)
	case "fullinit":
		s.begin(rank)
		answer = r.answer(0, "pmi-version", 2, "pmi-subversion", 0, "rank", rank, "size", s.Size,
			"appnum", s.Program(rank), "debugged", "FALSE", "pmiverbose", "FALSE")
	case "finalize":
		c.active = false
		answer = r.answer(0)
	case "abort":
		s.abort(rank, r)
	case "get_maxes":
		answer = r.answer(0, "kvsname_max", maxName, "keylen_max", maxKey, "vallen_max", maxValue)
	case "get_universe_size":
		answer = r.answer(0, "size", s.Size)
	case "get_appnum":
		answer = r.answer(0, "appnum", s.Program(rank))
	case "get_my_kvsname":
		answer = r.answer(0, "kvsname", s.name(c))
	case "job-getid":
		answer = r.answer(0, "jobid", s.name(c))
	case "put", "kvs-put", "info-putnodeattr":
		answer = s.put(rank, r)
	case "get", "kvs-get":
		answer = s.get(r)
	case "info-getjobattr":
		answer = r.found(s.jobAttribute(r.fields["key"]))
	case "info-getnodeattr":
		return s.getAttribute(rank, r)
	case "barrier_in", "kvs-fence":
		return s.enterBarrier(rank, r)
	case "spawn":
		// PMI-1 has a message for each program, and one answer.
		if r.fields["spawnssofar"] == r.fields["totspawns"] {
			answer = s.refuse(rank, r, "goclust launch cannot spawn processes; start them all at once, as in A : -n 2 B, or use mpiexec")
		}
	case "publish_name", "unpublish_name", "lookup_name", "name-publish", "name-unpublish", "name-lookup":
		answer = s.refuse(rank, r, "goclust launch has no name service; pass the port's name in a message or a file, or use mpiexec")
	default:
		answer = s.refuse(rank, r, "goclust launch does not serve this command of PMI-2; start the program with its own launcher")
	}
	if answer != nil {
		s.effects.Answer(rank, answer)
	}
	return nil
}

// initialize offers PMI-1.1 to a client of 1.2, which then does without barriers of groups.
func (s *Server) initialize(rank int, r request) []byte {
	switch r.fields["pmi_version"] {
	case "1":
		s.begin(rank)
		return r.answer(0, "pmi_version", 1, "pmi_subversion", 1)
	case "2":
		s.begin(rank)
		return r.answer(0, "pmi_version", 2, "pmi_subversion", 0)
	}
	return r.answer(-1, "pmi_version", 2, "pmi_subversion", 0)
}

func (s *Server) begin(rank int) {
	c := s.client(rank)
	if c.active { // MPICH calls init again for a new session
		return
	}
	c.active = true
	c.round++
	if c.round > s.round {
		s.round = c.round
		s.effects.Report(Report{Rank: rank, Round: c.round})
	}
}

// name differs between rounds, since MPICH names its shared memory after it.
func (s *Server) name(c *client) string { return fmt.Sprint(s.Name, "_", c.round) }

func (s *Server) abort(rank int, r request) {
	status, reason := 1, "aborted the job"
	// PMI-2 has no place for the program's code, and MPICH sends -1 there.
	if code, err := strconv.Atoi(r.fields["exitcode"]); err == nil && (r.version == 1 || code != -1) {
		status, reason = cmp.Or(code&0xff, 1), fmt.Sprint(reason, " with code ", code)
	}
	if text := r.fields["msg"]; text != "" { // MPICH, whose field is "message", has printed it
		reason += fmt.Sprintf(": %.200q", text)
	}
	s.end(rank, status, reason)
}

func (s *Server) refuse(rank int, r request, reason string) []byte {
	if !s.toldOf[reason] {
		s.toldOf[reason] = true
		s.effects.Refused(rank, fmt.Sprintf("asked PMI for %q, but %s", r.command, reason))
	}
	problem, _, _ := strings.Cut(reason, ";")
	return r.refusal(problem)
}

func (s *Server) put(rank int, r request) []byte {
	key, value := r.fields["key"], r.fields["value"]
	cost := len(key) + len(value) + pairCost
	switch {
	case !s.isOurs(r):
		return r.refusal("no such job")
	case key == "" || len(key) > maxKey || len(value) > maxValue:
		return r.refusal(fmt.Sprintf("a key has 1 to %d bytes and a value up to %d", maxKey, maxValue))
	case !r.canCarry(value):
		return r.refusal("a value of PMI-1 cannot hold a space")
	case cost > s.room:
		return s.refuse(rank, r, fmt.Sprintf("its host has used its share of the job's %d MiB of keys; send such data in messages", maxStore>>20))
	}
	s.room -= cost
	key, value = strings.Clone(key), strings.Clone(value) // or they would hold on to the whole message
	if r.command == "info-putnodeattr" {
		s.attributes[attribute{s.client(rank).round, key}] = value
	} else {
		s.store[key] = value
		s.fresh = append(s.fresh, Pair{key, value})
	}
	return r.answer(0)
}

// isOurs reports whether a request names this job, or none.
func (s *Server) isOurs(r request) bool {
	return strings.HasPrefix(cmp.Or(r.fields["kvsname"], r.fields["jobid"], s.Name), s.Name)
}

func (r request) canCarry(value string) bool {
	return r.version == 2 || !strings.ContainsAny(value, " \n")
}

func (s *Server) get(r request) []byte {
	if !s.isOurs(r) {
		return r.refusal("no such job")
	}
	value, ok := s.store[r.fields["key"]]
	if !ok {
		value, ok = s.jobAttribute(r.fields["key"])
	}
	return r.found(value, ok)
}

// found encodes the result of a search.
func (r request) found(value string, ok bool) []byte {
	switch {
	case r.version == 2 && ok:
		return r.answer(0, "found", "TRUE", "value", value)
	case r.version == 2:
		return r.answer(0, "found", "FALSE")
	case !ok:
		return r.refusal("key not found")
	case !r.canCarry(value):
		return r.refusal("a value of PMI-1 cannot hold a space")
	}
	return r.answer(0, "value", value)
}

func (s *Server) jobAttribute(key string) (string, bool) {
	switch key {
	case "PMI_process_mapping":
		return s.Mapping, s.Mapping != ""
	case "universeSize":
		return strconv.Itoa(s.Size), true
	}
	return "", false
}

func (s *Server) nodeAttribute(c *client, key string) (string, bool) {
	switch key {
	case "localRanksCount":
		return strconv.Itoa(s.Count), true
	case "localRanks":
		ranks := make([]string, s.Count)
		for i := range ranks {
			ranks[i] = strconv.Itoa(s.First + i)
		}
		list := strings.Join(ranks, ",")
		return list, len(list) < maxValue
	}
	value, ok := s.attributes[attribute{c.round, key}]
	return value, ok
}

func (s *Server) getAttribute(rank int, r request) error {
	c := s.client(rank)
	value, ok := s.nodeAttribute(c, r.fields["key"])
	switch {
	case ok || !strings.EqualFold(r.fields["wait"], "TRUE"):
		s.effects.Answer(rank, r.found(value, ok))
		return nil
	case len(c.waits) == maxWaits:
		return fmt.Errorf("it waits for more than %d node attributes", maxWaits)
	}
	s.waited = true
	c.waits = append(c.waits, r)
	return nil
}

// answerWaits hands out the node attributes that have come. If no rank is left
// that could put the others, it says that they are not found.
func (s *Server) answerWaits() {
	if !s.waited {
		return
	}
	answer := func(giveUp bool) {
		for i := range s.clients {
			c := &s.clients[i]
			c.waits = slices.DeleteFunc(c.waits, func(r request) bool {
				value, ok := s.nodeAttribute(c, r.fields["key"])
				if ok || giveUp {
					s.effects.Answer(s.First+i, r.found(value, ok))
				}
				return ok || giveUp
			})
		}
	}
	answer(false)
	if !slices.ContainsFunc(s.clients, s.mayPut) {
		answer(true)
	}
}

// mayPut counts a rank that has left the round out, since the Hub then ends the job and names it.
// A client with threads names them in its requests.
func (s *Server) mayPut(c client) bool {
	switch {
	case c.gone:
		return c.round < s.round
	case len(c.waits) > 0:
		return c.waits[0].fields[threadField] != ""
	}
	return c.barrier == nil
}

func (s *Server) enterBarrier(rank int, r request) error {
	c := s.client(rank)
	switch {
	case c.barrier != nil:
		return errors.New("it is in a barrier already")
	case r.fields["group"] != "":
		return errors.New("barriers of groups are not in PMI-1.1")
	}
	c.barrier = &r
	s.inBarrier++
	switch s.inBarrier {
	case s.Count:
		s.effects.Report(Report{Rank: rank, Arrived: true, Pairs: s.fresh})
		s.fresh = nil
	case 1:
		s.effects.Report(Report{Rank: rank})
	}
	return nil
}

// Release ends a barrier, with what every host has put.
func (s *Server) Release(pairs []Pair) {
	for _, pair := range pairs {
		s.store[pair.Key] = pair.Value
	}
	s.inBarrier = 0
	for i := range s.clients {
		if c := &s.clients[i]; c.barrier != nil {
			s.effects.Answer(s.First+i, c.barrier.answer(0))
			c.barrier = nil
		}
	}
}

// Absent returns the live ranks that have never called init.
func (s *Server) Absent() (ranks []int) {
	for i, c := range s.clients {
		if !c.gone && c.round == 0 {
			ranks = append(ranks, s.First+i)
		}
	}
	return ranks
}

// Exit notes that a rank has exited with a status, and returns how many rounds it had begun.
func (s *Server) Exit(rank, status int) (rounds int) {
	c := s.client(rank)
	if c.active && status == 0 {
		s.end(rank, 1, "exited without calling MPI_Finalize; call it on every rank, or MPI_Abort to end the job")
	}
	c.gone, c.waits = true, nil
	s.answerWaits()
	return c.round
}
