package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
	"github.com/goclust/goclust/engine/internal/weights/disk"
)

func from(offset int) string { return fmt.Sprintf("%s bytes=%d-", weights, offset) }

func (m *mock) leavePartial(content string) {
	modelfiletest.Write(m.t, "", m.cache().blob(describeFile(weights, large))+partialSuffix, []byte(content))
}

func TestABadLinkGetsThereInTheEnd(t *testing.T) {
	m := oneFile(t)
	const drops = 2 * maxAttempts
	m.answer("/resolve/", drops, sendPart(1000))
	m.wantWeights(m.mustGet(model))
	want := []string{weights}
	for i := range drops {
		want = append(want, from(1000*(i+1)))
	}
	m.wantDownloads(want...)
}

func TestAFaultThatPassesIsRetried(t *testing.T) {
	for _, part := range []string{"/revision/", "/tree/", "/resolve/"} {
		m := oneFile(t)
		m.answer(part, maxAttempts-1, status(http.StatusTooManyRequests))
		m.wantWeights(m.mustGet(model))
	}
}

func TestWhatAnEarlierRunLeft(t *testing.T) {
	for name, c := range map[string]struct {
		partial   string
		downloads []string
	}{
		"a start":   {large[:5000], []string{from(5000)}},
		"the whole": {large, nil},
		"too much":  {large + "more", nil},
		"damage":    {"x" + large[1:5000], []string{from(5000), weights}},
	} {
		t.Run(name, func(t *testing.T) {
			m := oneFile(t)
			m.leavePartial(c.partial)
			m.wantWeights(m.mustGet(model))
			m.wantDownloads(c.downloads...)
		})
	}
}

func TestAServerThatIgnoresRanges(t *testing.T) {
	m := oneFile(t)
	m.answer("/resolve/", always, text(large[:5000]))
	_, err := m.get(model)
	modelfiletest.WantError(t, err, "sent only 5000 of")
	m.wantRequests(2 + maxAttempts)

	m.answer("/resolve/", always, text(large))
	m.wantWeights(m.mustGet(model))
	m.wantRequests(3)
}

func TestWrongContentNeverEntersTheCache(t *testing.T) {
	for name, content := range map[string]string{weights: large, "config.json": config} {
		m := newMock(t, map[string]string{name: content, "model.safetensors": "", "tokenizer.json": "{}"})
		m.answer("/resolve/", always, text(strings.Repeat("x", len(content))))
		_, err := m.get(model)
		modelfiletest.WantError(t, err, name, "checksum")
		if blobs := m.blobs(); len(blobs) != 0 {
			t.Errorf("left %q", blobs)
		}
	}
}

func TestATruncatedBlobIsFetchedAgain(t *testing.T) {
	m := oneFile(t)
	if err := os.Truncate(m.mustGet(model), 100); err != nil {
		t.Fatal(err)
	}
	m.wantWeights(m.mustGet(model))
}

// stall sends some bytes, or not even a header, and then nothing.
func stall(n int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if n >= 0 {
			sendPart(n)(w, r)
		}
		<-r.Context().Done()
	}
}

func TestSilenceEnds(t *testing.T) {
	for _, sent := range []int{-1, 0} {
		m := oneFile(t)
		m.stallTimeout = 20 * time.Millisecond
		m.answer("/resolve/", always, stall(sent))
		_, err := m.get(model)
		modelfiletest.WantError(t, err, weights, "sent nothing for 20ms")
	}
	m := oneFile(t)
	m.listTimeout = 20 * time.Millisecond
	m.answer("", always, stall(-1))
	_, err := m.get(model)
	modelfiletest.WantError(t, err, "sent nothing for 20ms")
}

func TestACancelledDownloadResumes(t *testing.T) {
	m := oneFile(t)
	m.answer("/resolve/", 1, stall(5000))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := m.resolve(ctx, model, true, func(_ string, done, _ int64) {
		if done == 5000 {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	m.wantWeights(m.mustGet(model))
	m.wantDownloads(weights, from(5000))
}

func TestManyRanksDownloadOnce(t *testing.T) {
	const ranks = 6
	m := oneFile(t)
	// The file is held back until every rank has seen its first bytes arrive.
	var watching, finished sync.WaitGroup
	watching.Add(ranks)
	m.answer("/resolve/", 1, func(w http.ResponseWriter, r *http.Request) {
		sendPart(5000)(w, r)
		watching.Wait()
		fmt.Fprint(w, large[5000:])
	})
	paths := make([]string, ranks)
	for rank := range ranks {
		finished.Go(func() {
			watch := sync.OnceFunc(watching.Done)
			defer watch()
			var err error
			paths[rank], err = m.resolve(t.Context(), model, true, func(_ string, done, _ int64) {
				if done > 0 {
					watch()
				}
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	finished.Wait()
	for _, path := range paths {
		m.wantWeights(path)
	}
	m.wantDownloads(weights)
}

func TestAFrozenHolderOfTheLockIsNamed(t *testing.T) {
	m := oneFile(t)
	path := modelfiletest.Write(t, "", m.cache().lock(describeFile(weights, large)), nil)
	held, err := disk.TryLock(path, disk.Alone, fileMode)
	if held == nil {
		t.Fatalf("no lock: %v", err)
	}
	defer held.Close()

	ctx, cancel := context.WithCancel(t.Context())
	if _, err := m.resolve(ctx, model, true, func(string, int64, int64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait gave %v", err)
	}
	m.lockPatience = lockPoll
	_, err = m.get(model)
	modelfiletest.WantError(t, err, "another process holds "+path)
	m.wantDownloads()
}
