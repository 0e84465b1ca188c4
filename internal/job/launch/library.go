package launch

import (
	"encoding/gob"
	"errors"
	"io"
	"runtime"

	"github.com/goclust/goclust/internal/job/launch/internal/bootstrap"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
)

// planLibrary has the ranks run on goclust's MPI library. If this machine has ranks and no
// library, that is told before any host is reached.
func (l *launcher) planLibrary(hasLocalRanks bool) (err error) {
	if !l.job.MPI || l.plan.RunsOnlyAgent() {
		return nil
	}
	if l.job.Healing != nil {
		return errors.New("a program of MPI cannot take in new ranks; use --max-restarts in place of --heal, or leave out --mpi")
	}
	l.plan.OwnMPI = true
	if hasLocalRanks {
		var binaries bootstrap.BinaryCache
		defer binaries.Close()
		l.plan.LocalLibrary, err = binaries.FindLibrary(bootstrap.Platform(runtime.GOOS+"_"+runtime.GOARCH), l.self)
	}
	return err
}

// library returns the MPI library that suits the host.
func (h *host) library() (protocol.Library, []*bootstrap.Binary, error) {
	l := h.launcher
	folder, err := l.binaries.FindLibrary(h.platform, append([]string{l.self}, l.job.Binaries...)...)
	if err != nil {
		return protocol.Library{}, nil, err
	}
	return l.binaries.Library(folder)
}

// offerLibrary describes the library, and returns its files for later wishes.
func (h *host) offerLibrary(stream io.Writer) ([]*bootstrap.Binary, error) {
	library, files, err := h.library()
	if err != nil {
		library = protocol.Library{Refusal: err.Error()}
	}
	return files, gob.NewEncoder(stream).Encode(library)
}
