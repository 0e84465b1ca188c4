"""Shows SmolVLM at a URL some pictures, through the clients of OpenAI, Anthropic and Ollama."""

import base64
import io
import sys

import anthropic
import ollama
import openai
from PIL import Image

url, key = sys.argv[1:]
QUESTION = "What color is this image? Answer in one word."


def picture(colour: str, kind: str, padding: int = 0) -> str:
    out = io.BytesIO()
    Image.new("RGB", (200, 120), colour).save(out, kind)
    return base64.b64encode(out.getvalue() + bytes(padding)).decode()


red, green = picture("red", "PNG"), picture("green", "WEBP")
# As large as a phone's photo, and so over the limit on a body of text.
blue = picture("blue", "JPEG", padding=6 << 20)
gpt = openai.OpenAI(base_url=url + "/v1", api_key=key, max_retries=0)


def chat(address: str) -> openai.types.chat.ChatCompletion:
    content = [
        {"type": "image_url", "image_url": {"url": address}},
        {"type": "text", "text": QUESTION},
    ]
    return gpt.chat.completions.create(
        model="m", messages=[{"role": "user", "content": content}], max_tokens=8
    )


first = chat("data:image/png;base64," + red)
assert "red" in first.choices[0].message.content.lower(), first
other = chat("data:image/webp;base64," + green)
assert "green" in other.choices[0].message.content.lower(), other
assert other.usage.prompt_tokens > 64 > other.usage.prompt_tokens_details.cached_tokens, other
again = chat("data:image/png;base64," + red)
assert again.usage.prompt_tokens_details.cached_tokens > 64, again

content = [
    {"type": "input_image", "image_url": "data:image/jpeg;base64," + blue},
    {"type": "input_text", "text": QUESTION},
]
response = gpt.responses.create(
    model="m", input=[{"role": "user", "content": content}], max_output_tokens=8
)
assert "blue" in response.output_text.lower(), response
later = gpt.responses.create(
    model="m", input="Why?", previous_response_id=response.id, max_output_tokens=1
)
assert later.usage.input_tokens_details.cached_tokens >= response.usage.input_tokens, later

claude = anthropic.Anthropic(base_url=url, api_key=key, max_retries=0)
source = {"type": "base64", "media_type": "image/webp", "data": green}
messages = [
    {
        "role": "user",
        "content": [{"type": "image", "source": source}, {"type": "text", "text": QUESTION}],
    }
]
answer = claude.messages.create(model="m", messages=messages, max_tokens=8)
assert "green" in answer.content[0].text.lower(), answer
assert (
    claude.messages.count_tokens(model="m", messages=messages).input_tokens
    == other.usage.prompt_tokens
)

llama = ollama.Client(host=url, headers={"Authorization": "Bearer " + key})
short = {"num_predict": 8}
assert "vision" in llama.show("m").capabilities
said = llama.chat("m", [{"role": "user", "content": QUESTION, "images": [red]}], options=short)
assert "red" in said.message.content.lower(), said
said = llama.generate("m", QUESTION, images=[green], options=short)
assert "green" in said.response.lower(), said
said = llama.generate("m", "Is this a dog?", images=[green], options={"num_predict": 2})
assert len(said.context) < 64, said
said = llama.generate("m", QUESTION, images=[red], context=said.context, options=short)
assert "red" in said.response.lower(), said

for address, cause in {
    url + "/health": "fetches no URLs",
    "data:image/gif;base64," + picture("red", "GIF"): "not a PNG, JPEG or WebP",
    "data:image/png;base64," + red[:100]: "cannot be read",
}.items():
    try:
        chat(address)
        raise AssertionError(f"{address} was taken")
    except openai.BadRequestError as error:
        assert cause in error.message, error
try:
    gpt.chat.completions.create(
        model="m", messages=[{"role": "user", "content": "so " * (2 << 20)}]
    )
    raise AssertionError("text took the room of images")
except openai.APIStatusError as error:
    assert error.status_code == 413, error
