#!/usr/bin/env python3
"""Compares goclust's texts a second with those of llama-cpp-python, in interleaved rounds.

Each program has one thread for each rank. Of llama.cpp only llama_decode is timed, at the
fastest of some batch sizes, with and without flash attention. Of goclust all of "goclust
embed" after the load is timed.
"""

import argparse
import random
import re
import statistics
import subprocess
import time
from functools import partial

import llama_cpp

WORDS = "the small boards on a shelf share one large model and answer in turn over their switch"
MEAN_WORDS = {"sentences": 20, "passages": 150}


def make_texts(mean: int, words: int) -> list[str]:
    rng = random.Random(1)
    lengths = (rng.randint(mean // 2, mean * 3 // 2) for _ in range(words // mean))
    return [" ".join(rng.choices(WORDS.split(), k=n)) for n in lengths]


def time_goclust(program: str, model: str, ranks: int, texts: list[str]) -> float:
    command = [program, "launch", "-n", str(ranks), program] if ranks > 1 else [program]
    command += ["embed", "-m", model, "-t", "1", "-f", "-"]
    done = subprocess.run(
        command, input="\n".join(texts), capture_output=True, text=True, check=True
    )
    return float(re.findall(r"([\d.]+) a second", done.stderr)[0])


class Peer:
    def __init__(self, model: str, batch: int, flash: bool) -> None:
        self.settings, self.seconds = f"batch {batch}, flash attention {flash}", 0.0
        sizes = {"n_ctx": batch, "n_batch": batch, "n_ubatch": batch}
        sizes |= {"n_threads": 1, "n_threads_batch": 1}
        self.model = llama_cpp.Llama(
            model, embedding=True, flash_attn=flash, verbose=False, **sizes
        )
        self.decode, self.model._ctx.decode = self.model._ctx.decode, self.timed_decode

    def timed_decode(self, batch: object) -> None:
        start = time.perf_counter()
        self.decode(batch)
        self.seconds += time.perf_counter() - start

    def speed(self, texts: list[str]) -> float:
        self.seconds = 0
        self.model.embed(texts)
        return len(texts) / self.seconds


def fastest_peer(model: str, texts: list[str]) -> Peer:
    longest = max(len(text.split()) for text in texts) + 8
    batches = [batch for batch in (64, 128, 256, 512) if batch >= longest]
    peers = [Peer(model, batch, flash) for batch in batches for flash in (False, True)]
    some = texts[: max(8, len(texts) // 10)]
    return max(peers, key=lambda peer: max(peer.speed(some), peer.speed(some)))


def spread(values: list[float], digits: int) -> str:
    middle, low, high = statistics.median(values), min(values), max(values)
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", help="GGUF files")
    parser.add_argument("--goclust", default="bin/goclust")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--words", type=int, default=10000, help="in a round")
    args = parser.parse_args()
    for model in args.models:
        for kind, mean in MEAN_WORDS.items():
            texts = make_texts(mean, args.words)
            peer, ours = fastest_peer(model, texts), partial(time_goclust, args.goclust, model)
            rounds = [
                (peer.speed(texts), ours(1, texts), ours(2, 2 * texts)) for _ in range(args.rounds)
            ]
            theirs, one, two = (list(speeds) for speeds in zip(*rounds, strict=True))
            print(f"{model}, {kind}: llama.cpp {spread(theirs, 0)} with {peer.settings}")
            print(f"  one rank {spread(one, 0)}, {spread([b / a for a, b, _ in rounds], 2)} times")
            print(f"  two ranks {spread(two, 0)}, {spread([c / b for _, b, c in rounds], 2)} times")


if __name__ == "__main__":
    main()
