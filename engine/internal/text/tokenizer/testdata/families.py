"""transformers' tokenizers of Qwen3.5 and Gemma 4, as a reference.

families.py DIR reads texts as JSON, and trains a vocabulary of each family on
them. It saves each under DIR as a folder and as a GGUF file, and prints what
transformers makes of the texts. With templates, a Jinja source for each family,
it does the same for chats.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
from reference import train
from tokenizers import AddedToken
from tokenizers import pre_tokenizers as pre
from transformers import GemmaTokenizer, PreTrainedTokenizerBase, Qwen3_5Tokenizer

GEMMA_SHOWN = ["<|channel>", "<channel|>", "<|tool_call>", "<tool_call|>", "<|tool_response>"]
GEMMA_HIDDEN = ["<|turn>", "<turn|>", "<|think|>"]
ENDS = {
    "qwen35": ["<|endoftext|>", "<|im_end|>"],
    "gemma4": ["<eos>", "<turn|>", "<|tool_response>"],
}


def qwen35(texts: list[str]) -> PreTrainedTokenizerBase:
    unsplit = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    model = train(texts, unsplit, initial_alphabet=pre.ByteLevel.alphabet())
    tokenizer = Qwen3_5Tokenizer(
        vocab=model["vocab"],
        merges=[tuple(pair) for pair in model["merges"]],
        eos_token="<|im_end|>",
        extra_special_tokens=["<|im_start|>"],
    )
    shown = ["<think>", "</think>", "<tool_call>", "</tool_call>"]
    tokenizer.add_tokens([AddedToken(text, normalized=False) for text in shown])
    return tokenizer


def gemma4(texts: list[str]) -> PreTrainedTokenizerBase:
    reserved = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", *GEMMA_SHOWN, *GEMMA_HIDDEN]
    reserved += [f"<0x{b:02X}>" for b in range(256)]
    # As in the real one, tokens may span words, but line breaks join only each other.
    phrases = pre.Metaspace(prepend_scheme="never", split=False)
    splitter = pre.Sequence([pre.Split("\n", "contiguous"), phrases])
    texts = [text.replace("\0", "") for text in texts]  # llama.cpp cuts a token at a NUL
    model = train(texts, splitter, special_tokens=reserved, limit_alphabet=120)
    return GemmaTokenizer(
        vocab=model["vocab"],
        merges=[tuple(pair) for pair in model["merges"]],
        extra_special_tokens=GEMMA_SHOWN + GEMMA_HIDDEN,
    )


def write_gguf(name: str, tokenizer: PreTrainedTokenizerBase, folder: Path, path: Path) -> None:
    writer = gguf.GGUFWriter(path, name)
    if name == "gemma4":
        tokens, scores, types = map(list, zip(*gguf.LlamaHfVocab(folder).all_tokens(), strict=True))
        for index in tokenizer.convert_tokens_to_ids(GEMMA_SHOWN):
            types[index] = gguf.TokenType.USER_DEFINED
        writer.add_tokenizer_model("gemma4")
        writer.add_token_scores(scores)
        writer.add_add_space_prefix(False)
    else:
        tokens = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
        types = [gguf.TokenType.NORMAL] * len(tokens)
        for index, added in tokenizer.added_tokens_decoder.items():
            types[index] = gguf.TokenType.CONTROL if added.special else gguf.TokenType.USER_DEFINED
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre("qwen35")
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()


def describe(
    name: str, tokenizer: PreTrainedTokenizerBase, request: dict[str, Any]
) -> dict[str, Any]:
    folder, path = Path(sys.argv[1], name), Path(sys.argv[1], name + ".gguf")
    tokenizer.chat_template = request.get("templates", {}).get(name)
    tokenizer.save_pretrained(folder)
    write_gguf(name, tokenizer, folder, path)
    chats = [
        tokenizer.apply_chat_template(chat["messages"], return_dict=False, **chat["variables"])
        for chat in request.get("chats", [])
    ]
    return {
        "dir": str(folder),
        "gguf": str(path),
        "texts": [tokenizer.encode(text, add_special_tokens=False) for text in request["texts"]],
        "chats": chats,
        "ends": sorted(tokenizer.convert_tokens_to_ids(ENDS[name])),
    }


def main() -> None:
    request = json.load(sys.stdin)
    tokenizers = {"qwen35": qwen35(request["texts"]), "gemma4": gemma4(request["texts"])}
    json.dump({name: describe(name, t, request) for name, t in tokenizers.items()}, sys.stdout)


if __name__ == "__main__":
    main()
