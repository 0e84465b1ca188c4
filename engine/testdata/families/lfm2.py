"""LFM2 and its mixture, also as Liquid AI and Ollama publish them."""

from pathlib import Path

import gguf
from family import Family
from recurrent import list_by_layer, perturb_recurrence, publish, saved
from to_gguf import NAMES, add_rope, add_vocabulary, arrays, rename, save, split_experts
from transformers import PreTrainedModel

ENDS = NAMES | {"expert_bias": "exp_probs_b.bias"}


class LFM2(Family):
    model_types = ("lfm2", "lfm2_moe")

    def perturb(self, model: PreTrainedModel) -> None:
        super().perturb(model)
        perturb_recurrence(model)

    def write_gguf(self, model: PreTrainedModel, path: Path, as_ollama: bool = False) -> None:
        c = model.config
        out = gguf.GGUFWriter(path, c.model_type.replace("_", ""))
        tensors = rename(arrays(model), out.arch, c.num_hidden_layers, ENDS)
        split_experts(tensors)
        tensors |= {name: w[:, 0] for name, w in tensors.items() if "shortconv.conv." in name}
        hidden = len(tensors["blk.0.ffn_up.weight"])
        if as_ollama:
            tensors["output_norm.weight"] = tensors.pop("token_embd_norm.weight")
            hidden = c.intermediate_size
        out.add_block_count(c.num_hidden_layers)
        out.add_context_length(c.max_position_embeddings)
        out.add_embedding_length(c.hidden_size)
        out.add_feed_forward_length(hidden)
        out.add_head_count(c.num_attention_heads)
        attends = [kind != "conv" for kind in c.layer_types]
        list_by_layer(out, "attention.head_count_kv", c.num_key_value_heads, attends)
        out.add_layer_norm_rms_eps(c.norm_eps)
        out.add_shortconv_l_cache(c.conv_L_cache)
        add_rope(out, c, c.hidden_size // c.num_attention_heads)
        add_vocabulary(out, c.vocab_size)
        if c.model_type == "lfm2_moe":
            out.add_expert_count(c.num_experts)
            out.add_expert_used_count(c.num_experts_per_tok)
            out.add_expert_feed_forward_length(c.moe_intermediate_size)
            out.add_leading_dense_block_count(c.num_dense_layers)
            out.add_expert_gating_func(gguf.ExpertGatingFuncType.SIGMOID)
        save(out, tensors)

    def write_published(self, model: PreTrainedModel, base: Path, ids: list[int]) -> None:
        c, (config, tensors) = model.config, saved(base)
        self.write_gguf(model, Path(f"{base}-ollama.gguf"), as_ollama=True)
        config |= {"rope_parameters": None, "rope_theta": c.rope_parameters["rope_theta"]}
        config |= {"tie_word_embeddings": None, "tie_embedding": c.tie_word_embeddings}
        if c.model_type == "lfm2":
            attending = [i for i, kind in enumerate(c.layer_types) if kind != "conv"]
            config |= {"layer_types": None, "full_attn_idxs": attending}
            config |= {"intermediate_size": None, "block_ff_dim": c.intermediate_size}
            config |= dict.fromkeys(["block_dim", "conv_dim", "conv_dim_out"], c.hidden_size)
            config |= dict.fromkeys(["block_mlp_init_scale", "block_out_init_scale"], 1.0)
            config |= dict.fromkeys(
                ["block_use_swiglu", "conv_use_xavier_init", "use_pos_enc"], True
            )
            config |= {"block_norm_eps": c.norm_eps, "num_heads": c.num_attention_heads}
        publish(Path(f"{base}-published"), config, tensors)
