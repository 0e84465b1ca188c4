"""Granite's mixtures and Granite 4, also as IBM publishes it."""

from pathlib import Path

import gguf
import numpy as np
from family import Family
from recurrent import add_mamba, convert_mamba, list_by_layer, perturb_recurrence, publish, saved
from to_gguf import (
    NAMES,
    add_rope,
    add_sizes,
    add_vocabulary,
    arrays,
    pair_neighbours,
    rename,
    save,
    split_experts,
)
from transformers import PreTrainedModel

ENDS = NAMES | {"router.weight": "ffn_gate_inp.weight"}


class Granite4(Family):
    model_types = ("granitemoe", "granitemoehybrid")

    def perturb(self, model: PreTrainedModel) -> None:
        super().perturb(model)
        perturb_recurrence(model)

    def write_folder(self, model: PreTrainedModel, path: Path) -> None:
        super().write_folder(model, path)
        model.save_pretrained(f"{path}-renamed", save_original_format=False)

    def write_gguf(self, model: PreTrainedModel, path: Path) -> None:
        c, source = model.config, arrays(model)
        kinds = getattr(c, "layer_types", None) or ["full_attention"] * c.num_hidden_layers
        attends, routes = [kind == "full_attention" for kind in kinds], c.num_local_experts > 0
        arch = "granitehybrid" if not all(attends) else "granitemoe" if routes else "granite"
        out, head_dim = gguf.GGUFWriter(path, arch), c.hidden_size // c.num_attention_heads
        add_sizes(out, c, head_dim)
        out.kv_data[0].pop(f"{arch}.attention.sliding_window", None)
        add_rope(out, c, head_dim)
        add_vocabulary(out, c.vocab_size)

        shared, suffix = {}, "_shexp" if routes else ""
        for name in [name for name in source if "shared_mlp" in name]:
            w, blk = source.pop(name), f"blk.{name.split('.')[2]}"
            parts = ["gate", "up"] if "input_linear" in name else ["down"]
            for part, rows in zip(parts, np.split(w, len(parts)), strict=True):
                shared[f"{blk}.ffn_{part}{suffix}.weight"] = rows
        tensors = rename(source, "granitehybrid", c.num_hidden_layers, ENDS) | shared
        pair_neighbours(tensors, head_dim)
        split_experts(tensors)
        if c.model_type == "granitemoehybrid":
            out.add_expert_shared_feed_forward_length(c.shared_intermediate_size)
            out.add_rope_scaling_finetuned(all(attends))
            list_by_layer(out, "attention.head_count_kv", c.num_key_value_heads, attends)
            inner = c.mamba_expand * c.hidden_size
            add_mamba(
                out, c.mamba_n_heads, c.mamba_n_groups, inner, c.mamba_d_state, c.mamba_d_conv
            )
            convert_mamba(tensors, c.mamba_n_groups)
        save(out, tensors)

    def write_published(self, model: PreTrainedModel, base: Path, ids: list[int]) -> None:
        config, tensors = saved(base)
        config |= {"rope_parameters": None, "rope_theta": 10000, "init_method": "mup"}
        if model.config.model_type == "granitemoehybrid":
            old = {"full_attention": "attention", "linear_attention": "mamba"}
            config["layer_types"] = [old[kind] for kind in model.config.layer_types]
            config["time_step_limit"] = list(model.config.time_step_limit)
            config["normalization_function"] = "rmsnorm"
        publish(Path(f"{base}-published"), config, tensors)
