"""Uses a server's encoders, beside its chat model, through the makers' own clients."""

import math
import sys

import httpx
import ollama
import openai

url, key = sys.argv[1:]
client = openai.OpenAI(base_url=url + "/v1", api_key=key)
headers = {"Authorization": "Bearer " + key}
llama = ollama.Client(url, headers=headers)
TEXTS = ["A cat sat on the mat.", "A kitten rested on the rug.", "Interest rates rose in March."]
LONG = "word " * 400


def dot(a: list[float], b: list[float]) -> float:
    return sum(x * y for x, y in zip(a, b, strict=True))


def refused(call: object, words: str) -> None:
    assert callable(call)
    try:
        call()
    except (openai.BadRequestError, ollama.ResponseError) as e:
        assert e.status_code == 400 and words in f"{e} {getattr(e, 'code', None)}", e
    else:
        raise AssertionError(f"no refusal with {words}")


kinds = {m.id: m.to_dict()["kind"] for m in client.models.list()}
assert kinds == {"chat": "generation", "vectors": "embedding", "ranks": "reranking"}, kinds
assert llama.show("vectors").capabilities == ["embedding"]

# The client asks for base64 unless it is told otherwise.
answer = client.embeddings.create(model="vectors", input=TEXTS)
cat, kitten, rates = vectors = [item.embedding for item in answer.data]
assert len(cat) == 384 and math.isclose(dot(cat, cat), 1, abs_tol=1e-5)
assert dot(cat, kitten) > 0.5 and dot(cat, rates) < 0.1
assert answer.usage.prompt_tokens == answer.usage.total_tokens == 26, answer.usage
floats = client.embeddings.create(model="vectors", input=TEXTS[0], encoding_format="float")
assert math.isclose(dot(floats.data[0].embedding, cat), 1, abs_tol=1e-6)
tokens = [101, 1037, 4937, 2938, 2006, 1996, 13523, 1012, 102]
for given in (tokens, [tokens]):
    assert client.embeddings.create(model="vectors", input=given).data[0].embedding == cat
short = client.embeddings.create(model="vectors", input=TEXTS, dimensions=64).data[2].embedding
assert len(short) == 64 and math.isclose(dot(short, short), 1, abs_tol=1e-5)
refused(lambda: client.embeddings.create(model="vectors", input=LONG), "context_length_exceeded")
cut = client.embeddings.create(model="vectors", input=LONG, extra_body={"truncate": True})
assert cut.usage.prompt_tokens == 256

answered = llama.embed("vectors", TEXTS)
assert answered.prompt_eval_count == 26
for got, want in zip(answered.embeddings, vectors, strict=True):
    assert math.isclose(dot(list(got), want), 1, abs_tol=1e-6)
assert math.isclose(
    dot(list(llama.embeddings("vectors", TEXTS[0]).embedding), cat), 1, abs_tol=1e-6
)
assert len(llama.embed("vectors", LONG, truncate=True, dimensions=8).embeddings[0]) == 8
assert llama.embed("vectors").embeddings == []
refused(lambda: llama.embed("vectors", LONG), "truncate")

question = {"query": "What happened to rates?", "documents": TEXTS, "top_n": 2}
results = httpx.post(url + "/v1/rerank", json=question, headers=headers, timeout=60).json()
assert [len(results["results"]), results["results"][0]["index"]] == [2, 2], results

hello = [{"role": "user", "content": "Hello"}]
assert client.completions.create(model="chat", prompt="Hello", max_tokens=2).choices
refused(lambda: client.embeddings.create(model="chat", input="a"), "wrong_kind_of_model")
refused(lambda: llama.embed("ranks", "a"), "/v1/rerank")
refused(lambda: llama.chat("vectors", hello), "/api/embed")
