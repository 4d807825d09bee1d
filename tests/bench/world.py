"""The scratch home and project that the benchmark works in, and running a command there."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tarfile
import time
from dataclasses import dataclass
from pathlib import Path

NOBODY = 65534
FUNCTION = "int f{0}_{1}(const char *s) {{ return printf(\"%zu\", strlen(s) * {1}); }}\n"
HEADERS = "".join(f"#include <{name}.h>\n" for name in "stdio stdlib string unistd math".split())
MAKEFILE = "all: $(patsubst %.c,%.o,$(wildcard src/*.c))\n\t@ar rc lib.a $^ && echo built\n"


class Failed(Exception):
    """A run did not do its work, so its time means nothing."""


@dataclass
class World:
    root: Path
    scale: float
    tools: str = "/usr/local/bin"
    name: str = "project"

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def project(self) -> Path:
        return self.root / self.name

    @property
    def path(self) -> str:
        return f"{self.root}/bin:{self.tools}:/usr/bin:/bin"

    def sized(self, count: int) -> int:
        return max(2, int(count * self.scale))

    def populate(self, build: Path) -> None:
        for folder in ("bin", "home/.ssh", "project/.git", "project/src", "project/tree"):
            (self.root / folder).mkdir(parents=True)
        own = [build / "tests/bench" / name for name in ("idle", "work", "decide")]
        for program in (build / "agenttrace", *build.glob("agenttrace-*"), *own):
            shutil.copy(program, self.root / "bin")
        (self.root / "bin/claude").write_text("#!/bin/sh\n")
        (self.root / "bin/claude").chmod(0o755)
        for i in range(self.sized(40)):
            functions = "".join(FUNCTION.format(i, j) for j in range(20))
            (self.project / f"src/{i}.c").write_text(HEADERS + functions)
        (self.project / "Makefile").write_text(MAKEFILE)
        for i in range(self.sized(8000)):
            file = self.project / f"tree/{i // 1000}/{i // 50}/{i}.txt"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("some hay\n" * 200 + ("needle\n" if i == 1 else ""))
        with tarfile.open(self.project / "archive.tar", "w") as archive:
            archive.add(self.project / "tree", "unpacked")
        files = {"denyRead": [str(self.home / ".ssh")], "allowWrite": [str(self.project), "/tmp"]}
        network = {"allowLocalBinding": True, "allowAllUnixSockets": True}
        files["denyWrite"] = []
        policy = {"filesystem": files, "network": network}
        (self.root / "landstrip.json").write_text(json.dumps(policy))
        self.root.chmod(0o755)
        self.give_to_user(self.root)
        # It takes the stand-in for the agent of that name, and writes the profile that one gets.
        self.output(["agenttrace", "learn", "-p", "bench", "--", "claude"])

    def give_to_user(self, path: Path) -> None:
        if os.geteuid() == 0:
            subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", path], check=True)

    def start(self, command: list[str]) -> subprocess.Popen[str]:
        user = NOBODY if os.geteuid() == 0 else None
        return subprocess.Popen(
            command,
            cwd=self.project,
            env={"HOME": str(self.home), "PATH": self.path},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            user=user,
            group=user,
            extra_groups=[] if user else None,
        )

    def output(self, command: list[str]) -> str:
        process = self.start(command)
        out, err = process.communicate()
        if process.returncode:
            raise Failed(f"{' '.join(command)}: status {process.returncode}\n{err[-500:]}")
        return out.strip()

    def time(self, command: list[str], expected: str) -> float:
        began = time.perf_counter()
        out = self.output(command)
        seconds = time.perf_counter() - began
        if out != expected:
            raise Failed(f"{' '.join(command)}: printed {out[:200]!r}, not {expected!r}")
        return seconds

    def forget_sessions(self) -> None:
        shutil.rmtree(self.home / ".local/state", ignore_errors=True)
