#!/usr/bin/env python3
"""Times llama.cpp through llama-cpp-python, with llama-bench's flags and method."""

import argparse
import json
import random
import time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-m", required=True, help="the model")
    parser.add_argument("-o", choices=["json"])
    for flag, meaning in {
        "-t": "threads",
        "-p": "tokens of prompt to time",
        "-n": "tokens of decoding to time",
        "-d": "tokens already in the cache",
        "-r": "repetitions",
        "-fa": "1 for flash attention",
    }.items():
        parser.add_argument(flag, type=int, default=0, help=meaning)
    parser.add_argument("--no-warmup", action="store_true")
    args = parser.parse_args()

    start = time.perf_counter()
    import llama_cpp  # here, so that the time of Python's imports can be left out

    overhead = time.perf_counter() - start
    model = llama_cpp.Llama(
        args.m,
        n_ctx=args.d + args.p + args.n + 1,
        n_threads=args.t,
        n_threads_batch=args.t,
        flash_attn=bool(args.fa),
        verbose=False,
    )

    def feed(tokens: int) -> None:
        model.eval([random.randrange(model.n_vocab()) for _ in range(tokens)])

    def speed(steps: int) -> float:
        model.n_tokens = args.d
        start = time.perf_counter()
        if args.p:
            feed(args.p)
        for _ in range(steps):
            feed(1)
        return float((args.p + steps) / (time.perf_counter() - start))

    if args.d:
        feed(args.d)
    if not args.no_warmup:
        speed(min(args.n, 1))
    speeds = [speed(args.n) for _ in range(args.r)]
    print(json.dumps({"avg_ts": sum(speeds) / len(speeds), "overhead_s": overhead}))


if __name__ == "__main__":
    main()
