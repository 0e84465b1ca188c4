//go:build soak

package test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// visit makes one request of a random kind, and leaves half of them early.
func (s *served) visit(ctx context.Context, random *rand.Rand) (left bool) {
	prompt := strings.Repeat("once upon a time ", random.IntN(3)*20) + strings.Repeat(fmt.Sprint(random.Uint32()), random.IntN(12))
	path, members := "/v1/completions", fmt.Sprintf(`"prompt": %q, "ignore_eos": true`, prompt)
	if random.IntN(2) == 0 {
		path, members = "/v1/chat/completions", fmt.Sprintf(`"messages": [{"role": "user", "content": %q}], `, prompt)+
			[]string{`"logprobs": true`, `"response_format": {"type": "json_object"}`}[random.IntN(2)]
	}
	body := fmt.Sprintf(`{%s, "max_tokens": %d, "n": %d, "stream": %v}`, members, 1+random.IntN(40), 1+random.IntN(2), random.IntN(4) > 0)
	patience, lines := hangLimit, 1000
	switch random.IntN(4) {
	case 0:
		patience = time.Duration(random.IntN(5000)) * time.Microsecond
	case 1:
		lines = 1 + random.IntN(10)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	status, err := s.ask(ctx, path, body, func(line []byte) bool {
		if strings.Contains(string(line), `{"error":{"code":null`) {
			s.t.Errorf("%s gives %s", body, line)
		}
		lines--
		return lines > 0
	})
	if err != nil && patience == hangLimit || err == nil && status != http.StatusOK && status != http.StatusTooManyRequests {
		s.t.Errorf("%s gives %d and %v", body, status, err)
	}
	return err != nil || lines == 0
}

func (s *served) metric(name string) int {
	s.t.Helper()
	_, text := s.fetch("/metrics", "")
	found := regexp.MustCompile(`\ngoclust_` + regexp.QuoteMeta(name) + ` (\d+)\n`).FindStringSubmatch(text)
	if found == nil {
		s.t.Fatalf("no %s in %s", name, text)
	}
	n, _ := strconv.Atoi(found[1])
	return n
}

// TestServeSoak lasts ten minutes at the default of 1,000 runs.
func TestServeSoak(t *testing.T) {
	runs, _ := soakSettings(t)
	length := time.Duration(runs) * 600 * time.Millisecond
	s := serveOn(t, 2, "-m", tinyModel(t, "-context", "1024"), "--chat-template", writeFile(t, []byte("{{ messages[0].content }}")), "--parallel", "8", "--queue", "32")
	goroutines := s.metric("goroutines")
	var visits, left atomic.Int64
	var clients sync.WaitGroup
	start := time.Now()
	for client := range 32 {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(client)))
			for time.Since(start) < length && !t.Failed() {
				visits.Add(1)
				if s.visit(t.Context(), random) {
					left.Add(1)
				}
				// The clients come in waves, so that the queue fills though the ranks mostly rest.
				const wave = 2 * time.Second
				time.Sleep(wave - time.Since(start)%wave + time.Duration(random.IntN(20))*time.Millisecond)
			}
		})
	}
	const samples = 40
	var resident [2][samples]int64
	for i := range samples {
		time.Sleep(length / samples)
		for rank, r := range s.view().Ranks {
			resident[rank][i] = r.Resident
		}
	}
	clients.Wait()
	http.DefaultClient.CloseIdleConnections()
	waitUntil(t, "every place to be free", func() bool {
		v := s.view()
		return v.Running+v.Waiting+v.Cache.Open+s.metric("sequences") == 0 && s.metric("goroutines") <= goroutines+2
	})
	t.Logf("%d requests in %v, of which %d were left early; %d tokens", visits.Load(), length, left.Load(), s.metric("generated_tokens_total"))
	for rank, bytes := range resident {
		second, last := slices.Max(bytes[samples/4:samples/2]), slices.Max(bytes[samples*3/4:])
		t.Logf("rank %d peaks at %.1f MiB in the second quarter, and %.1f MiB in the last", rank, float64(second)/(1<<20), float64(last)/(1<<20))
		// A short run ends while the heap and the cache are still filling.
		if second == 0 || last > second*11/10 && length >= 2*time.Minute || last > 2*second {
			t.Errorf("its memory went %v", bytes)
		}
	}
	s.stop()
}
