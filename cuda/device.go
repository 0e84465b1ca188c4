package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/goclust/goclust/cuda/internal/staging"
	"github.com/goclust/goclust/internal/cuda/driver"
)

// Device is an open GPU. It is safe for concurrent use, from any thread.
type Device struct {
	info    Info
	api     *driver.Bound
	mover   *staging.Mover
	primary bool // it holds a reference to the GPU's primary context

	mu    sync.Mutex
	owned map[driver.Address]bool // from Alloc; nil once it is closed
}

// Open opens one of the [Devices]. It uses the GPU's primary context, as the CUDA
// runtime does, so memory and streams from cuBLAS or PyTorch work with it.
func Open(ordinal int) (*Device, error) {
	all, err := Devices()
	if err != nil {
		return nil, err
	}
	if ordinal < 0 || ordinal >= len(all) {
		return nil, fmt.Errorf("there is no GPU %d, as this process sees %d; let cuda.ForRank choose, or check CUDA_VISIBLE_DEVICES", ordinal, len(all))
	}
	api, _ := load() // Devices has done it
	b := &driver.Bound{API: api}
	if err := api.PrimaryCtxRetain(&b.Context, int32(ordinal)).Err(); err != nil {
		return nil, fmt.Errorf("cannot open %v: %w", all[ordinal], err)
	}
	d, err := newDevice(b, all[ordinal], true)
	if err != nil {
		_ = api.PrimaryCtxRelease(int32(ordinal)) // the first failure says more
		return nil, err
	}
	return d, nil
}

// Attach opens the GPU of a CUcontext that the caller has made, and must keep
// until after [Device.Close]. What it sends is always staged through the host.
func Attach(cuContext uintptr) (*Device, error) {
	api, err := load()
	if err != nil {
		return nil, err
	}
	if cuContext == 0 {
		return nil, errors.New("the CUcontext is null; make one first, or use cuda.Open")
	}
	b := &driver.Bound{API: api, Context: driver.Context(cuContext)}
	var device int32
	if err := b.Do(func() driver.Result { return api.CtxGetDevice(&device) }); err != nil {
		return nil, fmt.Errorf("cannot use context %#x: %w", cuContext, err)
	}
	info, err := describe(api, device)
	if err != nil {
		return nil, err
	}
	return newDevice(b, info, false)
}

func newDevice(b *driver.Bound, info Info, primary bool) (*Device, error) {
	const oldest = 50
	if info.Capability < oldest {
		return nil, fmt.Errorf("%w: %v has compute capability %.1f, and goclust needs 5.0 or later", ErrUnavailable, info, float64(info.Capability)/10)
	}
	// A Jetson has no IPC, and a caller may destroy a context while others map it.
	mover, err := staging.New(b, primary && !info.Integrated)
	if err != nil {
		return nil, fmt.Errorf("cannot open %v: %w", info, err)
	}
	return &Device{info: info, api: b, mover: mover, primary: primary, owned: make(map[driver.Address]bool)}, nil
}

// Info describes the GPU.
func (d *Device) Info() Info { return d.info }

// Context returns the CUcontext, for other libraries. It is good until Close.
func (d *Device) Context() uintptr { return uintptr(d.api.Context) }

// Close frees all memory from [Alloc] on d. No call that uses a View of d may
// be under way. Later ones fail, and a second Close does nothing.
//
// Once a GPU has offered a message to another process by CUDA IPC, its context and
// the 64 MiB that such processes map stay until this one exits.
func (d *Device) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.owned == nil {
		return nil
	}
	err := d.mover.Close()
	for address := range d.owned {
		err = cmp.Or(err, d.free(address))
	}
	d.owned = nil
	d.api.End()
	if d.primary {
		err = cmp.Or(err, d.api.PrimaryCtxRelease(int32(d.info.Ordinal)).Err())
	}
	return err
}
