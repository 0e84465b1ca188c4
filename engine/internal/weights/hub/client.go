package hub

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const gatedAdvice = "the repository is gated; accept its terms on its web page, and set HF_TOKEN to a token of that account"

// client makes requests that cannot stall for ever.
type client struct {
	settings
	transport *http.Transport
}

func newClient(s settings) *client {
	// Under HTTP/1, giving up on a request closes its connection, so that a retry
	// never lands on the one that stalled.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &client{s, &http.Transport{Proxy: http.ProxyFromEnvironment, Protocols: &protocols, DisableCompression: true}}
}

func (c *client) close() { c.transport.CloseIdleConnections() }

// url joins unescaped elements to the endpoint.
func (c *client) url(elements ...string) *url.URL {
	address := *c.endpoint
	address.Path, address.RawPath = address.Path+"/"+strings.Join(elements, "/"), ""
	return &address
}

// RoundTrip adds the token to each request for the hub itself. Left to
// net/http, a redirect would carry it to other ports and to subdomains.
func (c *client) RoundTrip(request *http.Request) (*http.Response, error) {
	if c.token != "" && request.URL.Scheme == c.endpoint.Scheme && strings.EqualFold(request.URL.Host, c.endpoint.Host) {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return c.transport.RoundTrip(request)
}

// reply is a successful response. A Read fails when the server is silent for
// the timeout; time spent between reads does not count.
type reply struct {
	header http.Header
	start  int64 // where in the file the body starts

	body     io.ReadCloser
	ctx      context.Context
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
	timeout  time.Duration
	host     string
}

// A span is bytes of a resource. With an end of 0 it goes on to the last.
type span struct{ start, end int64 }

// get asks for a span. The reply may start earlier, and end later.
func (c *client) get(ctx context.Context, address *url.URL, wanted span, timeout time.Duration) (*reply, error) {
	r := &reply{body: http.NoBody, timeout: timeout, host: address.Host}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.watchdog = time.AfterFunc(timeout, func() { r.cancel(errSilent) })
	if err := r.send(c, address, wanted); err != nil {
		r.close()
		return nil, err
	}
	r.watchdog.Stop()
	return r, nil
}

var errSilent = errors.New("the server is silent")

func (r *reply) send(c *client, address *url.URL, wanted span) error {
	request, err := http.NewRequestWithContext(r.ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return r.networkError(err)
	}
	request.Header.Set("User-Agent", "goclust")
	offset := wanted.start
	if wanted.end > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, wanted.end-1))
	} else if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := (&http.Client{Transport: c}).Do(request) //nolint:bodyclose // reply.close does
	if err != nil {
		return r.networkError(err)
	}
	r.header, r.body, r.host = response.Header, response.Body, response.Request.URL.Host
	switch response.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusPartialContent:
		sent := r.header.Get("Content-Range")
		if _, err := fmt.Sscanf(sent, "bytes %d-", &r.start); err != nil || r.start < 0 || r.start > offset {
			return fmt.Errorf("%s sent the range %.60q when asked for bytes from %d; check HF_ENDPOINT and your proxy", r.host, sent, offset)
		}
		return nil
	default:
		return c.statusError(response)
	}
}

func (r *reply) Read(p []byte) (int, error) {
	r.watchdog.Reset(r.timeout)
	n, err := r.body.Read(p)
	r.watchdog.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.networkError(err)
	}
	return n, err
}

func (r *reply) close() {
	r.watchdog.Stop()
	r.body.Close()
	r.cancel(nil)
}

func (r *reply) networkError(err error) error {
	// The wrapper would print the whole address, whose query may be a signature.
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		if address, err := url.Parse(wrapper.URL); err == nil && address.Host != "" {
			r.host = address.Host
		}
		err = wrapper.Err
	}
	switch cause := context.Cause(r.ctx); {
	case errors.Is(cause, errSilent):
		return &transient{error: fmt.Errorf("%s sent nothing for %v; check the network, or raise HF_HUB_DOWNLOAD_TIMEOUT and HF_HUB_ETAG_TIMEOUT", r.host, r.timeout)}
	case cause != nil:
		return cause
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%s: %w; check this machine's clock, or set SSL_CERT_FILE to your proxy's certificate", r.host, err)
	}
	return &transient{error: fmt.Errorf("the connection to %s failed: %w; check the network, HTTPS_PROXY and HF_ENDPOINT", r.host, err)}
}

func (c *client) statusError(response *http.Response) error {
	status := response.StatusCode
	answered := fmt.Sprintf("%s answered %d %s", response.Request.URL.Host, status, http.StatusText(status))
	switch {
	case response.Header.Get("X-Error-Code") == "GatedRepo":
		return errors.New(gatedAdvice)
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= 500:
		return c.busyError(answered, response)
	// The hub answers alike for a repository that is private and one that is not there.
	case status != http.StatusUnauthorized && status != http.StatusForbidden && status != http.StatusNotFound:
		return fmt.Errorf("%s; check HF_ENDPOINT and your proxy", answered)
	case c.token == "":
		return fmt.Errorf("%s; check the name, and set HF_TOKEN if the repository is private", answered)
	default:
		return fmt.Errorf("%s; check the name, and that your token is valid and may read the repository", answered)
	}
}
