"""Sends large bodies that the server at a URL, which has a key, refuses unread."""

import http.client
import json
import sys
import urllib.error
import urllib.request

import openai

url, key = sys.argv[1:]
prompt = "word " * (4 << 20)
body = json.dumps({"prompt": prompt}).encode()


def by_openai(base: str, sent_key: str) -> tuple[int, str | None]:
    client = openai.OpenAI(base_url=url + base, api_key=sent_key, max_retries=0)
    try:
        client.completions.create(model="any", prompt=prompt)
    except openai.APIStatusError as error:
        return error.status_code, error.code
    return 200, None


def by_urllib(base: str, sent_key: str) -> tuple[int, str | None]:
    headers = {"Authorization": "Bearer " + sent_key}
    try:
        urllib.request.urlopen(urllib.request.Request(url + base + "/completions", body, headers))
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)["error"]["code"]
    return 200, None


def in_chunks(base: str, sent_key: str) -> tuple[int, str | None]:
    connection = http.client.HTTPConnection(url.removeprefix("http://"))
    headers = {"Authorization": "Bearer " + sent_key}
    connection.request("POST", base + "/completions", iter([body]), headers)
    response = connection.getresponse()
    return response.status, json.load(response)["error"]["code"]


for send in by_openai, by_urllib, in_chunks:
    assert send("/v1", key) == (413, "request_too_large"), send
    assert send("/v1", "wrong") == (401, "invalid_api_key"), send
    assert send("/v2", key) == (404, "unknown_url"), send
