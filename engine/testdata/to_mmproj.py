"""Writes a model that sees as GGUF, by the conventions of llama.cpp's converter and Ollama's."""

from pathlib import Path

import gguf
import numpy as np
from family import family_of
from to_gguf import Arrays, save, write_gguf
from transformers import BaseImageProcessor, PreTrainedConfig, PreTrainedModel

FIRST_MARK = 259  # the id of the first special token, after the bytes

PROJECTORS = {
    "gemma3": "gemma3",
    "gemma4": "gemma4v",
    "gemma4_unified": "gemma4uv",
    "idefics3": "idefics3",
    "smolvlm": "idefics3",
    "qwen3_5": "qwen3vl_merger",
    "qwen3_5_moe": "qwen3vl_merger",
    "qwen4_exp": "qwen3vl_merger",
}

# The converter's changes to a name, before the gguf package maps it.
BEFORE_MAPPING = {
    "model.visual.": "visual.",
    "model.vision_tower.encoder.layers": "vision_model.model.layers",
    ".linear.weight": ".weight",
    "position_embedding_table": "position_embedding_table.weight",
}
# The modules that it names by itself, or that are newer than the package.
MODULES = {
    "visual.merger.norm": "v.post_ln",
    "visual.merger.linear_fc1": "mm.0",
    "visual.merger.linear_fc2": "mm.2",
    "model.embed_vision.patch_ln1": "v.patch_norm.1",
    "model.embed_vision.patch_ln2": "v.patch_norm.2",
    "model.embed_vision.pos_norm": "v.patch_norm.3",
    "model.embed_vision.patch_dense": "v.patch_embd",
    "model.embed_vision.multimodal_embedder.embedding_projection": "mm.input_projection",
}
BOUNDS = (".input_min", ".input_max", ".output_min", ".output_max")

# What Ollama has for parts of llama.cpp's names.
IN_OLLAMA = {
    "gemma3": {
        "patch_embd": "patch_embedding",
        "position_embd": "position_embedding",
        "post_ln": "post_layernorm",
        ".ln": ".layer_norm",
        "attn_out": "attn_output",
        "ffn_up": "mlp.fc1",
        "ffn_down": "mlp.fc2",
        "mm.": "mm.mm_",
    },
    "gemma4v": {},
    "qwen3vl_merger": {
        "patch_embd": "patch_embed",
        "position_embd": "pos_embed",
        "post_ln": "merger.norm",
        "mm.0": "v.merger.linear_fc1",
        "mm.2": "v.merger.linear_fc2",
        "ffn_up": "mlp.linear_fc1",
        "ffn_down": "mlp.linear_fc2",
        ".ln": ".norm",
    },
}


def replace(name: str, changes: dict[str, str]) -> str:
    for old, new in changes.items():
        name = name.replace(old, new)
    return name


def tower_tensors(whole: PreTrainedModel, layers: int) -> Arrays:
    names, tensors = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, layers), {}
    for name, w in whole.state_dict().items():
        if any(part in name for part in ("language_model", "text_model", "lm_head", ".head.")):
            continue
        if whole.config.model_type == "gemma3":
            name = name.removeprefix("model.").replace("tower.", "tower.vision_model.")
            name = name.replace("_weight", ".weight")
        name = replace(name, BEFORE_MAPPING)
        module, _, suffix = name.rpartition(".")
        if module in MODULES:
            new = f"{MODULES[module]}.{suffix}"
        elif suffix == "pos_embedding":
            new, w = "v.position_embd.weight", w.transpose(0, 1)
        else:
            new = names.get_name(name, try_suffixes=(".weight", ".bias", *BOUNDS)) or name
        tensors[new] = np.atleast_1d(w.numpy())
    return tensors


def reshape(tensors: Arrays, projector: str) -> None:
    kernel = tensors["v.patch_embd.weight"]
    side = int((kernel.shape[1] / 3) ** 0.5)
    by_channel = np.arange(3 * side * side).reshape(side, side, 3).transpose(2, 0, 1)
    if projector == "gemma3":
        tensors["mm.soft_emb_norm.weight"] = tensors["mm.soft_emb_norm.weight"] + 1
    elif projector == "gemma4v":
        tensors["v.patch_embd.weight"] = kernel[:, by_channel]
    elif projector == "gemma4uv":
        for name in ("v.patch_embd.weight", "v.patch_norm.1.weight", "v.patch_norm.1.bias"):
            tensors[name] = tensors[name][..., by_channel.ravel()]
    elif projector == "qwen3vl_merger":
        tensors["v.patch_embd.weight"], tensors["v.patch_embd.weight.1"] = np.moveaxis(kernel, 2, 0)


def add_settings(out: gguf.GGUFWriter, c: PreTrainedConfig, images: BaseImageProcessor) -> None:
    v, prefix = c.vision_config, out.arch + ".vision."
    sizes = {
        "image_size": getattr(v, "image_size", 224),
        "patch_size": v.patch_size,
        "embedding_length": getattr(v, "hidden_size", None) or v.mm_embed_dim,
        "feed_forward_length": getattr(v, "intermediate_size", 0),
        "block_count": getattr(v, "num_hidden_layers", 0),
        "attention.head_count": getattr(v, "num_attention_heads", 0),
        "projection_dim": c.text_config.hidden_size,
    }
    if c.model_type.startswith("qwen"):
        sizes["image_size"] = int(v.num_position_embeddings**0.5) * v.patch_size
        sizes["spatial_merge_size"] = v.spatial_merge_size
        bounds = ("image_min_pixels", "image_max_pixels")
        least, most = bounds if out.arch == "clip" else ("shortest_edge", "longest_edge")
        sizes |= {least: images.size.shortest_edge, most: images.size.longest_edge}
    elif hasattr(c, "scale_factor"):
        sizes["projector.scale_factor"] = c.scale_factor
        sizes["preproc_image_size"] = images.size.longest_edge
    for key, size in sizes.items():
        out.add_uint32(prefix + key, size)
    out.add_float32(prefix + "attention.layer_norm_epsilon", 1e-6)
    out.add_array(prefix + "image_mean", [float(x) for x in images.image_mean])
    out.add_array(prefix + "image_std", [float(x) for x in images.image_std])


def as_ollama(tensors: Arrays, projector: str, layers: int) -> Arrays:
    tensors = dict(tensors)
    if projector == "qwen3vl_merger":
        frames = [tensors.pop("v.patch_embd.weight"), tensors.pop("v.patch_embd.weight.1")]
        tensors["v.patch_embd.weight"] = np.stack(frames, 2).reshape(-1, 2, *frames[0].shape[2:])
        for name in [name for name in tensors if "attn_qkv" in name]:
            for letter, w in zip("qkv", np.split(tensors.pop(name), 3), strict=True):
                tensors[name.replace("qkv", letter)] = w
    if "v.blk.0.attn_q.input_min" in tensors:
        modules = ("attn_q", "attn_k", "attn_v", "attn_out", "ffn_gate", "ffn_up", "ffn_down")
        names = [f"v.blk.{i}.{m}{b}" for i in range(layers) for m in modules for b in BOUNDS]
        unbounded = np.array([-3e38, 3e38] * 2, np.float32)
        tensors["v.clamp_data"] = np.concatenate([*map(tensors.pop, names), unbounded])
    return {replace(name, IN_OLLAMA[projector]): w for name, w in tensors.items()}


def reopen(path: Path, marks: list[str]) -> tuple[gguf.GGUFWriter, Arrays]:
    """Returns a text model's file, to be written again with some special tokens."""
    old = gguf.GGUFReader(path)
    out = gguf.GGUFWriter(path, old.fields["general.architecture"].contents())
    for name, field in old.fields.items():
        value = field.contents()
        if name == "tokenizer.ggml.tokens":
            value[0], value[FIRST_MARK : FIRST_MARK + len(marks)] = "<pad>", marks
        elif name == "tokenizer.ggml.token_type":
            value[0], value[FIRST_MARK : FIRST_MARK + len(marks)] = 3, [3] * len(marks)
        elif name == "tokenizer.ggml.add_space_prefix":
            value = False
        if not name.startswith(("GGUF.", "general.architecture")):
            out.add_key_value(name, value, *field.types)
    return out, {t.name: t.data.copy() for t in old.tensors if not t.name.startswith(("v.", "mm."))}


def write_files(
    whole: PreTrainedModel,
    text: PreTrainedModel,
    images: BaseImageProcessor,
    marks: list[str],
    base: Path,
) -> None:
    c, path = whole.config, Path(f"{base}.gguf")
    projector, layers = PROJECTORS[c.model_type], getattr(c.vision_config, "num_hidden_layers", 0)
    family_of(text.config.model_type).write_gguf(text, path)
    save(*reopen(path, marks))

    tensors = tower_tensors(whole, layers)
    reshape(tensors, projector)
    out = gguf.GGUFWriter(f"{base}-mmproj.gguf", "clip")
    out.add_clip_has_vision_encoder(True)
    if projector.startswith("gemma4"):
        out.add_clip_vision_projector_type(projector)
    else:
        out.add_clip_projector_type(projector)
        out.add_vision_use_gelu(True)
    add_settings(out, c, images)
    if c.model_type == "smolvlm":  # as it once was
        swap = {"ffn_up": "ffn_#", "ffn_down": "ffn_up", "ffn_#": "ffn_down"}
        tensors = {replace(name, swap): w for name, w in tensors.items()}
    save(out, tensors)

    if projector in IN_OLLAMA and c.model_type != "qwen4_exp":
        path = Path(f"{base}-ollama.gguf")
        write_gguf(text, path, as_ollama=True)
        # Its Gemma 3 has no row for the token that stands for an image's vectors.
        out, own = reopen(path, [m.replace("<image_soft_token>", "<unused>") for m in marks])
        out.kv_data[0].pop(f"{out.arch}.vision.block_count", None)
        add_settings(out, c, images)
        save(out, own | as_ollama(tensors, projector, layers))
