package anthropic

import (
	"crypto/rand"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

// signature stands where Anthropic's would. Clients send back only reasoning that has one.
const signature = "Z29jbHVzdA=="

// An answer is one message, whose content has a block for each part.
type answer struct {
	*dialect.Exchange
	parts   dialect.Parts
	id      string
	blocks  []object
	started bool
}

func newJob(x *dialect.Exchange, hidesReasoning bool) *dialect.Job {
	a := &answer{Exchange: x, id: "msg_" + rand.Text(), blocks: []object{}}
	a.parts = dialect.Parts{Begin: a.beginBlock, Grow: a.growBlock, End: a.endBlock}
	return &dialect.Job{
		Token: func(_ int, t engine.Token) {
			if hidesReasoning { // which some models do whatever they are told
				t.Reasoning = ""
			}
			a.start()
			a.parts.Add(t)
		},
		Wait: func() {
			a.start()
			a.Out.Send(object{"type": "ping"})
		},
		End: a.end,
	}
}

func (a *answer) start() {
	if !a.started {
		a.started = true
		a.Out.Send(object{"type": "message_start", "message": a.message()})
	}
}

func (a *answer) beginBlock(p *dialect.Part) {
	block := object{"type": "text", "text": ""}
	switch p.Kind {
	case dialect.Reasoning:
		block = object{"type": "thinking", "thinking": "", "signature": ""}
	case dialect.Call:
		block = object{"type": "tool_use", "id": "toolu_" + rand.Text(), "name": p.Name, "input": object{}}
	}
	a.blocks = append(a.blocks, block)
	a.Out.Send(object{"type": "content_block_start", "index": p.Index, "content_block": block})
}

func (a *answer) growBlock(p *dialect.Part, more string) {
	switch p.Kind {
	case dialect.Reasoning:
		a.sendDelta(p, "thinking_delta", "thinking", more)
	case dialect.Text:
		a.sendDelta(p, "text_delta", "text", more)
	case dialect.Call:
		a.sendDelta(p, "input_json_delta", "partial_json", more)
	}
}

func (a *answer) sendDelta(p *dialect.Part, kind, name, value string) {
	a.Out.Send(object{"type": "content_block_delta", "index": p.Index, "delta": object{"type": kind, name: value}})
}

func (a *answer) endBlock(p *dialect.Part) {
	switch block := a.blocks[p.Index]; p.Kind {
	case dialect.Reasoning:
		block["thinking"], block["signature"] = p.Content(), signature
		a.sendDelta(p, "signature_delta", "signature", signature)
	case dialect.Text:
		block["text"] = p.Content()
	case dialect.Call:
		if arguments, whole := p.Arguments(); whole {
			block["input"] = arguments
		}
	}
	a.Out.Send(object{"type": "content_block_stop", "index": p.Index})
}

func (a *answer) end() object {
	m := a.message()
	a.Out.Send(object{"type": "message_delta", "delta": object{"stop_reason": m["stop_reason"], "stop_sequence": m["stop_sequence"]}, "usage": m["usage"]})
	a.Out.Send(object{"type": "message_stop"})
	return m
}

var stopReasons = map[engine.Finish]string{
	engine.FinishStop: "end_turn", engine.FinishCalls: "tool_use", engine.FinishLength: "max_tokens", engine.FinishContext: "model_context_window_exceeded",
}

func (a *answer) message() object {
	last, used := a.parts.Last, a.Used
	reason := stopReasons[last.Finish]
	if last.Stop != "" {
		reason = "stop_sequence"
	}
	return object{
		"type": "message", "id": a.id, "role": "assistant", "model": a.Model.Name, "content": a.blocks,
		"stop_reason": dialect.OrNull(reason), "stop_sequence": dialect.OrNull(last.Stop),
		"usage": object{
			"input_tokens": used.Prompt - used.Reused, "cache_read_input_tokens": used.Reused, "cache_creation_input_tokens": 0,
			"output_tokens": used.Generated,
		},
	}
}
