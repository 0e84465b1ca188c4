"""Adds to each line of JSON on stdin what Jinja2, set up as in transformers, makes of it."""

import json
import sys
from datetime import datetime
from functools import cache
from typing import NoReturn

from jinja2 import Template, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment


def raise_exception(message: str) -> NoReturn:
    raise TemplateError(message)


def tojson(value: object, ensure_ascii: bool = False, **options: object) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


environment = ImmutableSandboxedEnvironment(
    trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
)
environment.filters["tojson"] = tojson
environment.globals.update(
    raise_exception=raise_exception, strftime_now=datetime(2025, 1, 15).strftime
)


@cache
def parse(source: str) -> Template:
    return environment.from_string(source)


for line in sys.stdin:
    row = json.loads(line)
    row.pop("want", None)
    try:
        row["want"] = parse(row["source"]).render(row.get("variables") or {})
    except (TemplateError, ArithmeticError, RecursionError, TypeError, ValueError):
        row["want"] = None
    print(json.dumps(row, ensure_ascii=False))
