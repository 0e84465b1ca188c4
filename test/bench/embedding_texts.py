"""What the benchmarks of embeddings share."""

import argparse
import random
import statistics

WORDS = "the small boards on a shelf share one large model and answer in turn over their switch"
MEAN_WORDS = {"sentences": 20, "passages": 150}


def make_texts(mean: int, words: int) -> list[str]:
    rng = random.Random(1)
    lengths = (rng.randint(mean // 2, mean * 3 // 2) for _ in range(words // mean))
    return [" ".join(rng.choices(WORDS.split(), k=n)) for n in lengths]


def batch_sizes(texts: list[str]) -> list[int]:
    """Returns those to try for llama.cpp, which needs a whole text in one batch."""
    longest = max(len(text.split()) for text in texts) + 8
    return [batch for batch in (64, 128, 256, 512) if batch >= longest]


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("models", nargs="+", help="GGUF files")
    parser.add_argument("--goclust", default="bin/goclust")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--words", type=int, default=10000, help="in a round")
    return parser


def spread(values: list[float], digits: int) -> str:
    middle, low, high = statistics.median(values), min(values), max(values)
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def report(case: str, settings: str, rounds: list[tuple[float, float, float]]) -> None:
    """A round has the speeds of the peer, of one rank and of two."""
    theirs, one, two = (list(speeds) for speeds in zip(*rounds, strict=True))
    print(f"{case}: the peer {spread(theirs, 0)} with {settings}")
    print(f"  one rank {spread(one, 0)}, {spread([b / a for a, b, _ in rounds], 2)} times")
    print(f"  two ranks {spread(two, 0)}, {spread([c / b for _, b, c in rounds], 2)} times")
