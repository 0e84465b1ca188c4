package responses

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"time"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

// An answer is one response, whose output has an item for each part.
type answer struct {
	*dialect.Exchange
	settings          object
	tools             toolKinds
	summarises, seals bool
	keep              func(id string, response object, output []object) // if it is to be stored

	id       string
	parts    dialect.Parts
	output   []object
	open     *dialect.Part // the last to have begun
	events   int
	logprobs []dialect.Logprob // of the open text, of which so many have been streamed
	streamed int
}

func (a *answer) job() *dialect.Job {
	a.id, a.output, a.logprobs = "resp_"+rand.Text(), []object{}, []dialect.Logprob{}
	a.parts = dialect.Parts{Begin: a.beginItem, Grow: a.growItem, End: a.endItem}
	return &dialect.Job{Token: a.token, Wait: a.wait, End: a.end, Fail: a.fail}
}

func (a *answer) send(kind string, event object) {
	event["type"], event["sequence_number"] = kind, a.events
	a.events++
	a.Out.Send(event)
}

// sendAbout sends an event of a part's item.
func (a *answer) sendAbout(p *dialect.Part, kind string, event object) {
	event["item_id"], event["output_index"] = a.output[p.Index]["id"], p.Index
	a.send("response."+kind, event)
}

// wait sends an event, since Codex counts no comment as a sign of life.
func (a *answer) wait() {
	if a.events == 0 {
		a.send("response.created", object{"response": a.response("in_progress")})
	}
	switch {
	case a.open == nil:
		a.send("response.in_progress", object{"response": a.response("in_progress")})
	case a.tools[a.open.Name].custom:
		a.sendAbout(a.open, "custom_tool_call_input.delta", object{"delta": ""})
	default:
		a.growItem(a.open, "")
	}
}

func (a *answer) token(_ int, t engine.Token) {
	if a.events == 0 {
		a.wait()
	}
	a.logprobs = append(a.logprobs, dialect.Logprobs(t)...)
	a.parts.Add(t)
}

// A textForm is where an item has its text, and the events that tell of it.
type textForm struct{ list, index, part, partEvent, textEvent string }

func (a *answer) form(p *dialect.Part) textForm {
	switch {
	case p.Kind == dialect.Text:
		return textForm{"content", "content_index", "output_text", "content_part", "output_text"}
	case a.summarises:
		return textForm{"summary", "summary_index", "summary_text", "reasoning_summary_part", "reasoning_summary_text"}
	}
	return textForm{"content", "content_index", "reasoning_text", "content_part", "reasoning_text"}
}

func (a *answer) textPart(p *dialect.Part, logprobs []dialect.Logprob) object {
	part := object{"type": a.form(p).part, "text": p.Content()}
	if p.Kind == dialect.Text {
		part["annotations"], part["logprobs"] = []any{}, logprobs
	}
	return part
}

func (a *answer) beginItem(p *dialect.Part) {
	var item object
	switch tool := a.tools[p.Name]; {
	case p.Kind == dialect.Reasoning:
		item = object{"type": "reasoning", "id": "rs_" + rand.Text(), "summary": []any{}, "content": []any{}}
	case p.Kind == dialect.Text:
		item = object{"type": "message", "id": "msg_" + rand.Text(), "role": "assistant", "content": []any{}}
	case tool.custom:
		item = object{"type": "custom_tool_call", "id": "ctc_" + rand.Text(), "call_id": "call_" + rand.Text(), "name": tool.name, "input": ""}
	default:
		item = object{"type": "function_call", "id": "fc_" + rand.Text(), "call_id": "call_" + rand.Text(), "name": tool.name, "arguments": ""}
	}
	if namespace := a.tools[p.Name].namespace; namespace != "" {
		item["namespace"] = namespace
	}
	item["status"] = "in_progress"
	a.output, a.open = append(a.output, item), p
	a.send("response.output_item.added", object{"output_index": p.Index, "item": item})
	if form := a.form(p); p.Kind != dialect.Call {
		a.sendAbout(p, form.partEvent+".added", object{form.index: 0, "part": a.textPart(p, []dialect.Logprob{})})
	}
}

func (a *answer) growItem(p *dialect.Part, more string) {
	switch form := a.form(p); {
	case p.Kind == dialect.Text:
		a.sendAbout(p, "output_text.delta", object{form.index: 0, "delta": more, "logprobs": a.logprobs[a.streamed:]})
		a.streamed = len(a.logprobs)
	case p.Kind == dialect.Reasoning:
		a.sendAbout(p, form.textEvent+".delta", object{form.index: 0, "delta": more})
	case !a.tools[p.Name].custom:
		a.sendAbout(p, "function_call_arguments.delta", object{"delta": more})
	}
}

func (a *answer) endItem(p *dialect.Part) {
	item := a.output[p.Index]
	item["status"] = a.status()
	switch {
	case p.Kind != dialect.Call:
		a.endText(p, item)
	case a.tools[p.Name].custom:
		var arguments customInput
		_ = json.Unmarshal([]byte(p.Content()), &arguments) // they are whole unless the status says otherwise
		item["input"] = arguments.Input
		a.sendAbout(p, "custom_tool_call_input.delta", object{"delta": arguments.Input})
		a.sendAbout(p, "custom_tool_call_input.done", object{"input": arguments.Input})
	default:
		item["arguments"] = p.Content()
		a.sendAbout(p, "function_call_arguments.done", object{"name": item["name"], "arguments": p.Content()})
	}
	a.send("response.output_item.done", object{"output_index": p.Index, "item": item})
}

func (a *answer) endText(p *dialect.Part, item object) {
	form, logprobs := a.form(p), a.logprobs[:a.streamed]
	a.logprobs, a.streamed = a.logprobs[a.streamed:], 0
	part, done := a.textPart(p, logprobs), object{form.index: 0, "text": p.Content()}
	item[form.list] = []object{part}
	if p.Kind == dialect.Text {
		done["logprobs"] = logprobs
	} else if a.seals {
		item["encrypted_content"] = seal(p.Content())
	}
	a.sendAbout(p, form.textEvent+".done", done)
	a.sendAbout(p, form.partEvent+".done", object{form.index: 0, "part": part})
}

func (a *answer) status() string {
	if dialect.CutShort(a.parts.Last.Finish) {
		return "incomplete"
	}
	return "completed"
}

func (a *answer) response(status string) object {
	r := object{
		"id": a.id, "object": "response", "created_at": a.Used.Arrived.Unix(), "status": status, "model": a.Model.Name,
		"output": a.output, "error": nil, "incomplete_details": nil,
	}
	maps.Copy(r, a.settings)
	return r
}

func (a *answer) end() object {
	r, used := a.response(a.status()), a.Used
	r["usage"] = object{
		"input_tokens": used.Prompt, "input_tokens_details": object{"cached_tokens": used.Reused, "cache_write_tokens": 0},
		"output_tokens": used.Generated, "output_tokens_details": object{"reasoning_tokens": used.Reasoning}, "total_tokens": used.Prompt + used.Generated,
	}
	if a.status() == "completed" {
		r["completed_at"] = time.Now().Unix()
	} else {
		r["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	if a.keep != nil {
		a.keep(a.id, r, a.output)
	}
	a.send("response."+a.status(), object{"response": r})
	return r
}

func (a *answer) fail(e *dialect.Error) {
	if a.events == 0 {
		a.wait()
	}
	// Some clients raise only the first of these events, and others only the second.
	event := dialect.UsualRefusal(e)
	event["code"], event["message"], event["param"] = dialect.OrNull(e.Code), e.Message, dialect.OrNull(e.Param)
	a.send("error", event)
	r, code := a.response("failed"), "server_error"
	if e.Status == http.StatusBadRequest {
		code = "invalid_prompt"
	}
	r["error"] = object{"code": code, "message": e.Message}
	a.send("response.failed", object{"response": r})
}
