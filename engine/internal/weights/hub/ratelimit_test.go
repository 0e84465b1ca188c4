package hub

import (
	"errors"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestASpentQuotaIsWaitedFor(t *testing.T) {
	t.Parallel() // it mostly waits
	m := oneFile(t)
	reset := sync.OnceValue(func() time.Time { return time.Now().Add(time.Second) })
	m.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		spent := strings.Contains(r.URL.Path, "/resolve/") && time.Now().Before(reset())
		if spent {
			status(http.StatusTooManyRequests, "RateLimit", `"resolvers";r=0;t=0`)(w, r)
		}
		return spent
	}
	m.wantWeights(m.mustGet(model))
}

func TestALongWaitIsRefusedAtOnce(t *testing.T) {
	m := oneFile(t)
	m.answer("", always, status(http.StatusTooManyRequests, "RateLimit", `"api";r=0;t=3599`))
	if _, err := m.get(model); err == nil || !strings.Contains(err.Error(), "try again in 1h0m0s, or set HF_TOKEN") {
		t.Errorf("got %v", err)
	}
	m.wantRequests(1)
}

// errorOf returns what a client makes of a status.
func errorOf(handler http.HandlerFunc) error {
	recorder, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "http://localhost/", nil)
	handler(recorder, request)
	return new(client).statusError(&http.Response{StatusCode: recorder.Code, Header: recorder.Header(), Request: request})
}

func TestRetriesWaitAsLongAsAsked(t *testing.T) {
	var logged strings.Builder
	log.SetOutput(&logged)
	defer log.SetOutput(os.Stderr)
	synctest.Test(t, func(t *testing.T) {
		const limited, byDefault = http.StatusTooManyRequests, time.Millisecond
		for i, c := range []struct {
			answer http.HandlerFunc
			want   time.Duration
		}{
			{status(limited, "Retry-After", time.Now().Add(time.Minute).UTC().Format(http.TimeFormat)), 61 * time.Second},
			{status(limited, "RateLimit", `"api";r=0;t=300`), 301 * time.Second},
			{status(limited, "RateLimit", `"pages"; r=7; t=200, "api" ; t = 55 ; r = 0`), 56 * time.Second},
			{status(limited, "RateLimit", `"api";r=3;t=200`, "Retry-After", "90"), 90 * time.Second},
			{status(limited, "RateLimit", `"api";r=3;t=200`), byDefault},
			{status(limited, "RateLimit", `;;=,r=0`, "Retry-After", "-4"), byDefault},
			{status(http.StatusBadGateway, "RateLimit", `"api";r=0;t=200`), byDefault},
		} {
			start, failure := time.Now(), errorOf(c.answer)
			err := settings{firstPause: byDefault}.retry(t.Context(), func() (err error) {
				err, failure = failure, nil
				return err
			}, nil)
			if waited := time.Since(start); err != nil || waited != c.want {
				t.Errorf("case %d waited %v, want %v: %v", i, waited, c.want, err)
			}
		}
	})
	if !strings.Contains(logged.String(), "5m1s") {
		t.Errorf("the user is told only %q", logged.String())
	}
}

func FuzzRateLimit(f *testing.F) {
	f.Add(`"api";r=0;t=55`, "5")
	f.Add(`"a";r=0;t=99999999999999999999`, "Fri, 31 Dec 9999 23:59:59 GMT")
	f.Fuzz(func(t *testing.T, limit, after string) {
		err := errorOf(status(http.StatusTooManyRequests, "RateLimit", limit, "Retry-After", after))
		if failure, ok := errors.AsType[*transient](err); err == nil || ok && (failure.retryAfter < 0 || failure.retryAfter > maxWait) {
			t.Errorf("got %v", err)
		}
	})
}
