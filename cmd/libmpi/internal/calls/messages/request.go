package messages

import (
	"cmp"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

// find returns the request of a handle, or nil for the null one.
func find(h abi.Handle) (*object.Request, error) {
	r := object.FindRequest(h)
	if r == nil && h != abi.RequestNull {
		return nil, object.Requests.Invalid("request", h)
	}
	return r, nil
}

// required is find for a call that refuses the null one.
func required(h abi.Handle) (*object.Request, error) {
	r := object.FindRequest(h)
	if r == nil {
		return nil, object.Requests.Invalid("request", h)
	}
	return r, nil
}

// empty makes the status of a null or inactive request.
func empty(status *abi.Status) {
	if status != nil {
		status.Describe(abi.AnySource, abi.AnyTag, 0)
		status.Error = abi.Success
	}
}

// complete waits for r, which may be nil, and gives its result. Then it frees r or makes it
// inactive, unless handle is nil.
func complete(call *object.Call, r *object.Request, handle *abi.Handle, status *abi.Status) error {
	active := r.Active()
	if active == nil {
		empty(status)
		return nil
	}
	err := active.Wait(call.Context(), status)
	switch {
	case handle == nil:
		return err
	case active == r:
		*handle = abi.RequestNull
	default:
		r.Deactivate()
	}
	return cmp.Or(err, active.Free())
}

func mpiWait(call *object.Call, request *abi.Handle, status *abi.Status) error {
	r, err := find(*request)
	if err != nil {
		return err
	}
	return complete(call, r, request, status)
}

// test is complete, if that would not wait. The flag is set even if the request failed.
func test(call *object.Call, h abi.Handle, handle *abi.Handle, flag abi.Ints, status *abi.Status) error {
	r, err := find(h)
	if err = cmp.Or(err, present(flag, "flag")); err != nil {
		return err
	}
	active := r.Active()
	over := active == nil || active.Test()
	flag.SetFlag(over)
	if !over {
		return nil
	}
	return complete(call, r, handle, status)
}

// present refuses a null pointer for a result.
func present(result abi.Ints, name string) error {
	if result.Address == 0 {
		return object.Null(name)
	}
	return nil
}

func mpiTest(call *object.Call, request *abi.Handle, flag abi.Ints, status *abi.Status) error {
	return test(call, *request, request, flag, status)
}

func mpiRequestGetStatus(call *object.Call, request abi.Handle, flag abi.Ints, status *abi.Status) error {
	return test(call, request, nil, flag, status)
}

// mpiCancel leaves a send to go on, as MPICH does. Its status then says that it was not cancelled.
func mpiCancel(_ *object.Call, request *abi.Handle) error {
	r, err := required(*request)
	if err != nil {
		return err
	}
	if g, ok := r.Extension.(*generalised); ok {
		return g.cancel()
	}
	active := r.Active()
	if active == nil {
		return r.Blame(object.Errorf(abi.ErrRequest, "request %#x is inactive, so there is nothing to cancel", r.Handle))
	}
	active.Cancel()
	return nil
}

func mpiRequestFree(call *object.Call, request *abi.Handle) error {
	r, err := required(*request)
	if err != nil {
		return err
	}
	*request = abi.RequestNull
	if g, ok := r.Extension.(*generalised); ok {
		return g.abandon(r)
	}
	if !r.Persistent() {
		return freed.add(call, r)
	}
	if active := r.Deactivate(); active != nil {
		err = freed.add(call, active)
	}
	return cmp.Or(err, r.Free())
}
