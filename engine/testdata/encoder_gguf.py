"""Writes an encoder as an F32 GGUF file, by the conventions of llama.cpp's converter or Ollama's."""

import json
from pathlib import Path

import gguf
import numpy as np
from safetensors.numpy import load_file
from to_gguf import Arrays, add_rope, add_sizes, rename, save, shift_norms
from transformers import PreTrainedConfig, PreTrainedModel

ARCHITECTURES = {"nomic_bert": "nomic-bert", "gemma3_text": "gemma-embedding", "qwen3": "qwen3"}
POOLINGS = {"mean_tokens": "MEAN", "cls_token": "CLS", "lasttoken": "LAST"}


def add_tokenizer(out: gguf.GGUFWriter, folder: Path, c: PreTrainedConfig) -> list[str]:
    source = json.loads((folder / "tokenizer.json").read_text())
    model, special = source["model"], {added["content"] for added in source["added_tokens"]}
    tokens = [entry[0] if model["type"] == "Unigram" else entry for entry in model["vocab"]]
    out.add_token_types(
        [2 if "unk" in t.lower() and t in special else 1 + 2 * (t in special) for t in tokens]
    )
    if out.arch.endswith("bert"):
        out.add_token_type_count(c.type_vocab_size)
    if model["type"] == "WordPiece":
        out.add_tokenizer_model("bert")
        marked = [t if t in special else t[2:] if t.startswith("##") else "▁" + t for t in tokens]
        out.add_token_list(marked)
        out.add_bos_token_id(tokens.index("[CLS]"))
        out.add_sep_token_id(tokens.index("[SEP]"))
        out.add_unk_token_id(tokens.index("[UNK]"))
        out.add_pad_token_id(tokens.index("[PAD]"))
        out.add_mask_token_id(tokens.index("[PAD]"))
        return tokens
    out.add_token_list(tokens)
    if model["type"] == "Unigram":
        out.add_tokenizer_model("t5")
        out.add_token_scores([score for _, score in model["vocab"]])
        out.add_add_space_prefix(True)
        out.add_unk_token_id(3)
    else:
        out.add_tokenizer_model("gpt2")
        out.add_tokenizer_pre("roberta-bpe" if out.arch == "bert" else "qwen2")
        out.add_token_merges([" ".join(pair) for pair in model["merges"]])
    out.add_bos_token_id(0)
    out.add_eos_token_id(tokens.index("<|endoftext|>") if out.arch == "qwen3" else 2)
    out.add_add_bos_token(out.arch != "qwen3")
    out.add_add_eos_token(out.arch != "qwen3" or (folder / "modules.json").exists())
    if out.arch == "bert":
        out.add_sep_token_id(2)
        out.add_add_sep_token(True)
    return tokens


def convert_bert(out: gguf.GGUFWriter, c: PreTrainedConfig, source: Arrays) -> Arrays:
    """Like the converter, it drops BERT's pooler even from a cross-encoder."""
    unused = 1 + c.pad_token_id if "roberta" in c.model_type else 0
    out.add_block_count(c.num_hidden_layers)
    out.add_context_length(c.max_position_embeddings - unused)
    out.add_embedding_length(c.hidden_size)
    out.add_feed_forward_length(c.intermediate_size)
    out.add_head_count(c.num_attention_heads)
    out.add_layer_norm_eps(c.layer_norm_eps)
    out.add_causal_attention(False)
    if out.arch == "nomic-bert":
        out.add_rope_freq_base(c.rope_parameters["rope_theta"])
    tensors = {}
    for name, w in source.items():
        name = name.removeprefix("bert.").removeprefix("roberta.")
        if name in ("classifier.weight", "classifier.bias"):
            name = name.replace(".", ".out_proj.")
        if not name.startswith("pooler.") and not name.endswith("_ids"):
            tensors[name] = w[unused:] if "position_embeddings" in name else w
    if "classifier.out_proj.weight" in tensors:
        out.add_classifier_output_labels(["LABEL_0"])
    return rename(tensors, out.arch, c.num_hidden_layers, {})


def convert_gemma(out: gguf.GGUFWriter, folder: Path, tensors: Arrays, as_ollama: bool) -> None:
    shift_norms(tensors)
    window = json.loads((folder / "config.json").read_text())["sliding_window"]
    out.kv_data[0][f"{out.arch}.attention.sliding_window"].value = window
    for i in (2, 3):
        w = load_file(folder / f"{i}_Dense/model.safetensors")["linear.weight"]
        tensors[f"dense.{i - 2}.weight" if as_ollama else f"dense_{i}.weight"] = w
        if not as_ollama:
            out.add_dense_features_dims(f"dense_{i}", w.shape[1], w.shape[0])
    if as_ollama:
        out.add_causal_attention(False)


def write_gguf(
    model: PreTrainedModel, folder: Path, path: Path, question: str = "", as_ollama: bool = False
) -> None:
    c, source = model.config, load_file(folder / "model.safetensors")
    arch = ARCHITECTURES.get(c.model_type, "bert")
    out = gguf.GGUFWriter(path, "gemma3" if as_ollama else arch)
    tokens = add_tokenizer(out, folder, c)
    if (pooling := folder / "1_Pooling/config.json").exists():
        modes = json.loads(pooling.read_text())
        mode = next(POOLINGS[mode] for mode in POOLINGS if modes.get(f"pooling_mode_{mode}"))
        out.add_pooling_type(gguf.PoolingType[mode])
    if arch.endswith("bert"):
        save(out, convert_bert(out, c, source))
        return
    add_sizes(out, c, c.head_dim)
    add_rope(out, c, c.head_dim)
    head = source.pop("lm_head.weight", None)
    source = {"model." + name.removeprefix("model."): w for name, w in source.items()}
    tensors = rename(source, arch, c.num_hidden_layers, {})
    if arch == "gemma-embedding":
        convert_gemma(out, folder, tensors, as_ollama)
    elif not pooling.exists():
        rows = tensors["token_embd.weight"] if head is None else head
        tensors["cls.output.weight"] = np.stack([rows[tokens.index(t)] for t in ("yes", "no")])
        out.add_pooling_type(gguf.PoolingType.RANK)
        out.add_classifier_output_labels(["yes", "no"])
        out.add_chat_template([{"name": "rerank", "template": question}])
    save(out, tensors)
