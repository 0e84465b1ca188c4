"""DeepSeek V4, also as DeepSeek publishes it: with its own names, a draft head, FP8 and MXFP4."""

import copy
import json
import re
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
import torch
from family import Family, write_logits
from heads import summary
from published import Tensors
from safetensors.torch import save_file
from to_gguf import Arrays, add_sizes, add_vocabulary, save
from transformers import PreTrainedConfig, PreTrainedModel

# From transformers' names to DeepSeek's, in this order.
PUBLISHED_NAMES = {
    r"^model\.": "",
    "embed_tokens": "embed",
    "lm_head": "head",
    r"hc_head\.hc_": "hc_head_",
    r"(attn|ffn)_hc\.": r"hc_\1_",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn": "attn",
    "mlp": "ffn",
    r"compressor\.indexer\.(?:scorer\.)?(q_b_proj|weights_proj)": r"indexer.\1",
    r"compressor\.indexer": "indexer.compressor",
    r"compressor\.kv_norm": "compressor.norm",
    r"compressor\.gate_proj": "compressor.wgate",
    "position_bias": "ape",
    "sinks": "attn_sink",
    "q_a_norm": "q_norm",
    r"\b(q_a|q_b|kv|o_a|o_b)_proj": r"w\1",
    "e_score_correction_bias": "bias",
    "gate_proj": "w1",
    "down_proj": "w2",
    "up_proj": "w3",
}

# From DeepSeek's names to GGUF's, less the layer and ".weight".
GGUF_NAMES = {
    "^embed$": "token_embd",
    "^head$": "output",
    "^norm$": "output_norm",
    "^hc_head": "output_hc",
    r"attn\.attn_sink": "attn_sinks",
    r"attn\.q_norm": "attn_q_a_norm",
    r"attn\.kv_norm": "attn_kv_a_norm",
    r"attn\.wo_": "attn_output_",
    r"attn\.w": "attn_",
    r"attn\.indexer\.wq_b": "indexer.attn_q_b",
    r"attn\.indexer\.weights_proj": "indexer.proj",
    r"^(?:attn\.)?(attn|indexer)\.compressor\.w?": r"\1_compressor_",
    r"ffn\.gate\.tid2eid": "ffn_gate_tid2eid",
    r"ffn\.gate\.bias": "exp_probs_b.bias",
    r"ffn\.gate": "ffn_gate_inp",
    r"ffn\.shared_experts\.(w.)": r"ffn_\1_shexp",
    r"ffn\.experts\.(w.)": r"ffn_\1_exps",
    "w1": "gate",
    "w2": "down",
    "w3": "up",
}

HEAD = "mtp.0."
# Where the head guesses, and the first token that it has been told of by then.
STARTS = {10: 0, 60: 0, 61: 0, 125: 0, 127: 0, 128: 0, 190: 0, 325: 325 - 63}
DEPTH = 3
FP4_LEVELS = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])


def substitute(name: str, table: dict[str, str]) -> str:
    for pattern, replacement in table.items():
        name = re.sub(pattern, replacement, name)
    return name


def published_tensors(model: PreTrainedModel) -> Tensors:
    """The tensors share the model's memory."""
    tensors = {}
    for name, w in model.state_dict().items():
        module, _, leaf = name.rpartition(".")
        if leaf == "gate_up_proj":
            stacks = dict(zip(("w1", "w3"), w.chunk(2, dim=1), strict=True))
        elif leaf == "down_proj":
            stacks = {"w2": w}
        else:
            tensors[name], stacks = w, {}
        for part, stack in stacks.items():
            tensors |= {f"{module}.{i}.{part}.weight": one for i, one in enumerate(stack)}
    return {substitute(name, PUBLISHED_NAMES): w for name, w in tensors.items()}


def ratios(c: PreTrainedConfig) -> list[int]:
    return [c.compress_rates.get(kind, 0) for kind in c.layer_types]


def published_config(c: PreTrainedConfig) -> dict[str, object]:
    config = json.loads(c.to_json_string(use_diff=False))
    for key in ("layer_types", "mlp_layer_types", "compress_rates", "partial_rotary_factor"):
        del config[key]
    scaling = config.pop("rope_parameters")["compress"]
    kept = ("beta_fast", "beta_slow", "factor", "original_max_position_embeddings")
    return config | {
        "architectures": ["DeepseekV4ForCausalLM"],
        "compress_ratios": [*ratios(c), 0],
        "num_hash_layers": c.mlp_layer_types.count("hash_moe"),
        "qk_rope_head_dim": c.qk_rope_head_dim,
        "rope_scaling": {"type": "yarn"} | {key: scaling[key] for key in kept},
        "topk_method": "noaux_tc",
        "expert_dtype": "fp4",
    }


def write_tensors(path: Path, tensors: Tensors, config: dict[str, object]) -> None:
    path.mkdir()
    own = {name: w.clone() for name, w in tensors.items()}
    save_file(own, path / "model.safetensors", {"format": "pt"})
    (path / "config.json").write_text(json.dumps(config, indent=2))


def scales_of(tiles: torch.Tensor, largest: float) -> torch.Tensor:
    return torch.exp2(torch.ceil(torch.log2(tiles.abs().amax((1, 3), keepdim=True) / largest)))


def quantise(tensors: Tensors) -> Tensors:
    """Returns the tensors as they are stored, and rounds the given ones to match."""
    stored = {}
    for name, w in tensors.items():
        if ".experts." in name:
            tiles = w.view(len(w), 1, -1, 32)
            scales = scales_of(tiles, 6)
            codes = ((tiles / scales).abs()[..., None] - FP4_LEVELS).abs().argmin(-1)
            nibbles = (codes + 8 * (tiles < 0)).to(torch.uint8).view(len(w), -1)
            stored[name] = (nibbles[:, 0::2] | nibbles[:, 1::2] << 4).view(torch.int8)
            tiles.copy_(FP4_LEVELS[codes] * tiles.sign() * scales)
        elif re.search(r"shared_experts|\.wq_|\.wo_|attn\.wkv|\.[eh]_proj", name):
            tiles = w.view(len(w) // 128, 128, -1, 128)
            scales = scales_of(tiles, 448)
            values = (tiles / scales).to(torch.float8_e4m3fn)
            stored[name] = values.view(w.shape)
            tiles.copy_(values.float() * scales)
        else:
            stored[name] = w.bfloat16() if name.endswith(".weight") else w
            w.copy_(stored[name])
            continue
        stored[name.replace(".weight", ".scale")] = scales[:, 0, :, 0].to(torch.float8_e8m0fnu)
    return stored


def gguf_tensors(tensors: Tensors, layers: int) -> Arrays:
    """A draft head becomes one more layer. Its last hyper-connection is named as the model's."""
    named: dict[str, list[np.ndarray]] = {}
    for name, w in tensors.items():
        name = name.removesuffix(".weight").replace(HEAD + "hc_head", "hc_head")
        name = re.sub(rf"{HEAD}[eh]_proj", HEAD + "nextn.eh_proj", name)
        name = re.sub(rf"{HEAD}([eh]norm)", HEAD + r"nextn.\1", name)
        name = name.replace(HEAD + "norm", HEAD + "nextn.shared_head_norm")
        name = re.sub(r"experts\.\d+", "experts", name.replace(HEAD, f"layers.{layers}."))
        layer = re.match(r"(layers\.\d+\.)?", name)
        assert layer
        own = substitute(name[layer.end() :], GGUF_NAMES)
        own = layer[0].replace("layers", "blk") + own + ("" if "bias" in own else ".weight")
        named.setdefault(own, []).append((w.int() if "tid2eid" in name else w).numpy())
    return {n: np.stack(ws) if "_exps" in n else np.hstack(ws) for n, ws in named.items()}


def write_deepseek_gguf(c: PreTrainedConfig, tensors: Tensors, path: Path) -> None:
    out, rope = gguf.GGUFWriter(path, "deepseek4"), c.rope_parameters["compress"]
    add_sizes(out, c, c.head_dim)
    add_vocabulary(out, c.vocab_size)
    del out.kv_data[0]["deepseek4.feed_forward_length"]
    if HEAD + "norm.weight" in tensors:
        out.add_nextn_predict_layers(1)
        out.add_embedding_length_out(c.hc_mult * c.hidden_size)
        out.kv_data[0]["deepseek4.block_count"].value += 1
    limits = [c.swiglu_limit] * out.kv_data[0]["deepseek4.block_count"].value
    keys = {
        "rope.freq_base": float(c.rope_theta),
        "rope.dimension_count": c.qk_rope_head_dim,
        "rope.scaling.type": "yarn",
        "rope.scaling.factor": float(rope["factor"]),
        "rope.scaling.original_context_length": rope["original_max_position_embeddings"],
        "rope.scaling.yarn_beta_fast": float(rope["beta_fast"]),
        "rope.scaling.yarn_beta_slow": float(rope["beta_slow"]),
        "attention.q_lora_rank": c.q_lora_rank,
        "attention.indexer.head_count": c.index_n_heads,
        "attention.indexer.key_length": c.index_head_dim,
        "attention.indexer.top_k": c.index_topk,
        "attention.output_group_count": c.o_groups,
        "attention.output_lora_rank": c.o_lora_rank,
        "attention.compress_ratios": [*ratios(c), 0],
        "attention.compress_rope_freq_base": float(c.compress_rope_theta),
        "expert_gating_func": 4,
        "expert_shared_count": 1,
        "expert_weights_scale": c.routed_scaling_factor,
        "expert_weights_norm": True,
        "swiglu_clamp_exp": limits,
        "swiglu_clamp_shexp": limits,
        "hyper_connection.count": c.hc_mult,
        "hyper_connection.sinkhorn_iterations": c.hc_sinkhorn_iters,
        "hyper_connection.epsilon": c.hc_eps,
        "hash_layer_count": c.mlp_layer_types.count("hash_moe"),
    }
    for key, value in keys.items():
        kind = gguf.GGUFValueType.get_type(value)
        unsigned = gguf.GGUFValueType.UINT32 if kind == gguf.GGUFValueType.INT32 else kind
        out.add_key_value(f"deepseek4.{key}", value, unsigned)
    save(out, gguf_tensors(tensors, c.num_hidden_layers))


class Head:
    """A draft head, which transformers lacks: a model of one layer, and what joins its inputs."""

    def __init__(self, model: PreTrainedModel) -> None:
        c = copy.deepcopy(model.config)
        c.num_hidden_layers, c.layer_types, c.mlp_layer_types = 1, ["sliding_attention"], ["moe"]
        torch.manual_seed(2)
        self.model, self.own = model.eval(), type(model)(c).eval()
        DeepSeekV4().perturb(self.own)
        width = c.hidden_size
        self.join = {f"{x}norm.weight": 1 + 0.3 * torch.randn(width) for x in "eh"}
        self.join |= {f"{x}_proj.weight": torch.randn(width, width) / width**0.5 for x in "eh"}

    def tensors(self) -> Tensors:
        own = published_tensors(self.own) | self.join
        del own["embed.weight"], own["head.weight"]
        return {HEAD + name.removeprefix("layers.0."): w for name, w in own.items()}

    def project(self, kind: str, x: torch.Tensor) -> torch.Tensor:
        weights, epsilon = self.join[kind + "norm.weight"], self.own.config.rms_norm_eps
        return (
            torch.rms_norm(x, weights.shape, weights, epsilon) @ self.join[f"{kind}_proj.weight"].T
        )

    def feed(self, ids: list[int], before: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Returns the logits and the streams after the last of some tokens."""
        embedded = self.project("e", self.model.model.embed_tokens(torch.tensor(ids)))
        joined = (embedded[:, None] + self.project("h", before))[None]
        with self.own.model.layers[0].register_forward_pre_hook(lambda *_: (joined,)):
            streams, last = run(self.own, ids)
        return self.model.lm_head(last[-1]), streams[-1:]

    def guesses(self, ids: list[int]) -> Iterator[np.ndarray]:
        """Yields the logits after each of DEPTH tokens from each stop on."""
        streams, _ = run(self.model, ids)
        for stop, start in STARTS.items():
            before = torch.cat([torch.zeros_like(streams[:1]), streams])[start : stop + 1]
            for end in range(stop + 1, stop + 1 + DEPTH):
                logits, after = self.feed(ids[start:end], before)
                before = torch.cat([before, after])
                yield logits.numpy()


def run(model: PreTrainedModel, ids: list[int]) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns each token's streams after the last layer, and its vector after the last norm."""
    seen: list[torch.Tensor] = []
    with model.model.hc_head.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        last = model.model(torch.tensor([ids]), use_cache=False).last_hidden_state
    return seen[0][0], last[0]


class DeepSeekV4(Family):
    model_types = ("deepseek_v4",)

    def perturb(self, model: PreTrainedModel) -> None:
        super().perturb(model)
        experts = model.config.n_routed_experts
        for name, weights in model.state_dict().items():
            if name.endswith(("position_bias", "sinks", "_hc.base")):
                weights.normal_()
            elif name.endswith("e_score_correction_bias"):
                weights.normal_(std=0.3)
            elif name.endswith("tid2eid"):
                # Some rows name an expert twice, as those of pruned models do.
                weights.random_(experts)

    def write_gguf(self, model: PreTrainedModel, path: Path) -> None:
        write_deepseek_gguf(model.config, published_tensors(model), path)

    @torch.no_grad()
    def write_published(self, model: PreTrainedModel, base: Path, ids: list[int]) -> None:
        c, head, tensors = model.config, Head(model).tensors(), published_tensors(model)
        model.save_pretrained(f"{base}-renamed", save_original_format=False)
        write_tensors(Path(f"{base}-published"), tensors | head, published_config(c))
        if c.hidden_size % 128 == 0:
            method = {"quant_method": "fp8", "fmt": "e4m3", "scale_fmt": "ue8m0"}
            method_key = {"quantization_config": method | {"weight_block_size": [128, 128]}}
            stored = quantise(tensors | head)
            write_tensors(Path(f"{base}-fp8"), stored, published_config(c) | method_key)
            write_logits(model, Path(f"{base}-fp8.logits"), ids)
            return
        ends = {name: tensors[name] for name in ("embed.weight", "norm.weight", "head.weight")}
        write_deepseek_gguf(c, ends | head, Path(f"{base}-head.gguf"))
        beside = {name: w for name, w in head.items() if "hc_head" not in name}
        write_deepseek_gguf(c, tensors | beside, Path(f"{base}-whole.gguf"))
        guesses = [summary(row) for row in Head(model).guesses(ids)]
        Path(f"{base}.guesses").write_text(json.dumps({"Stops": list(STARTS), "Guesses": guesses}))
