"""The commands that are timed, and the files that the larger ones need."""

from __future__ import annotations

import io
import json
import os
import tarfile
from collections.abc import Callable
from dataclasses import dataclass

from world import World

MODULES = (
    "argparse, asyncio, csv, decimal, email.mime.multipart, http.server, json, logging.config, "
    "multiprocessing.pool, pydoc, sqlite3, ssl, tarfile, unittest.mock, xml.dom.minidom, zipfile"
)
MAKE_REPOSITORY = """import os, subprocess, sys
def commit(message):
    subprocess.run("git add -A && git -c user.name=b -c user.email=b@bench.test -c gc.auto=0 "
                   f"commit -qm {message}", shell=True, check=True)
def write(numbers, text):
    for i in numbers:
        os.makedirs(f"{i // 2500}/{i // 50}", exist_ok=True)
        open(f"{i // 2500}/{i // 50}/{i}.c", "w").write(f"{text} {i}\\n" * 50)
subprocess.run("git init -qb one", shell=True, check=True)
write(range(int(sys.argv[1])), "one")
commit("one")
subprocess.run("git checkout -qb two", shell=True, check=True)
write(range(0, int(sys.argv[1]), 25), "two")
commit("two")
"""


@dataclass
class Workload:
    command: list[str]
    expected: str
    needs: str = "sh"
    project: str = "project"
    make: Callable[[World], None] | None = None


def make_repository(world: World) -> None:
    world.output(["python3", "-c", MAKE_REPOSITORY, str(world.sized(50_000))])


def make_package(world: World) -> None:
    names = [f"p{i}" for i in range(world.sized(40))]
    for name in names:
        files = {f"lib/{i // 10}/{i}.js": f"exports.{name} = {i};\n" * 40 for i in range(100)}
        files["package.json"] = json.dumps({"name": name, "version": "1.0.0"})
        with tarfile.open(world.project / f"{name}.tgz", "w:gz") as archive:
            for path, text in files.items():
                entry = tarfile.TarInfo(f"package/{path}")
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))
    package = {"dependencies": {name: f"file:{name}.tgz" for name in names}}
    (world.project / "package.json").write_text(json.dumps(package))
    (world.project / ".gitignore").write_text("node_modules\n")
    world.output(["git", "init", "-q"])


def make_crates(world: World) -> None:
    names = [f"c{i}" for i in range(world.sized(8))]
    for name in names:
        world.output(["cargo", "new", "-q", "--vcs", "none", name])
    (world.project / "Cargo.toml").write_text(f"[workspace]\nmembers = {json.dumps(names)}\n")
    (world.project / ".gitignore").write_text("target\n")
    world.output(["git", "init", "-q"])


def workloads(world: World) -> dict[str, Workload]:
    def work(kind: str, count: int) -> Workload:
        return Workload(["work", kind, str(world.sized(count))], str(world.sized(count)))

    def shell(code: str) -> list[str]:
        return ["sh", "-c", f"{code} && echo done"]

    def repeat(count: int, code: str) -> Workload:
        loop = f"for i in $(seq {world.sized(count)}); do {code} || exit; done"
        return Workload(shell(loop), "done")

    checkout = shell("git checkout -q one && git checkout -q two")
    install = shell("npm install --silent --offline --no-audit && rm -r node_modules")
    build = shell("cargo build -q --offline && rm -r target")
    searches = shell("seq 8 | xargs -P 8 -I{} grep -rl needle tree >/dev/null")
    return {
        "opens": work("opens", 30_000),
        "grep": Workload(["grep", "-rl", "needle", "tree"], "tree/0/0/1.txt"),
        "eight": Workload(searches, "done"),
        "archive": Workload(shell("tar xf archive.tar && rm -r unpacked"), "done"),
        "programs": work("programs", 1000),
        "sockets": work("sockets", 1000),
        "build": Workload(["make", "-sB", f"-j{os.cpu_count()}"], "built"),
        "cargo": Workload(build, "done", "cargo", "crates", make_crates),
        "npm": Workload(install, "done", "npm", "package", make_package),
        "status": Workload(["git", "status", "-s"], "", "git", "repository", make_repository),
        "checkout": Workload(checkout, "done", "git", "repository", make_repository),
        "imports": repeat(3, f"python3 -c 'import {MODULES}'"),
        "shells": repeat(50, "bash -lic true 2>/dev/null"),
        "start-up": Workload(["true"], ""),
    }
