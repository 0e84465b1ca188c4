package hub

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

// FetchTower returns the path of the mmproj file that a repository has for a GGUF model, after
// [Resolve]. It is empty if there is none, or if it is not cached and the hub cannot be asked.
func FetchTower(ctx context.Context, name string, progress func(file string, done, total int64)) (string, error) {
	s, err := readSettings(os.Getenv)
	if err != nil {
		return "", err
	}
	r, err := s.newResolver(ctx, name, true, progress)
	if err != nil {
		return "", err
	}
	defer r.client.close()
	return r.fetchTower(ctx)
}

// CachedTower is FetchTower, but asks nothing of the hub.
func CachedTower(name string) string {
	s, err := readSettings(os.Getenv)
	if err != nil {
		return ""
	}
	r, err := s.newResolver(context.Background(), name, true, nil)
	if err != nil {
		return ""
	}
	defer r.client.close()
	return r.cachedTower()
}

func (r *resolver) cachedTower() string {
	cached, _ := r.cache.main()
	if tower := chooseTower(cached, r.name.selector); tower != "" {
		return r.cache.snapshot(cached.commit, tower)
	}
	return ""
}

func (r *resolver) fetchTower(ctx context.Context) (string, error) {
	if cached := r.cachedTower(); cached != "" || r.offline {
		return cached, nil
	}
	latest, _ := r.client.latest(ctx, r.name.repo)
	tower := chooseTower(latest, r.name.selector)
	if tower == "" {
		return "", nil
	}
	if err := r.fetch(ctx, latest.commit, latest.files[tower]); err != nil {
		return "", fmt.Errorf("%s: %w", tower, err)
	}
	return r.cache.snapshot(latest.commit, tower), nil
}

// Towers of these types are preferred, in this order. The others are larger, or lose more.
var (
	towerTypes = []string{"f16", "bf16", "q8_0"}
	typeSuffix = regexp.MustCompile(`[-._](ud-)?(b?f16|f32|i?q\d\w*)$`)
)

// chooseTower takes the one that has the model's name, since a repository may have several models.
func chooseTower(rev revision, selector string) string {
	parts, err := chooseGGUF(rev, selector)
	if err != nil {
		return ""
	}
	model, best, bestRank := strings.ToLower(path.Base(parts[0])), "", 0
	for name := range rev.files {
		stem, isGGUF := strings.CutSuffix(strings.ToLower(path.Base(name)), ".gguf")
		if dir := path.Dir(name); !isGGUF || !strings.Contains(stem, "mmproj") || dir != "." && dir != path.Dir(parts[0]) {
			continue
		}
		rank := slices.Index(towerTypes, strings.TrimLeft(typeSuffix.FindString(stem), "-._"))
		if rank < 0 {
			rank = len(towerTypes)
		}
		if own := strings.Trim(strings.Replace(typeSuffix.ReplaceAllString(stem, ""), "mmproj", "", 1), "-._"); strings.HasPrefix(model, own) {
			rank -= (1 + len(own)) * (1 + len(towerTypes))
		}
		if best == "" || cmp.Or(rank-bestRank, strings.Compare(name, best)) < 0 {
			best, bestRank = name, rank
		}
	}
	return best
}
