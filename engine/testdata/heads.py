"""What draft heads guess: Qwen3.5's in llama.cpp, and Gemma 4's drafter in transformers.

usage: heads.py FOLDER CONFIGS IDS STOPS STARTS DEPTH

For each config it writes a random model with a head, in a folder NAME, as
NAME-published and NAME.gguf. A config's "drafter" has the settings in which that differs.
NAME.guesses has what the head says after each of DEPTH tokens from each stop on: the
likeliest token, and its probability among the best eight. Qwen3.5's sees nothing before
the stop's start.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
import torch
from families.gemma4 import Gemma4
from family import random_model
from llama_head import LlamaHead
from published import extra_tensors, text_tensors, write_nested
from to_gguf import add_rope, add_sizes, add_vocabulary, convert_gemma4, rename, save, write_gguf
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedModel

CANDIDATES = 8


def qwen_logits(
    model: PreTrainedModel, path: Path, ids: list[int], spans: list[tuple[int, int]], depth: int
) -> Iterator[np.ndarray]:
    c, norm = model.config, 1 + extra_tensors(model)["mtp.norm.weight"].numpy()
    head = LlamaHead(path, c.hidden_size, c.vocab_size)
    hidden = model.model(torch.tensor([ids])).last_hidden_state[0].numpy()
    before = np.concatenate([np.zeros_like(hidden[:1]), hidden])
    for start, stop in spans:
        head.forget()
        logits, state = head.feed(start, ids[start : stop + 1], before[start : stop + 1])
        for position in range(stop + 1, stop + 1 + depth):
            yield logits
            # b9222 goes on from before the norm. Later builds have corrected that.
            normed = norm * state / np.sqrt(np.mean(state**2) + c.rms_norm_eps)
            logits, state = head.feed(position, [ids[position]], normed)


def gemma_logits(
    model: PreTrainedModel, drafter: PreTrainedModel, ids: list[int], stops: list[int], depth: int
) -> Iterator[np.ndarray]:
    for stop in stops:
        out = model(
            torch.tensor([ids[:stop]]), output_hidden_states=True, return_shared_kv_states=True
        )
        hidden, caches = out.hidden_states[-1][:, -1:], dict(out.shared_kv_states)
        # As in llama.cpp, the newest token counts towards the window.
        seen = model.config.sliding_window - 1
        caches["sliding_attention"] = [x[:, :, -seen:] for x in caches["sliding_attention"]]
        for token in ids[stop : stop + depth]:
            joined = torch.cat([model.get_input_embeddings()(torch.tensor([[token]])), hidden], -1)
            guess = drafter(
                inputs_embeds=joined, position_ids=torch.tensor([[stop]]), shared_kv_states=caches
            )
            hidden = guess.last_hidden_state
            yield guess.logits[0, 0].numpy()


def random_drafter(target: dict[str, object], own: dict[str, object]) -> PreTrainedModel:
    kinds = ["sliding_attention"] * 3 + ["full_attention"]
    text = target | own | {"num_hidden_layers": 4, "num_kv_shared_layers": 4, "layer_types": kinds}
    text |= {"hidden_size_per_layer_input": 0, "vocab_size_per_layer_input": 0}
    text |= {"enable_moe_block": False, "final_logit_softcapping": None}
    kind = str(target["model_type"]).replace("_text", "_assistant")
    config = AutoConfig.for_model(
        kind, text_config=text, backbone_hidden_size=target["hidden_size"]
    )
    drafter = AutoModelForCausalLM.from_config(config, attn_implementation="eager")
    for weights in drafter.parameters():
        if weights.ndim == 2:
            weights.normal_(std=0.1)
    Gemma4().perturb(drafter)
    return drafter.eval()


def write_drafter_gguf(drafter: PreTrainedModel, path: Path) -> None:
    c, out = drafter.config.text_config, gguf.GGUFWriter(path, "gemma4-assistant")
    sizes = c.per_layer_config["full_attention"]
    add_sizes(out, sizes, sizes.head_dim)
    add_rope(out, c, sizes.head_dim)
    add_vocabulary(out, c.vocab_size)
    out.add_embedding_length_out(drafter.config.backbone_hidden_size)
    out.add_nextn_predict_layers(c.num_hidden_layers)
    source = {name: w.numpy() for name, w in text_tensors(drafter).items()}
    ends = {f"nextn.{name}": source.pop(name) for name in list(source) if "_projection" in name}
    tensors = rename(source, "gemma4", c.num_hidden_layers) | ends
    convert_gemma4(out, c, tensors)
    save(out, tensors)


def summary(logits: np.ndarray) -> dict[str, float]:
    best = np.sort(logits)[-CANDIDATES:].astype(np.float64)
    return {"Token": int(logits.argmax()), "Confidence": 1 / np.exp(best - best[-1]).sum()}


@torch.no_grad()
def main(folder: str, *arguments: str) -> None:
    configs, ids, stops, starts, depth = map(json.loads, arguments)
    for name, settings in configs.items():
        own = settings.pop("drafter", None)
        model, base = random_model(settings).eval(), Path(folder, name, name)
        base.parent.mkdir()
        write_nested(model, Path(f"{base}-published"))
        write_gguf(model, base.with_suffix(".gguf"))
        if own is None:
            spans = list(zip(starts, stops, strict=True))
            rows = qwen_logits(model, base.with_suffix(".gguf"), ids, spans, depth)
        else:
            drafter = random_drafter(settings, own)
            drafter.save_pretrained(f"{base}-published-assistant")
            write_drafter_gguf(drafter, base.with_name(f"mtp-{name}.gguf"))
            rows = gemma_logits(model, drafter, ids, stops, depth)
        base.with_suffix(".guesses").write_text(json.dumps([summary(row) for row in rows]))


if __name__ == "__main__":
    main(*sys.argv[1:])
