package cuda

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/goclust/goclust/internal/cuda/driver"
)

// ErrUnavailable matches the error of a process that has no driver or no GPU.
// That error says why.
var ErrUnavailable = errors.New("CUDA is not available")

// Info describes a GPU.
type Info struct {
	Ordinal int    // among those that this process sees
	UUID    string // as nvidia-smi prints it, and the same in every process
	Name    string

	Capability      int // 87 for compute capability 8.7
	Multiprocessors int
	MemoryBytes     uint64
	Integrated      bool   // its memory is the host's, as on a Jetson
	Driver          string // the newest CUDA that the driver runs, such as "12.4"

	_ [0]func()
}

// String returns a name such as "NVIDIA H100 (GPU-5d3c…)".
func (i Info) String() string { return fmt.Sprintf("%s (%s)", i.Name, i.UUID) }

func load() (*driver.API, error) {
	api, err := driver.Load()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return api, nil
}

// Devices lists the GPUs that this process sees, of which there is at least one.
func Devices() ([]Info, error) {
	api, err := load()
	if err != nil {
		return nil, err
	}
	var count int32
	if err := api.DeviceGetCount(&count).Err(); err != nil || count == 0 {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, cmp.Or(err, errors.New("the driver finds no GPU; check nvidia-smi")))
	}
	all := make([]Info, count)
	for ordinal := range count {
		var device int32
		if err = api.DeviceGet(&device, ordinal).Err(); err == nil {
			all[ordinal], err = describe(api, device)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: GPU %d: %w", ErrUnavailable, ordinal, err)
		}
	}
	return all, nil
}

// describe takes the driver's handle of a device, which is its ordinal.
func describe(api *driver.API, device int32) (Info, error) {
	var (
		name                                     [256]byte
		id                                       [16]byte
		memory                                   uint64
		version, major, minor, units, integrated int32
	)
	err := cmp.Or(
		api.DriverGetVersion(&version),
		api.DeviceGetName(&name[0], int32(len(name)), device),
		api.DeviceGetUUID(&id, device),
		api.DeviceTotalMem(&memory, device),
		api.DeviceGetAttribute(&major, driver.AttributeMajor, device),
		api.DeviceGetAttribute(&minor, driver.AttributeMinor, device),
		api.DeviceGetAttribute(&units, driver.AttributeMultiprocessors, device),
		api.DeviceGetAttribute(&integrated, driver.AttributeIntegrated, device),
	).Err()
	text, _, _ := bytes.Cut(name[:], []byte{0})
	return Info{
		Ordinal: int(device), Name: string(text), UUID: fmt.Sprintf("GPU-%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]),
		Capability: int(10*major + minor), Multiprocessors: int(units), MemoryBytes: memory, Integrated: integrated != 0,
		Driver: fmt.Sprintf("%d.%d", version/1000, version%1000/10),
	}, err
}
