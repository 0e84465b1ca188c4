package object

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/source"
	"github.com/goclust/goclust/ranks"
)

// site is a place where the program makes one call. Its code has only so many.
type site struct {
	siteKey
	name string
	ctx  context.Context
}

type siteKey struct {
	entry  *entry
	caller abi.Address
}

const recentSiteBits = 12

var (
	recentSites [1 << recentSiteBits]atomic.Pointer[site]

	sitesMu sync.Mutex
	sites   = map[siteKey]*site{}
)

func (c *Call) site() *site {
	key := siteKey{c.entry, c.Caller}
	recent := &recentSites[uint64(c.Caller)*0x9e3779b97f4a7c15>>(64-recentSiteBits)]
	s := recent.Load()
	if s == nil || s.siteKey != key {
		s = siteOf(key)
		recent.Store(s)
	}
	return s
}

func siteOf(key siteKey) *site {
	sitesMu.Lock()
	defer sitesMu.Unlock()
	s := sites[key]
	if s == nil {
		s = &site{siteKey: key, name: key.entry.name.Text()}
		s.ctx = ranks.WithCaller(context.Background(), s.name, s.line)
		sites[key] = s
	}
	return s
}

func (s *site) line() string { return source.OfCall(uintptr(s.caller)) }

// String returns one such as "MPI_Send at solve.c:41".
func (s *site) String() string { return s.name + " at " + s.line() }
