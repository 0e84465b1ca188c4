package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// A downloadDisplay shows a bar for each file that is downloaded and each host
// that is sent weights. Off a terminal, and after finish, it prints lines.
type downloadDisplay struct {
	out      io.Writer
	mu       sync.Mutex
	draws    bool
	progress *mpb.Progress
	files    map[string]*meter
	hosts    map[string]*meter
}

type meter struct {
	bar   *mpb.Bar // nil if it is not drawn
	start time.Time
	total int64
}

func newDownloadDisplay(out io.Writer) *downloadDisplay {
	return &downloadDisplay{out: out, draws: isTerminal(out), files: map[string]*meter{}, hosts: map[string]*meter{}}
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func (d *downloadDisplay) update(file string, done, total int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.files[file] == nil {
		d.files[file] = d.start(file, total, fmt.Sprintf("downloading %s (%.1f)", file, decor.SizeB1024(total)))
	}
	if bar := d.files[file].bar; bar != nil {
		bar.SetCurrent(done)
	}
}

func (d *downloadDisplay) transfer(host string, done, total int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	m := d.hosts[host]
	if m == nil || m.total != total { // a lost rank may have cut the last one short
		m.abort()
		m = d.start("weights to "+host, total, fmt.Sprintf("sending % .1f of weights to %s", decor.SizeB1024(total), host))
		d.hosts[host] = m
	}
	if m.bar != nil {
		m.bar.SetCurrent(done)
	}
	if done < total {
		return
	}
	delete(d.hosts, host)
	if m.bar == nil {
		fmt.Fprintf(d.out, "sent %s its weights in %.1f s\n", host, time.Since(m.start).Seconds())
	}
}

func (d *downloadDisplay) start(label string, total int64, line string) *meter {
	m := &meter{start: time.Now(), total: total}
	if !d.draws {
		fmt.Fprintln(d.out, line)
		return m
	}
	if d.progress == nil {
		d.progress = mpb.New(mpb.WithOutput(d.out), mpb.WithWidth(40))
		log.SetOutput(d.progress) // or the bars would be drawn over warnings
	}
	m.bar = d.progress.AddBar(total,
		mpb.PrependDecorators(decor.Name(label, decor.WCSyncSpaceR)),
		mpb.AppendDecorators(decor.CountersKibiByte("% .1f of % .1f")))
	return m
}

func (m *meter) abort() {
	if m != nil && m.bar != nil {
		m.bar.Abort(false)
		m.bar = nil
	}
}

// finish stops drawing, whether or not the bars are complete.
func (d *downloadDisplay) finish() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.draws, d.out = false, logOutput{}
	if d.progress == nil {
		return
	}
	for _, meters := range []map[string]*meter{d.files, d.hosts} {
		for _, m := range meters {
			m.abort()
		}
	}
	log.SetOutput(os.Stderr)
	d.progress.Wait()
	d.progress = nil
}

// logOutput writes where warnings go, which in a chat is above the line being typed.
type logOutput struct{}

func (logOutput) Write(p []byte) (int, error) { return log.Writer().Write(p) }
