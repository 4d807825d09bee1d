#!/usr/bin/env python3
"""Runs the commands of the manual's pages word for word. docs/testing.md says which.

usage: follow.py PAGE...
If AS_USER is set, it is a command that gets each line as its argument, in place of `bash -c`.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

SHELL = shlex.split(os.environ.get("AS_USER", "bash -c"))


def plain(line):
    """Without what depends on the machine and the moment."""
    line = line.replace(str(Path.home()), "/home/you").strip()
    return re.sub(r"[0-9]{8}-[0-9-]+|with [0-9]+ rules|packs: claude, .*", "...", line)


def run(page, command, shown=()):
    if command.startswith("cd "):
        os.chdir(os.path.expanduser(command[3:]))
        return
    typed = "".join("y\n" for line in shown if line.endswith("[y/N] y"))
    done = subprocess.run([*SHELL, command], input=typed, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    rest = iter(map(plain, done.stdout.splitlines()))
    # An answer that is not typed at a terminal is not echoed.
    wanted = [plain(line.replace("[y/N] y", "[y/N]")) for line in shown if line != "..."]
    missing = next((line for line in wanted if line not in rest), None)
    shows_failure = any(re.search("^refused: |Permission denied$", line) for line in shown)
    if missing is not None or bool(done.returncode) != shows_failure:
        sys.exit(f"{page}: {command}\nended with {done.returncode}; missing: {missing}\n"
                 + done.stdout)
    print(f"{page}: {command}")


def follow(page):
    text = Path(page).read_text()
    for kind, block in re.findall(r"^```(\w*)\n(.*?)^```$", text, re.M | re.S):
        if kind == "sh":
            for command in block.splitlines():
                run(page, command)
        elif kind == "console":
            for part in re.split(r"^\$ ", block, flags=re.M)[1:]:
                command, *shown = part.splitlines()
                run(page, command, shown)
        elif kind == "pack":
            file = Path(re.search(r"Save this as `(.*?)`", text)[1]).expanduser()
            file.parent.mkdir(exist_ok=True)
            file.write_text(block)


for name in [os.path.abspath(argument) for argument in sys.argv[1:]]:
    follow(name)
