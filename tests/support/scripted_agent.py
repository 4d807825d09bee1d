#!/usr/bin/env python3
"""Stands in for Claude Code: it carries out its arguments, and keeps a transcript as that does.

Each argument is one of: prompt TEXT | bash COMMAND | write PATH TEXT | read PATH | unsaid COMMAND
| raw LINE | together. After "together", all later calls are noted before the first is carried out.
"""

import json
import os
import subprocess
import sys
import time
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

FOLDER = Path.home() / ".claude/projects" / "".join(c if c.isalnum() else "-" for c in os.getcwd())


def note(line: str) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    with open(FOLDER / "session.jsonl", "a", errors="surrogateescape") as transcript:
        print(line, file=transcript)
    time.sleep(0.003)  # Its times are in milliseconds.


def message(kind: str, content: Any, **more: Any) -> None:
    now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
    note(json.dumps({"type": kind, "timestamp": now, "message": {"content": content}, **more}))


def announce(number: int, verb: str, rest: str) -> None:
    path = os.path.abspath(rest.split(" ")[0])
    given = {"command": rest} if verb == "bash" else {"file_path": path}
    call = {"type": "tool_use", "id": f"t{number}", "name": verb.title(), "input": given}
    message("assistant", [call])


def carry_out(number: int, verb: str, rest: str) -> None:
    path, _, text = rest.partition(" ")
    status = 0
    if verb == "bash":
        status = subprocess.run(["bash", "-c", rest]).returncode
    elif verb == "write":
        Path(f"{path}.tmp").write_text(text + "\n")
        os.rename(f"{path}.tmp", path)
    else:
        Path(path).read_bytes()
    result = {"type": "tool_result", "tool_use_id": f"t{number}", "is_error": status != 0}
    ran = {"interrupted": False} if verb == "bash" and not status else None
    said = f"Exit code {status}" if status else ""
    message("user", [{**result, "content": said}], toolUseResult=ran)


def main() -> None:
    held: list[tuple[int, str, str]] | None = None
    for number, argument in enumerate(sys.argv[1:]):
        verb, _, rest = argument.partition(" ")
        if verb == "prompt":
            message("user", rest)
        elif verb == "raw":
            note(rest)
        elif verb == "unsaid":
            subprocess.run(["sh", "-c", rest])
        elif verb == "together":
            held = []
        else:
            announce(number, verb, rest)
            if held is None:
                carry_out(number, verb, rest)
            else:
                held.append((number, verb, rest))
    for call in held or []:
        carry_out(*call)


if __name__ == "__main__":
    main()
