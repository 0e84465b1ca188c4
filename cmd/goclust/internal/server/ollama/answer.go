package ollama

import (
	"crypto/rand"
	"strings"
	"time"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

// unsent is what an answer has gathered since its last document.
type unsent struct {
	text, reasoning strings.Builder
	calls           []object
	logprobs        []dialect.Logprob
}

func chatMembers(u *unsent) object {
	message := object{"role": "assistant", "content": u.text.String()}
	if u.reasoning.Len() > 0 {
		message["thinking"] = u.reasoning.String()
	}
	if u.calls != nil {
		message["tool_calls"] = u.calls
	}
	return object{"message": message}
}

func generateMembers(u *unsent) object {
	members := object{"response": u.text.String()}
	if u.reasoning.Len() > 0 {
		members["thinking"] = u.reasoning.String()
	}
	return members
}

type answer struct {
	*dialect.Exchange
	members func(*unsent) object
	parts   dialect.Parts
	unsent  unsent
	calls   int
	context []int32 // the prompt and the answer, if the client is to have them
}

func newAnswer(x *dialect.Exchange, members func(*unsent) object) *answer {
	a := &answer{Exchange: x, members: members}
	a.parts = dialect.Parts{Begin: func(*dialect.Part) {}, Grow: a.growPart, End: a.endPart}
	return a
}

func (a *answer) job() *dialect.Job { return &dialect.Job{Token: a.token, End: a.end} }

func (a *answer) token(_ int, t engine.Token) {
	u := &a.unsent
	a.parts.Add(t)
	u.logprobs = append(u.logprobs, dialect.Logprobs(t)...)
	if a.context != nil {
		a.context = append(a.context, t.ID)
	}
	if a.Out.On && u.text.Len()+u.reasoning.Len()+len(u.calls) > 0 {
		a.Out.Send(a.document())
	}
}

func (a *answer) growPart(p *dialect.Part, more string) {
	switch p.Kind {
	case dialect.Reasoning:
		a.unsent.reasoning.WriteString(more)
	case dialect.Text:
		a.unsent.text.WriteString(more)
	}
}

// endPart adds a call once it is whole, since this API has no form for less.
func (a *answer) endPart(p *dialect.Part) {
	if p.Kind != dialect.Call {
		return
	}
	if arguments, whole := p.Arguments(); whole {
		function := object{"index": a.calls, "name": p.Name, "arguments": arguments}
		a.unsent.calls = append(a.unsent.calls, object{"id": "call_" + rand.Text(), "function": function})
		a.calls++
	}
}

// document takes what is unsent.
func (a *answer) document() object {
	d := a.members(&a.unsent)
	d["model"], d["created_at"], d["done"] = a.Model.Name, time.Now().UTC(), false
	if a.unsent.logprobs != nil {
		d["logprobs"] = a.unsent.logprobs
	}
	a.unsent = unsent{}
	return d
}

func (a *answer) end() object {
	d, used := a.document(), a.Used
	d["done"], d["done_reason"] = true, "stop"
	if dialect.CutShort(a.parts.Last.Finish) {
		d["done_reason"] = "length"
	}
	d["total_duration"], d["load_duration"] = time.Since(used.Arrived), used.Loaded.Sub(used.Arrived)
	d["prompt_eval_count"], d["prompt_eval_duration"] = used.Prompt, used.Began.Sub(used.Loaded)
	d["eval_count"], d["eval_duration"] = used.Generated, time.Since(used.Began)
	if a.context != nil {
		d["context"] = a.context
	}
	a.Out.Send(d)
	return d
}

func (a *answer) loaded() object {
	d := a.document()
	d["done"], d["done_reason"] = true, "load"
	a.Out.Send(d)
	return d
}
