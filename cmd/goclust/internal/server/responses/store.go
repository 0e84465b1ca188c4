package responses

import (
	"container/list"
	"encoding/json"
	"slices"
	"sync"
)

// A record is a stored response. It holds its own items, and leans on the one
// before it for the rest of the conversation.
type record struct {
	client, id string
	previous   *record
	items      []json.RawMessage          // its input, and then its output
	output     map[string]json.RawMessage // by their ids
	response   json.RawMessage
	bytes      int

	// The store's mutex guards these.
	place   *list.Element // nil while it does not count against the limit
	deleted bool
}

// itemOverhead is about what an item or a record takes beside its text.
const itemOverhead = 256

func (c *conversation) record(client, id string, response object, output []object) *record {
	r := &record{client: client, id: id, previous: c.previous, items: slices.Clone(c.input), output: map[string]json.RawMessage{}, response: encode(response)}
	for _, item := range output {
		raw := encode(item)
		r.items, r.output[item["id"].(string)] = append(r.items, raw), raw
	}
	r.bytes = itemOverhead + len(r.response)
	for _, item := range r.items {
		r.bytes += itemOverhead + len(item)
	}
	return r
}

// conversation returns the items up to the end of a record, which may be nil.
func (r *record) conversation() []json.RawMessage {
	var turns [][]json.RawMessage
	for ; r != nil; r = r.previous {
		turns = append(turns, r.items)
	}
	slices.Reverse(turns)
	return slices.Concat(turns...)
}

// A store keeps the records that were used last. Using one uses those that it leans on
// after it, so none is dropped while another holds it in memory.
type store struct {
	mu           sync.Mutex
	limit, bytes int
	order        list.List          // the latest first
	byID         map[string]*record // by their own ids, and those of their output
}

func newStore(limit int) *store { return &store{limit: limit, byID: map[string]*record{}} }

func (s *store) add(r *record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.use(r)
	for s.bytes > s.limit {
		s.drop(s.order.Back().Value.(*record))
	}
}

// use also brings back the records that were dropped while an answer leant on them.
func (s *store) use(r *record) {
	for ; r != nil; r = r.previous {
		if r.place != nil {
			s.order.MoveToFront(r.place)
			continue
		}
		r.place = s.order.PushFront(r)
		s.bytes += r.bytes
		s.byID[r.id] = r
		for id := range r.output {
			s.byID[id] = r
		}
	}
}

func (s *store) drop(r *record) {
	s.order.Remove(r.place)
	r.place = nil
	s.bytes -= r.bytes
	delete(s.byID, r.id)
	for id := range r.output {
		delete(s.byID, id)
	}
}

// holder returns the client's record that has an id, or nil. The caller has the mutex.
func (s *store) holder(client, id string) *record {
	r := s.byID[id]
	if r == nil || r.deleted || r.client != client {
		return nil
	}
	return r
}

func (s *store) find(client, id string) *record {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.holder(client, id)
	if r == nil || r.id != id {
		return nil
	}
	s.use(r)
	return r
}

// item returns one that a stored response has put out, or nil.
func (s *store) item(client, id string) json.RawMessage {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.holder(client, id)
	if r == nil {
		return nil
	}
	s.use(r)
	return r.output[id]
}

// delete leaves a record's items to the later turns that lean on it.
func (s *store) delete(client, id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.holder(client, id)
	if r == nil || r.id != id {
		return false
	}
	r.deleted = true
	return true
}
