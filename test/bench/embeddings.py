#!/usr/bin/env python3
"""Compares goclust's texts a second with those of llama-cpp-python, in interleaved rounds.

Each program has one thread for each rank. Of llama.cpp only llama_decode is timed, at the
fastest of some batch sizes, with and without flash attention. Of goclust all of "goclust
embed" after the load is timed.
"""

import re
import subprocess
import time
from functools import partial

import llama_cpp
from embedding_texts import MEAN_WORDS, batch_sizes, make_parser, make_texts, report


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
    peers = [Peer(model, batch, flash) for batch in batch_sizes(texts) for flash in (False, True)]
    some = texts[: max(8, len(texts) // 10)]
    return max(peers, key=lambda peer: max(peer.speed(some), peer.speed(some)))


def main() -> None:
    args = make_parser(__doc__).parse_args()
    for model in args.models:
        for kind, mean in MEAN_WORDS.items():
            texts = make_texts(mean, args.words)
            peer, ours = fastest_peer(model, texts), partial(time_goclust, args.goclust, model)
            rounds = [
                (peer.speed(texts), ours(1, texts), ours(2, 2 * texts)) for _ in range(args.rounds)
            ]
            report(f"{model}, {kind}", peer.settings, rounds)


if __name__ == "__main__":
    main()
