"""What Hugging Face's tokenizers make of some texts, with the vocabularies of published encoders.

usage: encoders.py FOLDER MODEL... <TEXTS

Each is also written to FOLDER as a GGUF file, by the conventions of llama.cpp's converter.
"""

import base64
import json
import sys
from pathlib import Path
from typing import Any

import gguf
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer


def write_gguf(source: dict[str, Any], path: Path) -> None:
    model, out = source["model"], gguf.GGUFWriter(path, "bert")
    added = {token["id"] for token in source["added_tokens"]}
    if "unk_id" in model:
        tokens = [spelling for spelling, _ in model["vocab"]]
        out.add_tokenizer_model("t5")
        out.add_token_scores([score for _, score in model["vocab"]])
        out.add_precompiled_charsmap(base64.b64decode(source["normalizer"]["precompiled_charsmap"]))
        out.add_add_space_prefix(True)
        out.add_remove_extra_whitespaces(True)
    else:
        tokens = sorted(model["vocab"], key=model["vocab"].get)
    if "merges" in model:
        out.add_tokenizer_model("gpt2")
        out.add_tokenizer_pre("roberta-bpe")
        out.add_token_merges(model["merges"])
    if "<s>" in tokens[:1]:
        out.add_bos_token_id(0)
        out.add_eos_token_id(2)
        out.add_sep_token_id(2)
        out.add_unk_token_id(3)
        out.add_add_bos_token(True)
        out.add_add_eos_token(True)
    else:
        out.add_tokenizer_model("bert")
        tokens = [
            t if i in added else t[2:] if t.startswith("##") else "▁" + t
            for i, t in enumerate(tokens)
        ]
    out.add_token_list(tokens)
    out.add_token_types([3 if i in added else 1 for i in range(len(tokens))])
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.close()


def describe(name: str, texts: list[str], folder: Path) -> dict[str, Any]:
    file = Path(
        snapshot_download(name, allow_patterns=["tokenizer*.json", "config.json"]), "tokenizer.json"
    )
    converted = folder / (Path(name).name + ".gguf")
    write_gguf(json.loads(file.read_text()), converted)
    tokenizer = Tokenizer.from_file(str(file))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    pair = tokenizer.encode(texts[0], texts[1])
    ids = [tokenizer.encode(text).ids for text in texts]
    return {
        "dir": str(file.parent),
        "gguf": str(converted),
        "texts": ids,
        "pair": pair.ids,
        "types": pair.type_ids,
    }


if __name__ == "__main__":
    given = json.load(sys.stdin)
    json.dump({name: describe(name, given, Path(sys.argv[1])) for name in sys.argv[2:]}, sys.stdout)
