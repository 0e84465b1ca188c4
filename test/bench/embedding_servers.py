#!/usr/bin/env python3
"""Compares "goclust serve" with a llama-server at /v1/embeddings, in interleaved rounds.

Each program has one thread for each rank, and gets a round's texts in one request. The peer
has its fastest batch size, number of slots and kind of attention.
"""

import http.client
import itertools
import json
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from embedding_texts import MEAN_WORDS, batch_sizes, make_parser, make_texts, report


def speed(port: int, texts: list[str]) -> float:
    body = json.dumps({"input": texts, "encoding_format": "base64"})
    connection, start = http.client.HTTPConnection("127.0.0.1", port), time.perf_counter()
    connection.request("POST", "/v1/embeddings", body, {"Content-Type": "application/json"})
    answer = connection.getresponse().read()
    seconds = time.perf_counter() - start
    connection.close()
    if len(json.loads(answer).get("data", [])) != len(texts):
        raise ConnectionError(answer[:200])
    return len(texts) / seconds


@contextmanager
def serving(command: list[str]) -> Iterator[int]:
    """Yields the port, which the command's last word has a place for."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*command[:-1], command[-1].format(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(300):
                with suppress(ConnectionError):
                    speed(port, ["ready"])
                    break
                time.sleep(0.1)
            else:
                raise TimeoutError(f"{command} gives no embeddings; run it by hand to see why")
            yield port
        finally:
            server.terminate()


def best_speed(command: list[str], texts: list[str], tries: int = 1) -> float:
    with serving(command) as port:
        speed(port, texts[:16])
        return max(speed(port, texts) for _ in range(tries))


def fastest_peer(program: str, model: str, texts: list[str]) -> list[str]:
    commands = [
        [program, "-m", model]
        + f"--embeddings -t 1 -b {batch} -ub {batch} -np {slots} -c {slots * batch}".split()
        + ["-fa", flash, "--host", "127.0.0.1", "--port", "{}"]
        for batch, slots, flash in itertools.product(batch_sizes(texts), (1, 4, 16), ("on", "off"))
    ]
    return max(commands, key=lambda c: best_speed(c, texts[: max(16, len(texts) // 8)], tries=2))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--server", required=True, help="a llama-server, compiled for this CPU")
    args = parser.parse_args()
    for model, (kind, mean) in itertools.product(args.models, MEAN_WORDS.items()):
        texts = make_texts(mean, args.words)
        peer = fastest_peer(args.server, model, texts)
        one = [args.goclust, "serve", "-m", model, "-t", "1", "--listen", "127.0.0.1:{}"]
        two = [args.goclust, "launch", "-n", "2", *one]
        rounds = [
            (best_speed(peer, texts), best_speed(one, texts), best_speed(two, 2 * texts))
            for _ in range(args.rounds)
        ]
        report(f"{model}, {kind}", " ".join(peer[3:-4]), rounds)


if __name__ == "__main__":
    main()
