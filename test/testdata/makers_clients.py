"""Uses SmolLM2 at a URL through the clients of OpenAI, Anthropic and Ollama.

Each streams a chat, makes a round trip through a tool, and gets a structured answer.
"""

import json
import sys
from typing import Literal

import anthropic
import ollama
import openai
from pydantic import BaseModel

url, key = sys.argv[1:]
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CAPITAL = [{"role": "user", "content": "What is the capital of France? Answer in one sentence."}]
WEATHER = [{"role": "user", "content": "What is the weather in Oslo?"}]


class Place(BaseModel):
    city: Literal["Oslo", "Paris", "Rome"]


def check_responses() -> None:
    # Strict validation holds each answer to the types made from the API's specification.
    client = openai.OpenAI(
        base_url=url + "/v1", api_key=key, max_retries=0, _strict_response_validation=True
    )
    with client.responses.stream(model=MODEL, input=CAPITAL, max_output_tokens=100) as stream:
        text = "".join(e.delta for e in stream if e.type == "response.output_text.delta")
        final = stream.get_final_response()
    assert "Paris" in text and final.output_text == text, final
    assert client.responses.retrieve(final.id).output_text == text
    counted = client.responses.input_tokens.count(model=MODEL, input=CAPITAL)
    assert counted.input_tokens == final.usage.input_tokens

    tools = [openai.pydantic_function_tool(Place, name="weather")]
    with client.responses.stream(
        model=MODEL, input=WEATHER, tools=tools, tool_choice="required", parallel_tool_calls=False
    ) as stream:
        calling = stream.get_final_response()
    [call] = calling.output
    assert call.parsed_arguments == Place(city="Oslo"), calling
    answer = client.responses.create(
        model=MODEL,
        previous_response_id=calling.id,
        input=[{"type": "function_call_output", "call_id": call.call_id, "output": "It is sunny."}],
        max_output_tokens=20,
    )
    assert answer.output_text and answer.usage.input_tokens > final.usage.input_tokens, answer

    parsed = client.responses.parse(model=MODEL, input=CAPITAL, text_format=Place)
    assert isinstance(parsed.output_parsed, Place), parsed
    client.responses.delete(final.id)
    try:
        client.responses.create(model=MODEL, input="And?", previous_response_id=final.id)
        raise AssertionError("a deleted response was found")
    except openai.BadRequestError as error:
        assert error.code == "previous_response_not_found", error


def check_anthropic() -> None:
    client = anthropic.Anthropic(
        base_url=url, api_key=key, max_retries=0, _strict_response_validation=True
    )
    assert [model.id for model in client.models.list()] == [MODEL]
    with client.messages.stream(model=MODEL, max_tokens=100, messages=CAPITAL) as stream:
        text = "".join(stream.text_stream)
        final = stream.get_final_message()
    assert "Paris" in text and final.content[0].text == text, final
    counted = client.messages.count_tokens(model=MODEL, messages=CAPITAL)
    assert counted.input_tokens == final.usage.input_tokens + final.usage.cache_read_input_tokens

    asking = {
        "model": MODEL,
        "max_tokens": 60,
        "tools": [{"name": "weather", "input_schema": Place.model_json_schema()}],
    }
    with client.messages.stream(
        **asking, messages=WEATHER, tool_choice={"type": "tool", "name": "weather"}
    ) as stream:
        calling = stream.get_final_message()
    [call] = calling.content
    assert calling.stop_reason == "tool_use" and call.input == {"city": "Oslo"}, calling
    result = {"type": "tool_result", "tool_use_id": call.id, "content": "It is sunny."}
    messages = [
        *WEATHER,
        {"role": "assistant", "content": calling.content},
        {"role": "user", "content": [result]},
    ]
    answer = client.messages.create(**asking, messages=messages, tool_choice={"type": "none"})
    assert answer.content[0].text, answer

    parsed = client.messages.parse(
        model=MODEL, max_tokens=60, messages=CAPITAL, output_format=Place
    )
    assert isinstance(parsed.parsed_output, Place), parsed
    begun = [*CAPITAL, {"role": "assistant", "content": "The capital of France is"}]
    rest = client.messages.create(model=MODEL, max_tokens=9, messages=begun, stop_sequences=["."])
    assert (rest.content[0].text, rest.stop_sequence) == (" Paris", "."), rest
    try:
        client.with_options(api_key="wrong").messages.create(**asking, messages=CAPITAL)
        raise AssertionError("a wrong key was accepted")
    except anthropic.AuthenticationError as error:
        assert error.body["error"]["type"] == "authentication_error", error


def check_ollama() -> None:
    client = ollama.Client(host=url, headers={"Authorization": "Bearer " + key})
    assert [model.model for model in client.list().models] == [MODEL]
    assert client.ps().models[0].details.parameter_size == "134.5M"
    assert "tools" in client.show(MODEL).capabilities
    brief = {"num_predict": 100}
    parts = list(client.chat(MODEL, CAPITAL, stream=True, options=brief))
    assert "Paris" in "".join(part.message.content for part in parts) and parts[-1].done, parts
    assert "Paris" in client.generate(MODEL, CAPITAL[0]["content"], options=brief).response

    # This API cannot force a call, so the small model is shown how one goes.
    function = {"name": "weather", "parameters": Place.model_json_schema()}
    tools = [{"type": "function", "function": function}]
    messages = []
    for city in "Rome", "Paris":
        call = {"function": {"name": "weather", "arguments": {"city": city}}}
        messages += [
            {"role": "user", "content": f"What is the weather in {city}?"},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_name": "weather", "content": "cloudy"},
            {"role": "assistant", "content": f"It is cloudy in {city}."},
        ]
    calling = client.chat(MODEL, messages + WEATHER, tools=tools, options=brief).message
    assert calling.tool_calls[0].function.arguments == {"city": "Oslo"}, calling
    messages += [*WEATHER, calling, {"role": "tool", "tool_name": "weather", "content": "sunny"}]
    answer = client.chat(MODEL, messages, tools=tools, options=brief)
    assert "sunny" in answer.message.content, answer

    shaped = client.chat(MODEL, CAPITAL, format=Place.model_json_schema())
    Place(**json.loads(shaped.message.content))


check_responses()
check_anthropic()
check_ollama()
