package store

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// A record is the hash of a range's description, then the range's checksum.
const recordBytes = 16

// Sums remembers the checksums of ranges of a model's own files, so that only a
// first start reads them for that. A lost or damaged record costs only time: it
// matches nothing, and the range is read or sent again. A nil Sums remembers
// nothing.
type Sums struct {
	mu    sync.Mutex
	known map[uint64]uint64
	log   *os.File
}

// Sums opens the checksums of the files that have a stamp, which must change
// whenever they do. It returns nil if the cache cannot keep them.
func (f *Folder) Sums(stamp uint64) *Sums {
	path := f.Path(fmt.Sprintf("sums-%016x", stamp))
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil
	}
	touch(path)
	data, _ := os.ReadFile(path)
	whole := len(data) - len(data)%recordBytes
	if whole != len(data) {
		_ = log.Truncate(int64(whole))
	}
	s := &Sums{known: map[uint64]uint64{}, log: log}
	for record := range slices.Chunk(data[:whole], recordBytes) {
		s.known[binary.LittleEndian.Uint64(record)] = binary.LittleEndian.Uint64(record[8:])
	}
	return s
}

func sumKey(r Range, t dtype.Type) uint64 {
	return xxhash.Sum64String(Entry{r, uint64(t)}.Name())
}

// Get returns the checksum of a range when read as a type, if it is known.
func (s *Sums) Get(r Range, t dtype.Type) (sum uint64, ok bool) {
	if s == nil {
		return 0, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	sum, ok = s.known[sumKey(r, t)]
	return sum, ok
}

// Set remembers a checksum.
func (s *Sums) Set(r Range, t dtype.Type, sum uint64) {
	if old, ok := s.Get(r, t); s == nil || ok && old == sum {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := sumKey(r, t)
	s.known[key] = sum
	_, _ = s.log.Write(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, key), sum))
}

// Close ends the use of s.
func (s *Sums) Close() {
	if s != nil {
		_ = s.log.Close()
	}
}
