package jobenv

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The user's settings. Each is also a flag and a field of ranks.Config.
const (
	Hosts        = "GOCLUST_HOSTS"
	SecretFile   = "GOCLUST_SECRET_FILE"
	Links        = "GOCLUST_LINKS"
	Interface    = "GOCLUST_INTERFACE"
	Ports        = "GOCLUST_PORTS"
	Plaintext    = "GOCLUST_PLAINTEXT"
	Encrypt      = "GOCLUST_ENCRYPT"
	Compress     = "GOCLUST_COMPRESS"
	RDMA         = "GOCLUST_RDMA"
	StallAfter   = "GOCLUST_STALL_AFTER"
	StallTimeout = "GOCLUST_STALL_TIMEOUT"
	LostAfter    = "GOCLUST_LOST_AFTER"
	Trace        = "GOCLUST_TRACE"
)

// MPI is the variable of "launch --mpi", which runs programs on goclust's MPI library.
const MPI = "GOCLUST_MPI"

const (
	// DefaultStallAfter is longer than any wait of a healthy job's ranks for each other.
	DefaultStallAfter = 30 * time.Second
	// DefaultLostAfter leaves time to name a lost host within ten seconds.
	DefaultLostAfter = 8 * time.Second
	// MinLostAfter keeps an ordinary pause from ending a job.
	MinLostAfter = 200 * time.Millisecond
)

// Settings are those that all ranks of a job share. Zero means not set.
type Settings struct {
	Links                               []string
	Interface, Ports, Compress          string
	Plaintext, Encrypt                  bool
	StallAfter, StallTimeout, LostAfter time.Duration
	RDMA, Trace                         string
}

// Filled returns s with its zero fields taken from the variables. It checks the
// times, and leaves the rest to package transport.
func (s Settings) Filled(getenv func(string) string) (Settings, error) {
	if len(s.Links) == 0 {
		s.Links = SplitList(getenv(Links))
	}
	s.Interface = cmp.Or(s.Interface, getenv(Interface))
	s.Ports = cmp.Or(s.Ports, getenv(Ports))
	s.Compress = cmp.Or(s.Compress, getenv(Compress))
	s.RDMA = cmp.Or(s.RDMA, getenv(RDMA))
	s.Trace = cmp.Or(s.Trace, getenv(Trace))

	var err error
	for variable, value := range map[string]*bool{Plaintext: &s.Plaintext, Encrypt: &s.Encrypt} {
		if text := getenv(variable); !*value && text != "" {
			if *value, err = strconv.ParseBool(text); err != nil {
				return s, fmt.Errorf("%s is %q; give true or false", describe(variable), text)
			}
		}
	}
	for _, d := range s.durations() {
		if text := getenv(d.variable); *d.value == 0 && text != "" {
			if *d.value, err = time.ParseDuration(text); err != nil {
				return s, fmt.Errorf("%s is %q; give a time such as 30s", describe(d.variable), text)
			}
		}
	}
	switch {
	case s.LostAfter != 0 && s.LostAfter < MinLostAfter:
		return s, fmt.Errorf("%s is %v; give %v or more, such as 30s", describe(LostAfter), s.LostAfter, MinLostAfter)
	case s.StallTimeout < 0:
		return s, fmt.Errorf("%s is %v; give a time such as 10m, or 0 for none", describe(StallTimeout), s.StallTimeout)
	}
	return s, nil
}

// Environ returns a NAME=VALUE for each setting that is set.
func (s Settings) Environ() []string {
	var env []string
	add := func(set bool, variable string, value any) {
		if set {
			env = append(env, fmt.Sprint(variable, "=", value))
		}
	}
	add(len(s.Links) > 0, Links, strings.Join(s.Links, ","))
	add(s.Interface != "", Interface, s.Interface)
	add(s.Ports != "", Ports, s.Ports)
	add(s.Compress != "", Compress, s.Compress)
	add(s.RDMA != "", RDMA, s.RDMA)
	add(s.Trace != "", Trace, s.Trace)
	add(s.Plaintext, Plaintext, true)
	add(s.Encrypt, Encrypt, true)
	for _, d := range s.durations() {
		add(*d.value != 0, d.variable, *d.value)
	}
	return env
}

type duration struct {
	variable string
	value    *time.Duration
}

func (s *Settings) durations() []duration {
	return []duration{{StallAfter, &s.StallAfter}, {StallTimeout, &s.StallTimeout}, {LostAfter, &s.LostAfter}}
}

// Flag returns the name of the flag that stands for a variable.
func Flag(variable string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(variable, "GOCLUST_")), "_", "-")
}

func describe(variable string) string { return "--" + Flag(variable) + " (" + variable + ")" }

// SplitList splits a value at commas and spaces.
func SplitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}
