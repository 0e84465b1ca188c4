package hub

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// maxWait is the longest that a server may ask for. The hub counts requests in
// windows of five minutes.
const maxWait = 6 * time.Minute

// busyError is for a status that may pass, such as 429.
func (c *client) busyError(answered string, response *http.Response) error {
	wait, cure := retryAfter(response.Header), "try again later"
	if response.StatusCode == http.StatusTooManyRequests {
		wait = max(wait, untilReset(response.Header))
	}
	if wait > 0 {
		cure = fmt.Sprint("try again in ", wait)
	}
	if response.StatusCode == http.StatusTooManyRequests && c.token == "" {
		cure += ", or set HF_TOKEN to be allowed more requests"
	}
	err := fmt.Errorf("%s; %s", answered, cure)
	if wait > maxWait {
		return err
	}
	return &transient{err, wait}
}

// retryAfter reads seconds or a date. It is 0 for anything else.
func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if date, err := http.ParseTime(text); err == nil {
		return max(0, time.Until(date.Add(time.Second)).Round(time.Second))
	}
	return seconds(text)
}

// untilReset reads a list such as `"api";r=0;t=55`, in which a quota has r requests
// left for t more seconds. Every answer has one, so only a spent quota counts.
func untilReset(header http.Header) (wait time.Duration) {
	list := strings.ReplaceAll(strings.Join(header.Values("RateLimit"), ","), " ", "")
	for quota := range strings.SplitSeq(list, ",") {
		parameters := map[string]string{}
		for parameter := range strings.SplitSeq(quota, ";") {
			name, value, _ := strings.Cut(parameter, "=")
			parameters[name] = value
		}
		if parameters["r"] == "0" && parameters["t"] != "" {
			wait = max(wait, seconds(parameters["t"])+time.Second) // t may be rounded down
		}
	}
	return wait
}

func seconds(text string) time.Duration {
	n, _ := strconv.ParseUint(text, 10, 31) // 0 if malformed, and the most if too large
	return time.Duration(n) * time.Second
}
