package hub

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/goclust/goclust/engine/internal/models"
)

// FetchHead downloads the draft head that a repository has beside a GGUF model, after
// [Resolve]. It does nothing if there is none, or if the hub cannot be asked.
func FetchHead(ctx context.Context, name string, progress func(file string, done, total int64)) error {
	s, err := readSettings(os.Getenv)
	if err != nil || s.offline {
		return err
	}
	r, err := s.newResolver(ctx, name, true, progress)
	if err != nil {
		return err
	}
	defer r.client.close()
	if latest, err := r.client.latest(ctx, r.name.repo); err == nil {
		return r.fetchHead(ctx, latest)
	}
	return nil
}

func (r *resolver) fetchHead(ctx context.Context, rev revision) error {
	if wantsFolder(rev, r.name.selector, true) {
		return nil
	}
	parts, err := chooseGGUF(rev, r.name.selector)
	if err != nil {
		return err
	}
	for _, head := range models.HeadFiles(parts[0], slices.Collect(maps.Keys(rev.files))) {
		if dir := path.Dir(head); dir != "." && dir != models.HeadFolder && dir != path.Dir(parts[0]) {
			continue
		}
		if err := r.fetch(ctx, rev.commit, rev.files[head]); err != nil {
			return fmt.Errorf("%s: %w", head, err)
		}
		break
	}
	return nil
}
