"""Uses the server at a URL, which has SmolLM2 and a key, through the official client."""

import math
import sys
from typing import Any, Literal

import openai
from prometheus_client.parser import text_string_to_metric_families
from pydantic import BaseModel, Field

url, key = sys.argv[1:]
# Strict validation holds each answer to the types made from the API's specification.
client = openai.OpenAI(
    base_url=url + "/v1", api_key=key, max_retries=0, _strict_response_validation=True
)
[model] = client.models.list()
assert client.models.retrieve(model.id).id == "HuggingFaceTB/SmolLM2-135M-Instruct"


def asking(question: str, **more: object) -> dict[str, Any]:
    return {
        "model": model.id,
        "messages": [{"role": "user", "content": question}],
        "temperature": 0,
        **more,
    }


capital = asking("What is the capital of France?", logprobs=True, top_logprobs=2, stop=".")
# A prompt rounds differently when it is cached, so both answers below must find it there.
client.chat.completions.create(**capital, max_tokens=1)
whole = client.chat.completions.create(**capital)
choice = whole.choices[0]
assert "Paris" in choice.message.content and choice.finish_reason == "stop", whole
assert (
    b"".join(bytes(token.bytes) for token in choice.logprobs.content).decode()
    == choice.message.content + "."  # the stop string was generated too
)
assert all(
    t.token == t.top_logprobs[0].token and 0 < math.exp(t.logprob) <= 1
    for t in choice.logprobs.content
)

with client.chat.completions.stream(**capital, stream_options={"include_usage": True}) as stream:
    streamed = stream.get_final_completion()
assert streamed.choices[0].message.content == choice.message.content, streamed
assert (
    streamed.usage.total_tokens == whole.usage.total_tokens
    and streamed.usage.prompt_tokens_details.cached_tokens > 0
)

short = client.chat.completions.create(**asking("Tell me a story.", max_completion_tokens=3, n=2))
assert [c.finish_reason for c in short.choices] == [
    "length"
] * 2 and short.usage.completion_tokens == 6, short

counting: dict[str, Any] = {
    "model": model.id,
    "prompt": "1, 2, 3, 4,",
    "temperature": 0,
    "stop": ["7"],
    "logprobs": 1,
}
assert client.completions.create(**counting).choices[0].text == " 5, 6, "
# The client's type for these chunks forbids the null finish_reason that OpenAI sends too.
lenient = openai.OpenAI(base_url=client.base_url, api_key=key)
assert (
    "".join(c.choices[0].text for c in lenient.completions.create(**counting, stream=True))
    == " 5, 6, "
)


class Town(BaseModel):
    name: str = Field(max_length=20)
    size: Literal["small", "large"]


class Person(BaseModel):
    age: int = Field(ge=18, le=120)
    home: Town | None


parsed = client.chat.completions.parse(
    **asking("Ann is 34 and lives in Oslo. Describe her in JSON."), response_format=Person
)
assert isinstance(parsed.choices[0].message.parsed, Person), parsed

weather = asking(
    "Is it raining in Oslo?", tools=[openai.pydantic_function_tool(Town, name="weather")]
)
with client.chat.completions.stream(
    **weather, tool_choice="required", parallel_tool_calls=False
) as stream:
    calling = stream.get_final_completion().choices[0]
[call] = calling.message.tool_calls
assert calling.finish_reason == "tool_calls" and isinstance(call.function.parsed_arguments, Town), (
    calling
)
weather["messages"] += [
    calling.message,
    {"role": "tool", "tool_call_id": call.id, "content": "It is sunny."},
]
assert (
    client.chat.completions.create(**weather, tool_choice="none", max_tokens=5)
    .choices[0]
    .message.content
)

hints = {"store": True, "verbosity": "low", "reasoning_effort": "none"}
assert client.chat.completions.create(**asking("Hello", **hints)).choices
try:
    client.chat.completions.create(**asking("Hello", modalities=["audio"]))
    raise AssertionError("audio was accepted")
except openai.BadRequestError as error:
    assert error.param == "modalities", error
try:
    client.with_options(api_key="wrong").models.list()
    raise AssertionError("a wrong key was accepted")
except openai.AuthenticationError as error:
    assert error.code == "invalid_api_key", error

families = {
    f.name: f for f in text_string_to_metric_families(client.get(url + "/metrics", cast_to=str))
}
for name in "goclust_rank_compute_seconds", "goclust_rank_wait_seconds":
    assert [s.labels["rank"] for s in families[name].samples if s.value > 0] == ["0", "1"], (
        families[name]
    )
