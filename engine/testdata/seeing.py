"""What transformers makes of prompts with images, for the engine's tests.

usage: seeing.py random FOLDER CONFIGS    writes a model for each of a JSON object's configs
       seeing.py trained FOLDER MODEL     takes the model in a folder

Each gets NAME.json, with a prompt, its pictures and its tokens, and NAME.logits for the last
of those. A random one is written as NAME and NAME-renamed, with the old and the new names of
its tensors, as NAME.gguf with NAME-mmproj.gguf, and but for SmolVLM as NAME-ollama.gguf.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers as tf
from family import random_model
from PIL import Image
from to_mmproj import FIRST_MARK, write_files
from tokenizers import Tokenizer, decoders, models, normalizers

ANSWER = 6  # rows of logits
ROWS = [f"<row_{row}_col_{column}>" for row in (1, 2, 3) for column in (1, 2, 3)]
GEMMA4 = {
    "image_token": "<|image|>",
    "boi_token": "<|image>",
    "eoi_token": "<image|>",
    "audio_token": "<|audio|>",
    "boa_token": "<|audio>",
    "eoa_token": "<audio|>",
    "video_token": "<|video|>",
}
# Each family's special tokens, by the names that its processor knows them by.
MARKS = {
    "gemma3": {
        "image_token": "<image_soft_token>",
        "boi_token": "<start_of_image>",
        "eoi_token": "<end_of_image>",
    },
    "gemma4": GEMMA4,
    "qwen3_5": {
        "image_token": "<|image_pad|>",
        "video_token": "<|video_pad|>",
        "vision_start_token": "<|vision_start|>",
        "vision_end_token": "<|vision_end|>",
    },
    "idefics3": {
        "image_token": "<image>",
        "fake_image_token": "<fake_token_around_image>",
        "global_image_token": "<global-img>",
        "end_of_utterance_token": "<end_of_utterance>",
    }
    | {f"row{i}_token": row for i, row in enumerate(ROWS)},
}


def family_of(model_type: str) -> str:
    kin = {"qwen3_5_moe": "qwen3_5", "gemma4_unified": "gemma4", "smolvlm": "idefics3"}
    return "qwen3_5" if model_type == "qwen4_exp" else kin.get(model_type, model_type)


def make_tokenizer(marks: dict[str, str]) -> tf.PreTrainedTokenizerFast:
    """Returns one in which each byte is a token."""
    tokens = ["<pad>", "<s>", "</s>", *(f"<0x{i:02X}>" for i in range(256)), *marks.values()]
    assert tokens.index(marks["image_token"]) == FIRST_MARK
    bytewise = Tokenizer(models.BPE({t: i for i, t in enumerate(tokens)}, [], byte_fallback=True))
    bytewise.normalizer = normalizers.Replace(" ", "▁")
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    bytewise.decoder = decoders.Sequence(steps)
    return tf.PreTrainedTokenizerFast(
        tokenizer_object=bytewise,
        pad_token="<pad>",
        bos_token="<s>",
        eos_token="</s>",
        extra_special_tokens=marks,
    )


def make_processor(c: tf.PreTrainedConfig) -> tf.ProcessorMixin:
    family, v = family_of(c.model_type), c.vision_config
    tokenizer = make_tokenizer(MARKS[family])
    if family == "gemma3":
        images = tf.Gemma3ImageProcessor(size={"height": v.image_size, "width": v.image_size})
        return tf.Gemma3Processor(images, tokenizer, image_seq_length=c.mm_tokens_per_image)
    if family == "qwen3_5":
        images = tf.Qwen2VLImageProcessor(
            patch_size=v.patch_size,
            size={"shortest_edge": 1 << 12, "longest_edge": 1 << 16},
            image_mean=[0.4, 0.5, 0.6],
            image_std=[0.6, 0.4, 0.5],
        )
        return tf.Qwen3VLProcessor(images, tokenizer, tf.Qwen3VLVideoProcessor())
    if family == "idefics3":
        images = tf.Idefics3ImageProcessor(
            size={"longest_edge": 3 * v.image_size}, max_image_size={"longest_edge": v.image_size}
        )
        tokens = (v.image_size // v.patch_size // c.scale_factor) ** 2
        return tf.Idefics3Processor(images, tokenizer, image_seq_len=tokens)
    stem = "Gemma4Unified" if c.model_type == "gemma4_unified" else "Gemma4"
    return getattr(tf, stem + "Processor")(
        getattr(tf, stem + "AudioFeatureExtractor")(),
        getattr(tf, stem + "ImageProcessor")(),
        tokenizer,
        getattr(tf, stem + "VideoProcessor")(),
    )


def perturb(name: str, weights: torch.Tensor) -> None:
    """Gives a tensor of a tower values under which each step matters."""
    if name.endswith(("_min", "_max")):
        weights.uniform_(0.8, 1.6).mul_(-1 if name.endswith("_min") else 1)
    elif "std_" in name:
        weights.uniform_(0.5, 8)
    elif weights.ndim == 1:
        weights += 0.3 * torch.randn_like(weights)
        if name.endswith("k_norm.weight"):
            weights *= 1.5 / len(weights) ** 0.5  # nothing else scales the scores
    elif "pos_emb" in name or "position_emb" in name:
        weights.normal_(std=0.5)
    else:
        weights.normal_(std=weights[0].numel() ** -0.5)


def make_model(settings: dict[str, Any]) -> tuple[tf.PreTrainedModel, tf.PreTrainedModel]:
    """Returns a whole model, and its language model by itself."""
    text = random_model(settings["text_config"])
    settings |= {"text_config": text.config, "image_token_id": FIRST_MARK}
    settings |= {"video_token_id": FIRST_MARK + 20, "audio_token_id": FIRST_MARK + 21}
    config = tf.AutoConfig.for_model(
        **settings, tie_word_embeddings=text.config.tie_word_embeddings
    )
    whole = tf.AutoModelForImageTextToText.from_config(config, attn_implementation="eager")
    for name, weights in whole.state_dict().items():
        if weights.is_floating_point():
            perturb(name, weights)
    inner = getattr(whole.model, "language_model", None) or whole.model.text_model
    inner.load_state_dict(text.model.state_dict())
    whole.lm_head.load_state_dict(text.lm_head.state_dict())
    return whole, text


def draw(path: Path, width: int, height: int) -> Image.Image:
    """Draws soft blots with noise on them, so that both places and resampling matter."""
    rng = np.random.default_rng(width)
    blots = Image.fromarray(rng.integers(0, 256, (7, 9, 3), np.uint8)).resize((width, height))
    noisy = np.asarray(blots) + rng.integers(-60, 60, (height, width, 3))
    picture = Image.fromarray(noisy.clip(0, 255).astype(np.uint8))
    picture.save(path)
    return picture


def write_case(
    base: Path,
    model: tf.PreTrainedModel,
    processor: tf.ProcessorMixin,
    prompt: str,
    sizes: list[tuple[int, int]],
) -> None:
    paths = [base.with_name(f"{width}x{height}.png") for width, height in sizes]
    pictures = [draw(path, *size) for path, size in zip(paths, sizes, strict=True)]
    inputs = processor(images=[pictures], text=[prompt], return_tensors="pt")
    with torch.no_grad():
        logits = model.eval()(**inputs).logits[0, -ANSWER:]
    Path(f"{base}.logits").write_bytes(logits.numpy().tobytes())
    case = {
        "Prompt": prompt,
        "Pictures": [str(path) for path in paths],
        "Tokens": inputs["input_ids"][0].tolist(),
    }
    Path(f"{base}.json").write_text(json.dumps(case))


def write_random(base: Path, settings: dict[str, Any]) -> None:
    whole, text = make_model(settings)
    processor, family = make_processor(whole.config), family_of(whole.config.model_type)
    whole.save_pretrained(base)
    processor.save_pretrained(base)
    # As published, the image processor has a file of its own.
    whole.save_pretrained(f"{base}-renamed", save_original_format=False)
    processor.image_processor.save_pretrained(f"{base}-renamed")
    processor.tokenizer.save_pretrained(f"{base}-renamed")
    write_files(whole, text, processor.image_processor, list(MARKS[family].values()), base)
    mark = {
        "gemma3": "<start_of_image>",
        "qwen3_5": "<|vision_start|><|image_pad|><|vision_end|>",
    }.get(family, MARKS[family]["image_token"])
    prompt = f"<s>Here{mark}and_there{mark}How_do_they_differ?"
    write_case(base, whole, processor, prompt, [(500, 350), (37, 83)])


def main(command: str, folder: str, argument: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    if command == "random":
        for name, settings in json.loads(argument).items():
            write_random(Path(folder, name), settings)
        return
    model = tf.AutoModelForImageTextToText.from_pretrained(argument, dtype=torch.float32)
    prompt = (
        "<|im_start|>User:<image>What is it?<end_of_utterance>\nAssistant: It is a blur of colours"
    )
    processor = tf.AutoProcessor.from_pretrained(argument)
    write_case(Path(folder, "trained"), model, processor, prompt, [(640, 300)])


if __name__ == "__main__":
    main(*sys.argv[1:])
