"""Compares `why` with `run`, on a random tree under a random profile for each seed.

usage: why_agrees.py PROFILE SEEDS OUTSIDER

OUTSIDER is the pid of a process outside the sessions. It prints each disagreement, and fails if
there is one, or if some operation was never allowed or never refused.
"""

from __future__ import annotations

import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

OPS = ("read", "list", "write", "exec")
BASE = ["version 1", "exec /usr/**", "read /etc/**", "read /dev/urandom", "write /dev/null"]
KINDS = ["read", "list", "write", "write", "exec", "exec", "exec", *(f"deny {op}" for op in OPS)]

# Tries each OP PATH of its arguments, and prints 1 if that was refused, else 0.
PROBE = """import os, sys
def attempt(op, path):
    if op == "exec":
        return os.waitpid(os.posix_spawn(path, [path], {}), 0)[1] != 0
    os.close(os.open(path, {"read": os.O_RDONLY, "list": os.O_DIRECTORY, "write": os.O_WRONLY}[op]))
for op, path in zip(sys.argv[1::2], sys.argv[2::2]):
    try: print(int(bool(attempt(op, path))))
    except PermissionError: print(1)
"""


def make_entry(rng: random.Random, path: Path, others: list[Path], shell: Path) -> None:
    kind = rng.choice(["directory", "directory", "file", "symlink", "symlink", "script", "copy"])
    if kind == "directory":
        path.mkdir()
    elif kind == "file":
        path.write_text("text\n")
    elif kind == "symlink":
        target = rng.choice(others)
        path.symlink_to(rng.choice([str(target), os.path.relpath(target, path.parent)]))
    elif kind == "script":
        path.write_text(f"#!{rng.choice(['/bin/sh', str(shell)])}\n")
        path.chmod(0o755)
    else:
        shutil.copy("/usr/bin/true", path)


def make_tree(rng: random.Random, roots: list[Path]) -> list[Path]:
    shell = roots[0] / "shell"
    shutil.copy("/bin/sh", shell)
    with shell.open("ab") as file:
        file.write(b"so that it is not a copy of an allowed program")
    paths = [*roots, Path("/usr/bin/true")]
    for number in range(12):
        parent = rng.choice([path for path in paths if path.is_dir() and not path.is_symlink()])
        path = parent / f"{rng.choice('ab')}{number}"
        make_entry(rng, path, paths, shell)
        paths.append(path)
    return paths


def make_rules(rng: random.Random, paths: list[Path]) -> list[str]:
    rules = [rule for rule in (
        "write $PROJECT/**", "exec $PROJECT/**", "write $SCRATCH/**", "exec $SCRATCH/**",
        "read /proc/**", f"exec {paths[0]}/**", "deny exec /usr/bin/true",
    ) if rng.random() < 0.5]
    for _ in range(rng.randint(2, 7)):
        path = rng.choice(paths)
        ending = rng.choice(["", "/**", "/**", "/*", "/a*", "/**/b*"]) if path.is_dir() else ""
        spelled = str(path).replace(os.getcwd(), "$PROJECT").replace(str(Path.home()), "~")
        rules.append(f"{rng.choice(KINDS)} {spelled}{ending}")
    return rules


def ops_for(path: Path) -> list[str]:
    """Those that succeed with no profile."""
    if path.is_dir():
        return ["list", "read"]
    rights = {"read": os.R_OK, "write": os.W_OK, "exec": os.X_OK}
    return [op for op, right in rights.items() if os.access(path, right)]


def probe(launcher: list[str], asked: list[tuple[str, str]]) -> list[int]:
    words = [word for pair in asked for word in pair]
    done = subprocess.run(
        [*launcher, sys.executable, "-ISc", PROBE, *words], capture_output=True, text=True
    )
    if done.returncode or len(done.stdout.split()) != len(asked):
        sys.exit(f"the probe failed: {done.stderr}")
    return [int(word) for word in done.stdout.split()]


def compare(seed: int, roots: list[Path], own: Path, tally: Counter[tuple[str, int]]) -> bool:
    rng = random.Random(seed)
    profile, run = Path(sys.argv[1]), ["agenttrace", "run", "-p", sys.argv[1], "--"]
    profile.write_text("\n".join([*BASE, "write $SCRATCH/**", ""]))
    make_own = 'mkdir "$0" && cp /usr/bin/true "$0"'
    subprocess.run([*run, "sh", "-c", make_own, str(own)], check=True, capture_output=True)
    paths = [*make_tree(rng, roots), own, own / "true"]
    rules = make_rules(rng, paths)
    profile.write_text("\n".join([*BASE, *rules, ""]))
    outside = rng.sample(["environ", "maps", "status", "cmdline", "fd", "task"], 2)
    paths += [Path("/proc", sys.argv[3], name) for name in outside]
    asked = [(op, str(path)) for path in paths for op in ops_for(path)]
    if any(probe([], asked)):
        sys.exit(f"seed {seed}: something is refused even with no profile")
    agreed = True
    for (op, path), refused in zip(asked, probe(run, asked)):
        why = subprocess.run(
            ["agenttrace", "why", "-p", sys.argv[1], op, path], capture_output=True, text=True
        )
        tally[op, refused] += 1
        if why.returncode != refused:
            agreed = False
            print(f"seed {seed}: run {('allows', 'refuses')[refused]} {op} {path}",
                  f"(really {os.path.realpath(path)}); why:", *(why.stdout + why.stderr).split())
    if not agreed:
        print(f"seed {seed}: the rules were:", "; ".join(rules))
    return agreed


def main() -> None:
    tally: Counter[tuple[str, int]] = Counter()
    agreed = True
    for seed in range(1, int(sys.argv[2]) + 1):
        roots = [Path(tempfile.mkdtemp(dir=at)) for at in (Path.home(), Path.cwd(), Path("/tmp"))]
        own = Path(f"{roots[-1]}-own")
        try:
            agreed &= compare(seed, roots, own, tally)
        finally:
            for root in (*roots, own):
                shutil.rmtree(root, ignore_errors=True)
    if len(tally) != 2 * len(OPS):
        sys.exit(f"too few seeds to see each operation both allowed and refused: {tally}")
    print(f"{sum(tally.values())} compared")
    sys.exit(not agreed)


if __name__ == "__main__":
    main()
