"""Hugging Face's tokenizers, as the reference for peers_test.go.

reference.py DIR reads texts and patterns as JSON, trains a tokenizer of each
shape into a folder under DIR, and prints what each makes of the texts.
reference.py --cached NAME does the last step for a model in the hub's cache.
"""

import json
import sys
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache
from tokenizers import AddedToken, Regex, Tokenizer, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

CONTROL = ["<unk>", "<s>", "</s>"]
USER = [
    AddedToken("<tool>", normalized=False),
    AddedToken("<tool>x", normalized=False),
    AddedToken("<left>", normalized=False, lstrip=True),
    AddedToken("<right>", normalized=False, rstrip=True),
    AddedToken("zz", normalized=False, single_word=True),
]


def finish(tokenizer: Tokenizer) -> Tokenizer:
    tokenizer.add_special_tokens([*CONTROL, "<|im_end|>"])
    tokenizer.add_tokens(USER)
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", 1)]
    )
    return tokenizer


def train(texts: list[str], splitter: pre.PreTokenizer, **options: object) -> dict[str, Any]:
    """Return a BPE model's section of tokenizer.json."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = splitter
    trainer = trainers.BpeTrainer(vocab_size=3000, show_progress=False, **options)
    # Spellings of control tokens must not become reachable by merging.
    tokenizer.train_from_iterator([t.replace("<", "") for t in texts], trainer)
    model: dict[str, Any] = json.loads(tokenizer.to_str())["model"]
    return model


def bpe(model: dict[str, Any], **options: object) -> Tokenizer:
    merges = [(left, right) for left, right in model["merges"]]
    return Tokenizer(models.BPE(model["vocab"], merges, **options))


def sentencepiece_shapes(texts: list[str]) -> dict[str, Tokenizer]:
    reserved = CONTROL + [f"<0x{b:02X}>" for b in range(256)]
    legacy = norm.Sequence([norm.Prepend("▁"), norm.Replace(" ", "▁")])
    shapes = {}
    for words in (True, False):
        splitter = pre.Metaspace(split=words)
        model = train(texts, splitter, special_tokens=reserved, limit_alphabet=120)
        for form in ("legacy", "no-bytes", "first", "always", "never", "split", "gemma"):
            tokenizer = bpe(
                model,
                unk_token="<unk>",
                fuse_unk=True,
                byte_fallback=form != "no-bytes",
            )
            if form in ("legacy", "no-bytes"):
                tokenizer.normalizer = legacy
            elif form == "gemma":
                tokenizer.normalizer = norm.Replace(" ", "▁")
                tokenizer.pre_tokenizer = pre.Split(" ", "merged_with_previous")
            elif form == "split":
                tokenizer.pre_tokenizer = pre.Metaspace()
            else:
                tokenizer.pre_tokenizer = pre.Metaspace("▁", form, split=False)
            shapes[f"{form}-{'words' if words else 'phrases'}"] = finish(tokenizer)
    return shapes


def byte_level_shapes(texts: list[str], families: dict[str, list[str]]) -> dict[str, Tokenizer]:
    unsplit = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    gpt2 = pre.ByteLevel(add_prefix_space=False)
    # Merges that cross words make a wrong split show in the ids.
    model = train(
        texts,
        unsplit,
        special_tokens=CONTROL,
        initial_alphabet=pre.ByteLevel.alphabet(),
    )
    splitters = {
        name: [*(pre.Split(Regex(p), "isolated") for p in patterns), unsplit]
        for name, patterns in families.items()
    }
    words = Regex(families["gpt-4o"][0])
    splitters |= {
        "inverted": [pre.Split(words, "removed", invert=True), unsplit],
        "prefix-space": [pre.ByteLevel(add_prefix_space=True)],
        "punctuation": [pre.Punctuation("contiguous"), pre.Digits(), gpt2],
    }
    shapes = {}
    for name, steps in splitters.items():
        tokenizer = bpe(model, ignore_merges=name == "llama-bpe")
        tokenizer.pre_tokenizer = pre.Sequence(steps)
        if name == "qwen2":
            tokenizer.normalizer = norm.NFC()
        shapes[name] = finish(tokenizer)
    return shapes


def encode(folder: Path, texts: list[str]) -> dict[str, Any]:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    special = [tokenizer.encode(t, add_special_tokens=False).ids for t in texts]
    tokenizer.encode_special_tokens = True
    plain = [tokenizer.encode(t).ids for t in texts]
    return {"dir": str(folder), "special": special, "plain": plain}


def main() -> None:
    request = json.load(sys.stdin)
    texts = request["texts"]
    folders = []
    if sys.argv[1] == "--cached":
        path = try_to_load_from_cache(sys.argv[2], "tokenizer.json")
        if isinstance(path, str):
            folders.append(Path(path).parent)
    else:
        shapes = sentencepiece_shapes(texts)
        shapes |= byte_level_shapes(texts, request["families"])
        for name, tokenizer in shapes.items():
            folder = Path(sys.argv[1], name)
            folder.mkdir()
            tokenizer.save(str(folder / "tokenizer.json"))
            folders.append(folder)
    json.dump([encode(folder, texts) for folder in folders], sys.stdout)


if __name__ == "__main__":
    main()
