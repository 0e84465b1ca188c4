package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"regexp"
	"strings"
	"unicode"
)

// Limits on what the hub may send. It lists up to 1,000 files a page.
const (
	maxListingBytes = 16 << 20
	maxPages        = 100
	maxFiles        = 100_000
	maxPathBytes    = 1 << 10
)

// revision is a commit of a repository, and its files by name.
type revision struct {
	commit string
	files  map[string]file
}

func (r revision) has(name string) bool {
	_, ok := r.files[name]
	return ok
}

type file struct {
	name string // its path in the repository
	size int64
	hash string // SHA-256 for a large file, and else Git's SHA-1; it names the blob
}

// hashPattern matches a commit or a file's hash, both of which become paths.
var hashPattern = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// isPlainPath reports whether name stays inside the folder that it is joined
// to, and is safe to print.
func isPlainPath(name string) bool {
	odd := func(r rune) bool { return r == '\\' || unicode.IsControl(r) }
	return fs.ValidPath(name) && name != "." && len(name) <= maxPathBytes && !strings.ContainsFunc(name, odd)
}

// latest lists the main branch. Files are then fetched by commit, so that a
// push in between cannot mix two versions.
func (c *client) latest(ctx context.Context, repo string) (revision, error) {
	var info struct {
		Commit string `json:"sha"`
	}
	if _, err := c.getJSON(ctx, c.url("api/models", repo, "revision/main"), &info); err != nil {
		return revision{}, err
	}
	if !hashPattern.MatchString(info.Commit) {
		return revision{}, fmt.Errorf("%s gave %.80q as the latest commit; check HF_ENDPOINT", c.endpoint.Host, info.Commit)
	}

	rev := revision{info.Commit, map[string]file{}}
	page := c.url("api/models", repo, "tree", info.Commit)
	page.RawQuery = "recursive=true"
	for pages := 0; page.RawQuery != ""; pages++ {
		if pages == maxPages || len(rev.files) > maxFiles {
			return revision{}, fmt.Errorf("the repository lists more than %d files or %d pages; download the model yourself and name its path", maxFiles, maxPages)
		}
		var entries []treeEntry
		var err error
		if page.RawQuery, err = c.getJSON(ctx, page, &entries); err != nil {
			return revision{}, err
		}
		for _, e := range entries {
			if e.Type == "file" && isPlainPath(e.Path) {
				rev.files[e.Path] = e.file()
			}
		}
	}
	return rev, nil
}

type treeEntry struct {
	Type, Path, OID string
	Size            int64
	LFS             *struct {
		OID  string
		Size int64
	}
}

func (e treeEntry) file() file {
	if e.LFS != nil {
		return file{e.Path, e.LFS.Size, e.LFS.OID}
	}
	return file{e.Path, e.Size, e.OID}
}

// check refuses a description that cannot be downloaded safely.
func (f file) check() error {
	switch {
	case strings.HasPrefix(f.hash, "*"): // how the hub hides the hashes of a gated repository
		return errors.New(gatedAdvice)
	case !hashPattern.MatchString(f.hash) || f.size < 0:
		return fmt.Errorf("the hub gives %s the checksum %.80q and the size %d; check HF_ENDPOINT", f.name, f.hash, f.size)
	}
	return nil
}

var nextPage = regexp.MustCompile(`<[^>?]*\?([^>]+)>\s*;\s*rel="?next"?`)

// getJSON decodes a reply into v and returns the query of the next page, if
// there is one. Only the query is kept, because a mirror's links may point to
// the hub behind it.
func (c *client) getJSON(ctx context.Context, address *url.URL, v any) (next string, err error) {
	reply, err := c.get(ctx, address, span{}, c.listTimeout)
	if err != nil {
		return "", err
	}
	defer reply.close()
	text, err := io.ReadAll(io.LimitReader(reply, maxListingBytes))
	if err != nil {
		return "", err
	}
	if json.Unmarshal(text, v) != nil {
		return "", fmt.Errorf("%s answered with %.40q, not with a listing of at most %d MiB; check HF_ENDPOINT and your proxy",
			c.endpoint.Host, text, maxListingBytes>>20)
	}
	if match := nextPage.FindStringSubmatch(strings.Join(reply.header.Values("Link"), ",")); match != nil {
		return match[1], nil
	}
	return "", nil
}
