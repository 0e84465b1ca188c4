"""What transformers makes of texts with an encoder, for the engine's tests.

usage: encoders.py random OUT           writes small random models of each family into OUT
       encoders.py expect FOLDER OUT    writes what a trained model gives, as JSON
       encoders.py gguf FOLDER OUT      writes a trained BERT as a GGUF file

Each random model has a folder NAME, NAME.gguf and NAME.json, and may have other layouts.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from encoder_gguf import write_gguf
from encoder_tokenizers import byte_level, unigram, word_pieces
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedModel
from transformers import PreTrainedTokenizerBase as Tokenizer

QUERY = "how many boards share the model?"
TEXTS = [
    "a",
    "four small boards share the model",
    "the switch is on the shelf, and has five ports",
    "no board has room for all of it, so each one holds some layers and passes on what it has made",
]
TRAINED_TEXTS = [
    *TEXTS,
    "",
    "Größere Modelle laufen auf mehreren Rechnern. 四块小板共用一个模型。 Ça marche, déjà!",
    " ".join(f"Board {i} has {i * 7} layers." for i in range(150)),
]
QWEN_QUESTION = (
    "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query and "
    'the Instruct provided. Note that the answer can only be "yes" or "no".<|im_end|>\n'
    "<|im_start|>user\n<Instruct>: Given a web search query, retrieve relevant passages that "
    "answer the query\n<Query>: {query}\n<Document>: {document}<|im_end|>\n"
    "<|im_start|>assistant\n<think>\n\n</think>\n\n"
)


def read(path: Path) -> Any:  # noqa: ANN401
    return json.loads(path.read_text()) if path.exists() else {}


def write(path: Path, content: object) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


def after_transformer(folder: Path, states: torch.Tensor) -> torch.Tensor:
    """Follows modules.json, as sentence-transformers does."""
    for module in read(folder / "modules.json")[1:]:
        config = read(folder / module["path"] / "config.json")
        match module["type"].split(".")[-1]:
            case "Pooling" if config.get("pooling_mode_cls_token"):
                states = states[0]
            case "Pooling" if config.get("pooling_mode_lasttoken"):
                states = states[-1]
            case "Pooling" if config.get("pooling_mode_max_tokens"):
                states = states.max(0).values
            case "Pooling":
                states = states.mean(0)
            case "Dense":
                own = load_file(folder / module["path"] / "model.safetensors")
                states = own["linear.weight"] @ states + own.get("linear.bias", 0)
                if config["activation_function"].endswith("Tanh"):
                    states = states.tanh()
            case "Normalize":
                states = states / states.norm()
    return states


def expect(model: PreTrainedModel, tokenizer: Tokenizer, folder: Path, texts: list[str]) -> object:
    length = read(folder / "sentence_bert_config.json").get("max_seq_length", 512)
    results, tokens = [], 0
    for text in texts:
        if type(model).__name__.endswith("CausalLM"):
            question = QWEN_QUESTION.format(query=QUERY, document=text)
            inputs = tokenizer(question, add_special_tokens=False, return_tensors="pt")
            answers = tokenizer.convert_tokens_to_ids(["yes", "no"])
            results.append(model(**inputs).logits[0, -1, answers].softmax(0)[:1])
        elif type(model).__name__.endswith("Classification"):
            inputs = tokenizer(
                [QUERY], [text], truncation=True, max_length=length, return_tensors="pt"
            )
            results.append(model(**inputs).logits[0])
        else:
            inputs = tokenizer(text, truncation=True, max_length=length, return_tensors="pt")
            results.append(after_transformer(folder, model(**inputs).last_hidden_state[0]))
        tokens += inputs["input_ids"].shape[1]
    return {"query": QUERY, "texts": texts, "tokens": tokens, "want": [r.tolist() for r in results]}


def write_modules(folder: Path, width: int, pooling: str, dense: list[tuple[int, str]]) -> None:
    """Dense layers with a Tanh also have a bias."""
    modules = [("", "Transformer"), ("1_Pooling", "Pooling")]
    write(folder / "1_Pooling/config.json", {f"pooling_mode_{pooling}": True})
    for outputs, activation in dense:
        path = f"{len(modules)}_Dense"
        layer = torch.nn.Linear(width, outputs, bias=activation == "Tanh")
        config = {"in_features": width, "out_features": outputs, "bias": activation == "Tanh"}
        write(folder / path / "config.json", config | {"activation_function": f"nn.{activation}"})
        tensors = {f"linear.{name}": w for name, w in layer.state_dict().items()}
        save_file(tensors, folder / path / "model.safetensors")
        modules.append((path, "Dense"))
        width = outputs
    modules.append((f"{len(modules)}_Normalize", "Normalize"))
    listed = [{"path": p, "type": f"sentence_transformers.models.{kind}"} for p, kind in modules]
    write(folder / "modules.json", listed)


def write_nomic_as_published(folder: Path) -> None:
    """Its makers' config has GPT-2's keys. transformers saves their names for tensors."""
    own, c = Path(f"{folder}-published"), read(folder / "config.json")
    shutil.copytree(folder, own)
    sizes = {"n_embd": "hidden_size", "n_head": "num_attention_heads"}
    sizes |= {"n_inner": "intermediate_size", "n_layer": "num_hidden_layers"}
    config = {key: c[usual] for key, usual in sizes.items()}
    config |= {key: c[key] for key in ("architectures", "model_type", "vocab_size")}
    config |= {"activation_function": "swiglu", "layer_norm_epsilon": 1e-12, "n_positions": 8192}
    config |= {"rotary_emb_base": 1000, "rotary_emb_fraction": 1.0, "rotary_emb_scale_base": None}
    config |= {"max_trained_positions": 2048, "pad_vocab_size_multiple": 64, "type_vocab_size": 2}
    config |= {"summary_activation": None, "summary_type": "cls_index", "attn_pdrop": 0.0}
    for key in ["dense_seq_output", "fused_bias_fc", "fused_dropout_add_ln", "scale_attn_weights"]:
        config[key] = True
    for key in [
        "causal",
        "mlp_fc1_bias",
        "parallel_block",
        "prenorm",
        "qkv_proj_bias",
        "use_rms_norm",
    ]:
        config[key] = False
    write(own / "config.json", config)


RANKER = {"num_labels": 1}
ROBERTA = {"pad_token_id": 1, "type_vocab_size": 1, "layer_norm_eps": 1e-5}
QWEN = {"num_key_value_heads": 2, "head_dim": 32}
GEMMA = QWEN | {"query_pre_attn_scalar": 32, "sliding_window": 16, "num_hidden_layers": 7}
GEMMA |= {"use_bidirectional_attention": True}

# Each has a class, a tokenizer, its settings, a pooling unless it ranks, and dense layers.
MODELS: dict[str, tuple[str, Any, dict[str, Any], str, list[tuple[int, str]]]] = {
    "bert": ("BertModel", word_pieces, {}, "mean_tokens", []),
    "bert-dense": ("BertModel", word_pieces, {}, "max_tokens", [(40, "Tanh")]),
    "bert-ranker": ("BertForSequenceClassification", word_pieces, RANKER, "", []),
    "roberta": ("RobertaModel", byte_level, ROBERTA, "mean_tokens", []),
    "xlmr": ("XLMRobertaModel", unigram, ROBERTA, "cls_token", []),
    "xlmr-ranker": ("XLMRobertaForSequenceClassification", unigram, ROBERTA | RANKER, "", []),
    "nomic": ("NomicBertModel", word_pieces, {}, "mean_tokens", []),
    "gemma": (
        "Gemma3TextModel",
        byte_level,
        GEMMA,
        "mean_tokens",
        [(160, "Identity"), (96, "Identity")],
    ),
    "qwen3": ("Qwen3Model", byte_level, QWEN, "lasttoken", []),
    "qwen3-reranker": ("Qwen3ForCausalLM", byte_level, QWEN, "", []),
    "qwen3-reranker-tied": (
        "Qwen3ForCausalLM",
        byte_level,
        QWEN | {"tie_word_embeddings": True},
        "",
        [],
    ),
}


def write_random(folder: Path) -> None:
    name, make_tokenizer, settings, pooling, dense = MODELS[folder.name]
    torch.manual_seed(1)
    kind = getattr(transformers, name)
    tokenizer = make_tokenizer(kind.config_class.model_type)
    sizes = {"hidden_size": 96, "intermediate_size": 128, "num_attention_heads": 6}
    sizes |= {"num_hidden_layers": 3, "max_position_embeddings": 512, "vocab_size": len(tokenizer)}
    model = kind(kind.config_class(initializer_range=0.1, **(sizes | settings))).eval()
    for weights in model.parameters():
        if weights.ndim == 1:
            weights += 0.3 * torch.randn_like(weights)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    if folder.name == "qwen3":  # its makers' config names the class that has a language head
        config = read(folder / "config.json")
        write(folder / "config.json", config | {"architectures": ["Qwen3ForCausalLM"]})
    if pooling:
        write_modules(folder, 96, pooling, dense)
    write(Path(f"{folder}.json"), expect(model, tokenizer, folder, TEXTS))
    if folder.name == "nomic":
        write_nomic_as_published(folder)
    if folder.name == "gemma":
        write_gguf(model, folder, Path(f"{folder}-ollama.gguf"), as_ollama=True)
    if folder.name != "bert-dense":
        write_gguf(model, folder, Path(f"{folder}.gguf"), QWEN_QUESTION)


def main(command: str, folder: str, out: str = "") -> None:
    torch.set_grad_enabled(False)
    if command == "random":
        for name in MODELS:
            write_random(Path(folder, name))
        return
    name = AutoConfig.from_pretrained(folder).architectures[0]
    model = getattr(transformers, name, AutoModel).from_pretrained(folder, dtype=torch.float32)
    if command == "gguf":
        write_gguf(model, Path(folder), Path(out))
        return
    tokenizer = AutoTokenizer.from_pretrained(folder)
    write(Path(out), expect(model, tokenizer, Path(folder), TRAINED_TEXTS))


if __name__ == "__main__":
    main(*sys.argv[1:])
