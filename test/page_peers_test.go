//go:build peers

package test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/testkit/need"
)

// A browser is a tab of headless Chromium, driven by the DevTools protocol.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	session  string
	sent     int
}

type members = map[string]any

func openBrowser(t *testing.T) *browser {
	t.Helper()
	pipe := func() (r, w *os.File) {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { r.Close(); w.Close() })
		return r, w
	}
	cmd := exec.Command(need.Program(t, "chromium"), "--headless", "--remote-debugging-pipe", "--user-data-dir="+t.TempDir(),
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it will not start as root with one
	}
	theirCommands, commands := pipe()
	replies, theirReplies := pipe()
	cmd.ExtraFiles = []*os.File{theirCommands, theirReplies}
	chromium := begin(t, cmd)
	t.Cleanup(func() {
		commands.Close() // which ends it
		defer time.AfterFunc(hangLimit/2, func() { _ = cmd.Process.Kill() }).Stop()
		chromium.wait()
	})
	_ = replies.SetDeadline(time.Now().Add(2 * hangLimit))
	b := &browser{t: t, commands: commands, replies: bufio.NewReader(replies)}
	tab := b.call("Target.createTarget", members{"url": "about:blank"})
	b.session = b.call("Target.attachToTarget", members{"targetId": tab.TargetID, "flatten": true}).SessionID
	return b
}

type devToolsResult struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct{ Value any }
}

func (b *browser) call(method string, params members) devToolsResult {
	b.t.Helper()
	b.sent++
	command := members{"id": b.sent, "method": method, "params": params}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	data, err := json.Marshal(command)
	if err == nil {
		_, err = b.commands.Write(append(data, 0))
	}
	for err == nil {
		var reply struct {
			ID     int
			Error  any
			Result devToolsResult
		}
		if data, err = b.replies.ReadBytes(0); err == nil {
			err = json.Unmarshal(data[:len(data)-1], &reply)
		}
		if err == nil && reply.ID == b.sent && reply.Error == nil {
			return reply.Result
		} else if reply.ID == b.sent {
			err = fmt.Errorf("%s", data)
		}
	}
	b.t.Fatalf("%s: %v", method, err)
	return devToolsResult{}
}

func (b *browser) eval(script string) any {
	b.t.Helper()
	return b.call("Runtime.evaluate", members{"expression": "{ const $ = (s) => document.querySelector(s); " + script + "}"}).Result.Value
}

func (b *browser) await(condition string) {
	b.t.Helper()
	waitUntil(b.t, condition, func() bool { return b.eval("!!("+condition+")") == true })
}

func (b *browser) enter(field, text string) {
	b.t.Helper()
	b.eval(fmt.Sprintf("$(%q).focus()", field))
	b.call("Input.insertText", members{"text": text})
	b.call("Input.dispatchKeyEvent", members{"type": "keyDown", "key": "Enter"})
}

// TestPageInChromium saves a picture to the path in $SCREENSHOT, if that is set.
func TestPageInChromium(t *testing.T) {
	b, s := openBrowser(t), serveSmolLM2(t)
	// change adds members to the page's requests.
	change := func(more string) {
		b.eval(`window.plainFetch ??= fetch; window.fetch = (path, o) => plainFetch(path, o.body ? {...o, body: JSON.stringify({...JSON.parse(o.body), ` + more + `})} : o)`)
	}
	const idle = `$("#send").textContent == "Send"`
	b.call("Emulation.setDeviceMetricsOverride", members{"width": 1280, "height": 460, "deviceScaleFactor": 1, "mobile": false})
	b.call("Page.navigate", members{"url": s.url})
	b.await(`$("#key").checkVisibility()`)
	b.enter("#key", apiKey)
	b.await(`$("#ranks").rows.length == 2 && $("#ranks").textContent.includes("shm") && $("#model").textContent.includes("SmolLM2")`)

	change(`temperature: 0, stop: " Paris is"`)
	b.enter("#input", "What is the capital of France?")
	b.await(idle + ` && $(".assistant").textContent.includes("Paris")`)
	change("temperature: 0, repeat_penalty: 1.1, ignore_eos: true")
	b.enter("#input", "What should I see there?")
	b.await(`$("#log").textContent.length > 300 && $("#running").textContent == 1 && $("#rate").textContent > 0 && $("progress").value > 0 && /(rank \d|the others), \d+%/.test($("#ranks").textContent)`)
	if path := os.Getenv("SCREENSHOT"); path != "" {
		if err := os.WriteFile(path, b.call("Page.captureScreenshot", members{}).Data, 0o644); err != nil {
			t.Error(err)
		}
	}
	b.eval(`$("#send").click()`)
	b.await(idle + ` && $("#running").textContent == 0 && !$(".error")`)
	b.eval(`$("#clear").click()`)

	const markup = `<img src=x onerror=document.title=1><b>x</b>`
	change(fmt.Sprintf(`response_format: {type: "json_schema", json_schema: {schema: {const: %q}}}`, markup))
	b.enter("#input", markup)
	b.await(fmt.Sprintf(`%s && $(".user").textContent == %q && $(".assistant").textContent.includes(%[2]q)`, idle, markup))
	b.await(`!$("#log p *") && document.title == "goclust" && performance.getEntriesByType("resource").every((r) => r.name.startsWith(origin))`)
	s.stop()
	b.await(`$("#state.bad")`)
}

func TestPageKeepsALostHostsRow(t *testing.T) {
	b := openBrowser(t)
	s := &served{launched: beginLogged(t, withSecret(t, "head", append([]string{"serve", "--listen", "0"}, tooLong(t)...)...))}
	s.url = s.awaitLog(`(http\S+) answers 503`)
	b.call("Page.navigate", members{"url": s.url})
	b.await(`$("#state.bad")?.textContent.includes("does not fit") && $("#ranks").checkVisibility() && $("#ranks").textContent.includes("head")`)
	guest := joinAs(t, "<b>guest", s.awaitLog(joinPattern), "--memory", "50MiB")
	b.await(`$("#ranks").rows.length == 2 && /<b>guestworkinglayers/.test($("#ranks").textContent)`)
	guest.signal(syscall.SIGKILL)
	guest.wait()
	b.await(`$("#ranks").rows.length == 2 && /<b>guestlost.*ended without closing/.test($("#ranks").rows[1].textContent) && !$("#ranks b")`)
	s.stop()
}
