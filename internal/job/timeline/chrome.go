package timeline

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/goclust/goclust/internal/messaging/trace"
)

// chromeWriter writes Chrome's JSON trace format. It spells out the events itself, since
// package json would take longer over them than many jobs run.
type chromeWriter struct {
	out    *bufio.Writer
	count  int
	quoted map[string]string
}

func (pic *picture) writeJSON(out io.Writer) error {
	w := &chromeWriter{out: bufio.NewWriterSize(out, 256<<10), quoted: make(map[string]string)}
	w.write([]byte(`{"traceEvents":[`))
	// Perfetto takes a track whose tid is a pid for that process's main thread.
	lastID := 0
	for _, l := range pic.lives {
		lastID = max(lastID, l.Rank)
	}
	for rest := pic.lives; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Rank == rest[0].Rank {
			n++
		}
		w.process(rest[:n])
		for _, l := range rest[:n] {
			w.life(pic, l, &tracks{usual: make(map[uint64]*track), lastID: &lastID})
		}
		rest = rest[n:]
	}
	w.write([]byte("\n],\n\"otherData\":"))
	if err := json.NewEncoder(w.out).Encode(pic.summary()); err != nil {
		return err
	}
	w.write([]byte("}\n"))
	return w.out.Flush()
}

// write leaves it to Flush to tell of a failure.
func (w *chromeWriter) write(b []byte) { _, _ = w.out.Write(b) }

func (w *chromeWriter) quote(text string) string {
	if w.quoted[text] == "" {
		quoted, _ := json.Marshal(text) // no string fails
		w.quoted[text] = string(quoted)
	}
	return w.quoted[text]
}

// next returns a buffer for an event, which the caller writes.
func (w *chromeWriter) next() []byte {
	b := w.out.AvailableBuffer()
	if w.count > 0 {
		b = append(b, ',')
	}
	w.count++
	return append(b, '\n')
}

func (w *chromeWriter) metadata(name string, pid, tid int, key string, value any) {
	w.write(fmt.Appendf(w.next(), `{"ph":"M","name":"%s","pid":%d,"tid":%d,"args":{"%s":%v}}`, name, pid, tid, key, value))
}

// process names a rank after the hosts of its lives.
func (w *chromeWriter) process(lives []*life) {
	var hosts []string
	for _, l := range lives {
		if !slices.Contains(hosts, l.Host) {
			hosts = append(hosts, l.Host)
		}
	}
	rank := lives[0].Rank
	w.metadata("process_name", rank, rank, "name", w.quote(fmt.Sprintf("rank %d (%s)", rank, strings.Join(hosts, ", "))))
	w.metadata("process_sort_index", rank, rank, "sort_index", rank)
}

func (w *chromeWriter) life(pic *picture, l *life, tracks *tracks) {
	for _, e := range l.events {
		e.end = max(e.end, e.start+1) // or Perfetto would show an instant
		t, isNew := tracks.place(e)
		if isNew {
			w.metadata("thread_name", l.Rank, t.id, "name", w.quote(t.name))
		}
		w.event(l, e, t.id)
	}
	for _, mark := range l.marks {
		w.mark(l, pic.time(l, mark.At), mark.Text)
	}
	if l.parted && !l.whole {
		w.mark(l, pic.time(l, l.until), "its trace breaks off")
	}
}

func (w *chromeWriter) mark(l *life, at int64, text string) {
	b := fmt.Appendf(w.next(), `{"ph":"i","s":"p","cat":"fault","name":%s,"pid":%d,"tid":%[2]d,"ts":`, w.quote(text), l.Rank)
	w.write(append(appendMicros(b, at), '}'))
}

var categories = [...]string{trace.Blocking: "call", trace.Background: "background", trace.Waiting: "call", trace.Named: "span"}

func (w *chromeWriter) event(l *life, e event, tid int) {
	site := l.sites[e.Site]
	b := append(w.next(), `{"ph":"X","name":`...)
	b = append(b, w.quote(site.Name)...)
	b = append(b, `,"cat":"`...)
	b = append(b, categories[e.Role]...)
	b = appendField(append(b, '"'), `"pid"`, int64(l.Rank))
	b = appendField(b, `"tid"`, int64(tid))
	b = appendMicros(append(b, `,"ts":`...), e.start)
	b = appendMicros(append(b, `,"dur":`...), e.end-e.start)
	b = append(b, `,"args":{"line":`...)
	b = append(b, w.quote(site.Line)...)
	if e.Bytes > 0 {
		b = appendField(b, `"bytes"`, e.Bytes)
	}
	b = appendParties(b, e.Event)
	for i, key := range e.Args.Keys {
		if key != 0 {
			b = appendField(b, w.quote(spanKey(l.sites[key-1].Name)), e.Args.Values[i])
		}
	}
	if e.Nested {
		b = append(b, `,"nested":true`...)
	}
	if e.unfinished {
		b = append(b, `,"unfinished":true`...)
	}
	w.write(append(b, "}}"...))
}

// spanKey keeps the program's keys apart from those that a span gets anyway.
func spanKey(name string) string {
	if name == "line" || name == "unfinished" {
		return name + "_"
	}
	return name
}

func appendParties(b []byte, e *trace.Event) []byte {
	if e.Kinds&trace.Meets != 0 {
		b = appendField(b, `"collective"`, int64(e.To.Seq))
	}
	if e.Kinds&trace.Accesses != 0 {
		b = appendField(b, `"target"`, int64(e.To.Peer))
	}
	tag := `"tag"`
	if e.Kinds&trace.Sends != 0 {
		b = appendField(b, `"to"`, int64(e.To.Peer))
		b = appendField(b, tag, int64(e.To.Tag))
		tag = `"received_tag"`
	}
	if e.Kinds&(trace.Receives|trace.Expects) != 0 {
		b = appendField(b, `"from"`, int64(e.From.Peer))
		b = appendField(b, tag, int64(e.From.Tag))
	}
	return b
}

func appendField(b []byte, quotedKey string, value int64) []byte {
	b = append(append(b, ','), quotedKey...)
	return strconv.AppendInt(append(b, ':'), value, 10)
}

func appendMicros(b []byte, nanos int64) []byte {
	b = strconv.AppendInt(b, nanos/1000, 10)
	return append(b, '.', byte('0'+nanos/100%10), byte('0'+nanos/10%10), byte('0'+nanos%10))
}
