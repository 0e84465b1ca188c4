"""Qwen3.8-Flash-Next and its kin, with a draft head."""

import copy
import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import gguf
import numpy as np
import torch
from family import write_logits
from published import Tensors, text_tensors
from safetensors.torch import save_file
from to_gguf import (
    NAMES,
    add_rope,
    add_sizes,
    add_vocabulary,
    convert_qwen35,
    rename,
    save,
    split_experts,
)
from transformers import PreTrainedModel
from transformers.masking_utils import create_compression_mask
from transformers.modeling_layers import MtpLayerHC

from families.qwen35 import Qwen35

MIXER = {"hc_norm": "norm", "input_mix_weight_down": "down", "input_mix_weight_up": "up"}
ENDS = NAMES | {
    f"{old}.weight": f"{new}.weight"
    for old, new in (
        {
            f"{module}_hyper_connection.{old}": f"hc_{name}_{new}"
            for module, name in (("attn", "attn"), ("mlp", "ffn"))
            for old, new in (MIXER | {"block_inject_weight": "inject"}).items()
        }
        | {f"mtp.hyper_connection_mixer.{k}": f"nextn.hc_head_{v}" for k, v in MIXER.items()}
        | {f"ple.{part}_proj": f"ple_{part}" for part in ("key", "value")}
        | {f"ple.{n}": f"ple_{n}" for n in ("norm_key", "norm_query", "norm_conv", "conv1d")}
        | {f"indexer.{part}_layernorm": f"indexer.{part}_norm" for part in "qk"}
        | {"indexer.index_qk_proj": "indexer.qk_proj"}
    ).items()
}
# Newer converters store each of these pairs as one.
MERGES = (
    ("attn_qkv", "attn_gate", "attn_qkv_gate"),
    ("ssm_beta", "ssm_alpha", "ssm_beta_alpha"),
    ("hc_attn_down", "hc_attn_inject", "hc_attn_down_inject"),
    ("hc_ffn_down", "hc_ffn_inject", "hc_ffn_down_inject"),
)
HEAD_NAMES = {
    "enorm": "pre_fc_norm_embedding",
    "hnorm": "pre_fc_norm_hidden",
    "e_proj": "fc_embedding",
    "h_proj": "fc_hidden",
    "mtp_block": "layers.0",
}
# Where the head guesses, and how many times in a row. It sees no gap before the last.
STOPS, DEPTH = [5, 20, 60, 61, 125, 127, 128, 190, 325], 3


class Qwen4(Qwen35):
    model_types = ("qwen4_exp_text", "qwen4_moe_text", "qwen4_text")

    def build(self, settings: dict[str, object]) -> PreTrainedModel:
        """Runs often tie at a score of 0, and only this way of choosing has an order."""
        model = super().build(settings)
        module = sys.modules[type(model).__module__]
        vars(module)["select_topk_indices"] = partial(
            module.select_topk_indices, deterministic=True
        )
        return model

    def perturb(self, model: PreTrainedModel) -> None:
        super().perturb(model)
        for name, weights in model.named_parameters():
            if name.endswith("ple.conv1d.weight"):
                weights.data.normal_(std=0.5)

    def write_gguf(self, model: PreTrainedModel, path: Path) -> None:
        if model.config.model_type == "qwen4_exp_text":
            write_gguf(model, path)

    def write_published(self, model: PreTrainedModel, base: Path, ids: list[int]) -> None:
        write_nested(model, Path(f"{base}-published"), in_fp8=False)
        if model.config.model_type == "qwen4_exp_text":
            write_gguf(model, Path(f"{base}-merged.gguf"), merges=True)
        with torch.no_grad():
            guesses = [summary(logits) for logits in head_logits(model, ids)]
        Path(f"{base}.guesses").write_text(json.dumps({"Stops": STOPS, "Guesses": guesses}))
        if getattr(model.config, "ple_layer_ids", None):
            write_nested(model, Path(f"{base}-fp8"), in_fp8=True)
            write_logits(model, Path(f"{base}-fp8.logits"), ids)


def random_head(model: PreTrainedModel) -> MtpLayerHC:
    c, layer, mixer = (
        copy.deepcopy(model.config),
        model.model.layers[0],
        model.model.hyper_connection_mixer,
    )
    c.layer_types, c.ple_layer_ids = ["indexed_attention"], []
    head = MtpLayerHC(c, type(layer), type(mixer.hc_norm), type(mixer), 0)
    rng = torch.Generator().manual_seed(2)
    for w in head.parameters():
        w.data = torch.randn(w.shape, generator=rng) * (c.initializer_range if w.ndim > 1 else 0.3)
    return head.eval()


def all_tensors(model: PreTrainedModel) -> Tensors:
    tensors = text_tensors(model)
    for name, w in random_head(model).state_dict().items():
        module, rest = name.split(".", 1)
        tensors[f"mtp.{HEAD_NAMES.get(module, module)}.{rest}"] = w
    return tensors


def head_logits(model: PreTrainedModel, ids: list[int]) -> Iterator[torch.Tensor]:
    """The head sees the latest positions, as many as the index would choose."""
    c, text, head = model.config, model.model, random_head(model)
    streams: list[torch.Tensor] = []
    hooks = [
        owner.hyper_connection_mixer.register_forward_pre_hook(lambda _, x: streams.append(x[0]))
        for owner in (text, head)
    ]
    embedded = text.embed_tokens(torch.tensor([ids]))
    text(torch.tensor([ids]))
    hidden = streams.pop()
    for stop in STOPS:
        before = torch.cat([torch.zeros_like(hidden[:, :1]), hidden[:, :stop]], 1)
        for end in range(stop + 1, stop + 1 + DEPTH):
            seen = torch.arange(max(0, end - c.indexer_budget), end)
            x = embedded[:, seen]
            angles = text.rotary_emb(x, seen.expand(3, 1, -1))
            mask = create_compression_mask(
                config=head.config, inputs_embeds=x, attention_mask=None, cache=None
            )
            yield model.lm_head(head(x, before[:, seen], angles, mask, None, None)[0, -1])
            before = torch.cat([before, streams.pop()[:, -1:]], 1)
    for hook in hooks:
        hook.remove()


def summary(logits: torch.Tensor) -> dict[str, float]:
    best = logits.double().topk(8).values
    return {"Token": int(logits.argmax()), "Confidence": float(best.softmax(0)[0])}


def write_nested(model: PreTrainedModel, path: Path, in_fp8: bool) -> None:
    """With in_fp8 it rounds the model's own table too."""
    c, tensors = model.config, {"model.visual.blocks.0.attn.qkv.weight": torch.ones(24, 8)}
    for name, w in all_tensors(model).items():
        name = name.replace("model.", "model.language_model.", 1)
        if not name.endswith("ngram_embedding.weight"):
            tensors[name] = w
            continue
        stored = w
        if in_fp8:
            scale = tensors[f"{name}_scale"] = (w.abs().max() / 400).bfloat16().reshape(1)
            stored = (w / scale).to(torch.float8_e4m3fn)
            w.copy_(stored.float() * scale.float())
        for i, shard in enumerate(stored.chunk(c.split_ngram_parts)):
            tensors[name.replace(".weight", f".shard_{i}.weight")] = shard.clone()
    text = json.loads(c.to_json_string().replace("indexed_attention", "full_attention"))
    text.pop("architectures", None)
    text |= {"full_attention_interval": 4, "mamba_ssm_dtype": "float32", "mtp_num_hidden_layers": 1}
    text |= {"mtp": {"hybrid": True, "num_hidden_layers": 1}, "mtp_use_dedicated_embeddings": False}
    config = {
        "architectures": [type(model).__name__.replace("CausalLM", "ConditionalGeneration")],
        "model_type": c.model_type.removesuffix("_text"),
        "text_config": text,
        "vision_config": {"hidden_size": 8, "num_hidden_layers": 1},
    }
    path.mkdir()
    save_file(tensors, path / "model.safetensors", {"format": "pt"})
    (path / "config.json").write_text(json.dumps(config, indent=2))


def write_gguf(model: PreTrainedModel, path: Path, merges: bool = False) -> None:
    c, out = copy.deepcopy(model.config), gguf.GGUFWriter(path, "qwen4exp")
    c.layer_types = [kind.replace("indexed", "full") for kind in c.layer_types]
    add_sizes(out, c, c.head_dim)
    del out.kv_data[0]["qwen4exp.attention.sliding_window"]
    add_rope(out, c, c.head_dim)
    add_vocabulary(out, c.vocab_size)

    source = {name: w.numpy() for name, w in all_tensors(model).items()}
    halves = [source.pop(f"mtp.fc_{half}.weight") for half in ("embedding", "hidden")]
    source["mtp.fc.weight"] = np.concatenate(halves, axis=1)
    table = {n.split("ple_embedding.")[1]: source.pop(n) for n in list(source) if "ple_emb" in n}
    tensors = {
        f"output_hc_{new}.weight": source.pop(f"model.hyper_connection_mixer.{old}.weight")
        for old, new in MIXER.items()
    }
    tensors |= rename(source, "qwen35moe", c.num_hidden_layers, ENDS)
    for name, w in list(tensors.items()):
        if "norm" in name and "ssm_norm" not in name:
            tensors[name] = w + 1
        elif "ple_conv1d" in name:
            tensors[name] = w[:, 0]
        elif "qk_proj" in name:
            both = np.split(tensors.pop(name), [c.indexer_n_heads * c.indexer_head_dim])
            tensors[name.replace("qk", "q")], tensors[name.replace("qk", "k")] = both
    convert_qwen35(out, c, tensors)
    split_experts(tensors)
    for first, second, both in MERGES if merges else ():
        for name in [name for name in tensors if f".{first}." in name]:
            pair = tensors.pop(name), tensors.pop(name.replace(first, second))
            tensors[name.replace(first, both)] = np.concatenate(pair)

    numbers = {
        "hyper_connection.count": c.hc_count,
        "hyper_connection.low_rank": c.hc_lowrank,
        "attention.indexer.head_count": c.indexer_n_heads,
        "attention.indexer.key_length": c.indexer_head_dim,
        "attention.indexer.top_k": c.indexer_budget,
    }
    sparse = [kind == "full_attention" for kind in c.layer_types] + [True]
    out.add_array(
        "qwen4exp.attention.compress_ratios", [c.indexer_compress_ratio * s for s in sparse]
    )
    if table:
        tensors["per_layer_token_embd.weight"] = table["ngram_embedding.weight"]
        out.add_array("qwen4exp.ple.layers", [layer - 1 for layer in c.ple_layer_ids])
        numbers |= {
            "ple.ngram_size": c.ngram_size,
            "ple.heads_per_ngram": c.heads_per_ngram,
            "ple.conv_kernel": c.ple_conv_kernel_size,
            "ple.eos_token_id": c.eos_token_id,
            "embedding_length_per_layer_input": table["ngram_embedding.weight"].shape[1],
        }
        for key, name in (
            ("layer_multipliers", "layer_multipliers"),
            ("head_offsets", "ngram_heads_offsets"),
            ("head_vocab_sizes", "ngram_heads_vocab_sizes"),
        ):
            kinds = gguf.GGUFValueType.ARRAY, gguf.GGUFValueType.UINT64
            out.add_key_value(f"qwen4exp.ple.{key}", table[name].tolist(), *kinds)
    for key, number in numbers.items():
        out.add_uint32(f"qwen4exp.{key}", number)
    save(out, tensors)
