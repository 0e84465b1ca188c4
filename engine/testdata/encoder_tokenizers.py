"""Tokenizers of about one token for each letter, with the frames of each family of encoders."""

import string

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

LETTERS = string.ascii_lowercase + ",?"
ROBERTA = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
QWEN_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def word_pieces(_: str) -> PreTrainedTokenizerFast:
    special = {f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "cls", "sep")}
    tokens = [*special.values(), *LETTERS, *(f"##{letter}" for letter in LETTERS), "the"]
    t = Tokenizer(models.WordPiece({token: i for i, token in enumerate(tokens)}))
    t.normalizer, t.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    t.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    names = ["input_ids", "token_type_ids"]
    return PreTrainedTokenizerFast(tokenizer_object=t, model_input_names=names, **special)


def unigram(_: str) -> PreTrainedTokenizerFast:
    pieces = [(token, 0.0) for token in ROBERTA.values()]
    t = Tokenizer(models.Unigram(pieces + [(p, -3.0) for p in [*LETTERS, "▁", "▁the"]], 3))
    t.pre_tokenizer = pre_tokenizers.Metaspace()
    t.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    return PreTrainedTokenizerFast(tokenizer_object=t, sep_token="</s>", **ROBERTA)


def byte_level(model_type: str) -> PreTrainedTokenizerFast:
    merges = [("y", "e"), ("ye", "s"), ("n", "o")]
    marks = ["<|im_start|>", "<|im_end|>", "<|endoftext|>"]
    tokens = [*ROBERTA.values(), *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokens += [a + b for a, b in merges] + marks
    t = Tokenizer(models.BPE({token: i for i, token in enumerate(tokens)}, merges))
    t.add_special_tokens(marks)
    if model_type == "roberta":
        t.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        t.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
        return PreTrainedTokenizerFast(tokenizer_object=t, sep_token="</s>", **ROBERTA)
    words = pre_tokenizers.Split(Regex(QWEN_WORDS), "isolated")
    t.pre_tokenizer = pre_tokenizers.Sequence(
        [words, pre_tokenizers.ByteLevel(False, False, False)]
    )
    frame = "$A <|endoftext|>" if model_type == "qwen3" else "<s> $A </s>"
    ends = [(token, tokens.index(token)) for token in frame.split() if token != "$A"]
    t.post_processor = processors.TemplateProcessing(frame, special_tokens=ends)
    return PreTrainedTokenizerFast(tokenizer_object=t, **ROBERTA | {"eos_token": ends[-1][0]})
