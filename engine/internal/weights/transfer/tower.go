package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/models"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/vision"
	"github.com/goclust/goclust/engine/internal/weights/hub"
)

// A vision tower runs on rank 0, from that host's own files. It is no part of any share.

// NoTower is the [Options.Tower] that leaves a model without one.
const NoTower = "none"

// towerFiles are rank 0's.
type towerFiles struct {
	path    string // if it has a file of its own
	failure error  // in finding that

	file   *checkpoint.Checkpoint
	states []fileState
}

// findTower sets the path of the tower's own file, after any download.
func (m *Model) findTower(ctx context.Context, name string) {
	t := &m.tower
	switch {
	case m.opts.Tower == NoTower:
	case m.opts.Tower != "":
		var place Place
		place, t.failure = fetchPlace(ctx, m.opts.Tower, m.opts.Download)
		t.path = place.Path
	case m.local == nil || m.local.file.GGUF == nil:
	case !hub.IsName(name):
		place, _ := Locate(name)
		t.path = place.projector()
	case models.WantsTower(m.local.file):
		t.path, t.failure = hub.FetchTower(ctx, name, m.opts.Download)
	}
}

// Sees reports whether the model that has been opened at a place has a tower on this host.
func (p Place) Sees(file *checkpoint.Checkpoint, blocks *nn.Model) bool {
	path, holder := p.projector(), file
	if hub.IsName(p.name) && models.WantsTower(file) {
		path = hub.CachedTower(p.name)
	}
	if path != "" {
		own, err := checkpoint.Open(path)
		if err != nil {
			return false
		}
		defer own.Close()
		holder = own
	}
	_, err := models.OpenTower(holder, file.Architecture, blocks)
	return err == nil
}

func (p Place) projector() string {
	if p.ollama == nil {
		return ""
	}
	return p.ollama.Projector
}

// OpenTower reads the headers of the model's tower, or says why it cannot see. It is for rank 0.
func (m *Model) OpenTower() (_ *vision.Tower, err error) {
	t := &m.tower
	switch {
	case t.failure != nil:
		return nil, t.failure
	case m.opts.Tower == NoTower:
		return nil, errors.New("its vision tower was left out; load it without --mmproj none")
	case t.path != "":
		if t.file, err = checkpoint.Open(t.path); err != nil {
			return nil, err
		}
	case m.local != nil:
		t.file = m.local.file.Again()
	case models.MaySee(m.About.Architecture):
		return nil, errors.New("a vision tower must be on the host of rank 0; put the model there, or name its mmproj file with --mmproj")
	default:
		return nil, errTextOnly
	}
	t.states = t.currentStates()
	tower, err := models.OpenTower(t.file, m.About.Architecture, m.Blocks)
	switch {
	case err == nil:
		return tower, nil
	case !errors.Is(err, models.ErrNoTower) || t.path != "":
		return nil, fmt.Errorf("%s: %w", t.file.Path, err)
	case models.WantsTower(m.local.file):
		return nil, errors.New("its file has no vision tower; if one was published with it, name that with --mmproj")
	}
	return nil, errTextOnly
}

var errTextOnly = errors.New("it has no vision tower; use a model that docs/images.md lists")

func (t *towerFiles) currentStates() (states []fileState) {
	for _, file := range t.file.WeightFiles() {
		states = append(states, stateOf(file))
	}
	return states
}

// CheckTower returns an [ErrChanged] if the tower's files are not as they were opened.
func (m *Model) CheckTower() error {
	if t := &m.tower; !slices.EqualFunc(t.currentStates(), t.states, fileState.unwrittenSince) {
		return errBeingWritten(t.file.Path)
	}
	return nil
}

func (t *towerFiles) close() {
	if t.path != "" && t.file != nil {
		_ = t.file.Close() // it was only read
	}
}
