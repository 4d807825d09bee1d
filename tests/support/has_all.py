"""Fails unless the JSON on stdin has everything that the file has. It may have more keys."""

import json
import sys
from typing import Any


def documents(text: str) -> Any:
    return json.loads(text) if text.startswith("{\n") else [*map(json.loads, text.splitlines())]


def check(got: Any, expected: Any, where: str) -> None:
    if isinstance(expected, dict):
        for key, value in expected.items():
            check(got[key], value, f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(got) == len(expected), f"{where} has {len(got)} entries, not {len(expected)}"
        for index, pair in enumerate(zip(got, expected)):
            check(*pair, f"{where}[{index}]")
    else:
        assert got == expected, f"{where} is {got!r}, not {expected!r}"


with open(sys.argv[1]) as file:
    check(documents(sys.stdin.read()), documents(file.read()), "")
