package messages

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

// several is the array of a call on several requests, whose handles are all good or null.
type several struct {
	call    *object.Call
	handles []abi.Handle
	keep    bool // the call only asks, and frees none
}

func checked(count int, requests abi.Array[abi.Handle]) ([]abi.Handle, error) {
	if count < 0 {
		return nil, object.Errorf(abi.ErrCount, "the count of requests is %d; give 0 or more", count)
	}
	if count > 0 && requests.Address == 0 {
		return nil, object.Null("the array of requests")
	}
	handles := requests.First(count)
	for i, h := range handles {
		if h != abi.RequestNull && object.FindRequest(h) == nil {
			return nil, object.Requests.Invalid(fmt.Sprintf("request %d of the array", i), h)
		}
	}
	return handles, nil
}

// active returns what does the work of request i, or nil.
func (s *several) active(i int) *object.Request {
	if s.handles[i] == abi.RequestNull {
		return nil
	}
	return object.FindRequest(s.handles[i]).Active()
}

func (s *several) complete(i int, status *abi.Status) error {
	handle := &s.handles[i]
	r, err := find(*handle) // it is gone by now, if the array has it twice
	if err != nil {
		return err
	}
	if s.keep {
		handle = nil
	}
	return complete(s.call, r, handle, status)
}

// report completes request i into one of several statuses. It returns the call's error
// so far, which was failure.
func (s *several) report(i int, statuses abi.Array[abi.Status], at int, failure error) error {
	var status *abi.Status
	if statuses.Address != 0 {
		status = &statuses.First(at + 1)[at]
	}
	err := s.complete(i, status)
	if status != nil {
		status.Error = int32(s.call.Code(err))
	}
	if err == nil || failure != nil {
		return failure
	}
	return object.Errorf(abi.ErrInStatus, "request %d of the array has failed: %w", i, err)
}

// reportAll completes every request, even after one has failed, so none is left pending.
func (s *several) reportAll(statuses abi.Array[abi.Status]) (failure error) {
	for i := range s.handles {
		failure = s.report(i, statuses, i, failure)
	}
	return failure
}

// waitAll only waits. It takes a few at a time, which need no memory.
func (s *several) waitAll() {
	parts := make([]*ranks.Request, 0, 64)
	for i := range s.handles {
		if r := s.active(i); r != nil {
			if part := r.Awaited(); part != nil {
				parts = append(parts, part)
			}
		}
		if len(parts) == cap(parts) || len(parts) > 0 && i == len(s.handles)-1 {
			_ = ranks.WaitAll(s.call.Context(), parts...) // each keeps its own error
			parts = parts[:0]
		}
	}
}

// noneOver is an index for when there are active requests, unlike abi.Undefined.
const noneOver = -1

// firstOver returns the index of the first active request that is over. If there is none,
// busy is the first active one, or nil.
func (s *several) firstOver() (index int, busy *object.Request) {
	index = abi.Undefined
	for i := range s.handles {
		switch r := s.active(i); {
		case r == nil:
		case r.Awaited() == nil:
			return i, nil
		case busy == nil:
			index, busy = noneOver, r
		}
	}
	return index, busy
}

// testFirst is firstOver, after moving messages on if it must.
func (s *several) testFirst() int {
	index, busy := s.firstOver()
	if busy != nil {
		busy.Test()
		index, _ = s.firstOver()
	}
	return index
}

var partLists = sync.Pool{New: func() any { return new([]*ranks.Request) }}

// waitFirst is firstOver, once that is not noneOver.
func (s *several) waitFirst() (int, error) {
	for {
		if index, busy := s.firstOver(); busy == nil {
			return index, nil
		}
		if err := s.waitForPart(); err != nil {
			return abi.Undefined, err
		}
	}
}

func (s *several) waitForPart() error {
	parts := partLists.Get().(*[]*ranks.Request)
	defer func() {
		clear(*parts)
		*parts = (*parts)[:0]
		partLists.Put(parts)
	}()
	for i := range s.handles {
		if r := s.active(i); r != nil {
			part := r.Awaited()
			if part == nil {
				return nil
			}
			*parts = append(*parts, part)
		}
	}
	_, err := ranks.WaitAny(s.call.Context(), *parts...)
	return err
}

// reportOne ends a call for any request, with what firstOver found.
func (s *several) reportOne(first int, index abi.Ints, status *abi.Status) error {
	if first >= 0 {
		index.Set(0, first)
		return s.complete(first, status)
	}
	index.Set(0, abi.Undefined)
	if first == abi.Undefined {
		empty(status)
	}
	return nil
}

// reportSome ends a call for some requests, with what firstOver found. It takes as many
// as it can, or a long array would be read once for each.
func (s *several) reportSome(first int, outcount, indices abi.Ints, statuses abi.Array[abi.Status]) (failure error) {
	if first == abi.Undefined {
		outcount.Set(0, abi.Undefined)
		return nil
	}
	count, flowing := 0, len(s.handles) > fewRequests
	for i := first; i >= 0 && i < len(s.handles); i++ {
		r := s.active(i)
		if r == nil {
			continue
		}
		flowing = flowing && r.Test()
		if r.Awaited() == nil {
			indices.Set(count, i)
			failure = s.report(i, statuses, count, failure)
			count++
		}
	}
	outcount.Set(0, count)
	return failure
}

// fewRequests take less time to read again than the links do to poll.
const fewRequests = 64

func mpiWaitall(call *object.Call, count int, requests abi.Array[abi.Handle], statuses abi.Array[abi.Status]) error {
	handles, err := checked(count, requests)
	if err != nil {
		return err
	}
	s := several{call: call, handles: handles}
	s.waitAll()
	return s.reportAll(statuses)
}

func testAll(call *object.Call, keep bool, count int, requests abi.Array[abi.Handle], flag abi.Ints, statuses abi.Array[abi.Status]) error {
	handles, err := checked(count, requests)
	if err = cmp.Or(err, present(flag, "flag")); err != nil {
		return err
	}
	s := several{call, handles, keep}
	for i := range handles {
		if r := s.active(i); r != nil && !r.Test() {
			flag.SetFlag(false)
			return nil
		}
	}
	flag.SetFlag(true)
	return s.reportAll(statuses)
}

func mpiTestall(call *object.Call, count int, requests abi.Array[abi.Handle], flag abi.Ints, statuses abi.Array[abi.Status]) error {
	return testAll(call, false, count, requests, flag, statuses)
}

func mpiRequestGetStatusAll(call *object.Call, count int, requests abi.Array[abi.Handle], flag abi.Ints, statuses abi.Array[abi.Status]) error {
	return testAll(call, true, count, requests, flag, statuses)
}

func mpiWaitany(call *object.Call, count int, requests abi.Array[abi.Handle], index abi.Ints, status *abi.Status) error {
	handles, err := checked(count, requests)
	if err = cmp.Or(err, present(index, "indx")); err != nil {
		return err
	}
	s := several{call: call, handles: handles}
	first, err := s.waitFirst()
	return cmp.Or(err, s.reportOne(first, index, status))
}

func testAny(call *object.Call, keep bool, count int, requests abi.Array[abi.Handle], index, flag abi.Ints, status *abi.Status) error {
	handles, err := checked(count, requests)
	if err = cmp.Or(err, present(index, "indx"), present(flag, "flag")); err != nil {
		return err
	}
	s := several{call, handles, keep}
	first := s.testFirst()
	flag.SetFlag(first != noneOver)
	return s.reportOne(first, index, status)
}

func mpiTestany(call *object.Call, count int, requests abi.Array[abi.Handle], index, flag abi.Ints, status *abi.Status) error {
	return testAny(call, false, count, requests, index, flag, status)
}

func mpiRequestGetStatusAny(call *object.Call, count int, requests abi.Array[abi.Handle], index, flag abi.Ints, status *abi.Status) error {
	return testAny(call, true, count, requests, index, flag, status)
}

// checkedSome is checked for a call that also has outcount and indices.
func checkedSome(count int, requests abi.Array[abi.Handle], outcount, indices abi.Ints) ([]abi.Handle, error) {
	handles, err := checked(count, requests)
	if len(handles) > 0 {
		err = present(indices, "the array of indices")
	}
	return handles, cmp.Or(err, present(outcount, "outcount"))
}

func mpiWaitsome(call *object.Call, count int, requests abi.Array[abi.Handle], outcount, indices abi.Ints, statuses abi.Array[abi.Status]) error {
	handles, err := checkedSome(count, requests, outcount, indices)
	if err != nil {
		return err
	}
	s := several{call: call, handles: handles}
	first, err := s.waitFirst()
	return cmp.Or(err, s.reportSome(first, outcount, indices, statuses))
}

func testSome(call *object.Call, keep bool, count int, requests abi.Array[abi.Handle], outcount, indices abi.Ints, statuses abi.Array[abi.Status]) error {
	handles, err := checkedSome(count, requests, outcount, indices)
	if err != nil {
		return err
	}
	s := several{call, handles, keep}
	return s.reportSome(s.testFirst(), outcount, indices, statuses)
}

func mpiTestsome(call *object.Call, count int, requests abi.Array[abi.Handle], outcount, indices abi.Ints, statuses abi.Array[abi.Status]) error {
	return testSome(call, false, count, requests, outcount, indices, statuses)
}

func mpiRequestGetStatusSome(call *object.Call, count int, requests abi.Array[abi.Handle], outcount, indices abi.Ints, statuses abi.Array[abi.Status]) error {
	return testSome(call, true, count, requests, outcount, indices, statuses)
}
