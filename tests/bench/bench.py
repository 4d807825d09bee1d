#!/usr/bin/env python3
"""Runs each workload under each tool, interleaved, and prints medians as ratios."""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from relay import print_relay
from workloads import Workload, workloads
from world import Failed, World

KIT = Path(__file__).resolve().parent.parent / "agents/kit"
# strace gets the calls that a record has, and not stat and its kin, which would triple its work.
TRACED = (
    "trace=/^(open|creat|exec|mk(dir|nod)|(sym|un)?link|rename|rmdir|f?truncate|[fl]?ch(mod|own)"
    "|f?utime|[fl]?(set|remove)xattr|connect|bind|listen|send|recv|u?mount|unshare|setns|ptrace)"
)
MAKE_SOURCES = """import os, sys
for i in range(int(sys.argv[1])):
    os.makedirs(f"sources/{i // 50}", exist_ok=True)
    open(f"sources/{i // 50}/{i}", "w").write("".join(f"{n}\\n" for n in [i, *range(200)]))
"""
Times = dict[str, float]


def tools(world: World, scratch: Path) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {
        "untraced": [],
        "idle": ["idle"],
        "record": ["agenttrace", "record", "--"],
        "no copies": ["agenttrace", "record", "--no-copies", "--"],
        "run": ["agenttrace", "run", "-p", "bench", "--"],
        "strace": ["strace", "-f", "--seccomp-bpf", "-y", "-o", f"{scratch}/trace", "-e", TRACED],
    }
    if landstrip := shutil.which("landstrip"):
        found["landstrip"] = [landstrip, "run", "-p", f"{world.root}/landstrip.json", "--"]
    return found


def interleave(wrappers: dict[str, list[str]], once: Callable[[list[str]], float], n: int) -> Times:
    times: dict[str, list[float]] = {name: [] for name in wrappers}
    for turn in range(n):
        names = list(times)
        for name in names[turn % len(names):] + names[:turn % len(names)]:
            try:
                times[name].append(once(wrappers[name]))
            except Failed:
                if name != "landstrip":  # Only another project's tool may fail a workload.
                    raise
                del times[name]
    return {name: statistics.median(each) for name, each in times.items()}


def measure(world: World, workload: Workload, rounds: int) -> Times:
    def once(wrapper: list[str]) -> float:
        world.forget_sessions()
        return world.time(wrapper + workload.command, workload.expected)

    world = dataclasses.replace(world, name=workload.project)
    if workload.make and not world.project.exists():
        world.project.mkdir()
        world.give_to_user(world.project)
        workload.make(world)
        world.give_to_user(world.project)
    once([])
    return interleave(tools(world, world.home), once, rounds)


def measure_claude(world: World, rounds: int) -> Times:
    """The kit's own set-up is no part of the time: a wrapper inside it reads the clock."""
    out, project = world.root / "agent", world.root / "agent-project"
    environment = {"AGENT_OUT": str(out), "AGENT_PATH": f"{world.root}/bin:/usr/bin:/bin"}
    clock = ["bash", "-c", f'a=$EPOCHREALTIME; "$@" && echo $a $EPOCHREALTIME >{out}/clock', "-"]

    def once(wrapper: list[str]) -> float:
        shutil.rmtree(project, ignore_errors=True)
        subprocess.run([KIT / "make-project", project], check=True)
        agent = [str(KIT / "run-agent"), "claude", str(KIT / "scripts/fix-bug.json"), str(project)]
        result = subprocess.run(
            [*agent, "--", *clock, *wrapper], env=os.environ | environment, capture_output=True
        )
        if result.returncode or '"done", "ok": true' not in (out / "mock.jsonl").read_text():
            raise Failed(f"Claude Code failed its task under {wrapper}")
        began, ended = map(float, (out / "clock").read_text().split())
        return ended - began

    once(["agenttrace", "learn", "-p", "bench", "--"])
    left_out = ("landstrip", "no copies")  # landstrip's policy has no way to the mock.
    wrappers = {name: words for name, words in tools(world, out).items() if name not in left_out}
    return interleave(wrappers, once, rounds)


def print_row(name: str, times: Times, columns: list[str]) -> None:
    base = times["untraced"]
    cells = [f"{times[tool] / base:.2f}" if tool in times else "-" for tool in columns]
    limit = times["idle"] - base
    # Where the limit adds less than runs differ by, a ratio to it is noise.
    cells += [
        f"{(times[tool] - base) / limit:.1f}" if limit > base / 25 else "-"
        for tool in ("record", "run")
    ]
    if name == "start-up":
        cells = [f"{times[tool] * 1000:.1f} ms" if tool in times else "-" for tool in columns]
        cells += ["", ""]
    print(f"| {name} | {base * 1000:.1f} ms | " + " | ".join(cells) + " |", flush=True)


def product_kilobytes(pid: int) -> int:
    """The sum of the peak memory of agenttrace's own processes, from this one down."""
    process = Path(f"/proc/{pid}")
    try:
        status = (process / "status").read_text()
        children = " ".join(path.read_text() for path in process.glob("task/*/children"))
    except OSError:  # It has ended.
        return 0
    peak = re.match(r"Name:\tagenttrace.*^VmHWM:\s*(\d+)", status, re.DOTALL | re.MULTILINE)
    below = sum(product_kilobytes(int(child)) for child in children.split())
    return below + (int(peak[1]) if peak else 0)


def peak_megabytes(world: World, command: list[str], interval: float) -> tuple[float, float]:
    """Seconds, and the most memory seen in all of agenttrace's processes together."""
    began, peak = time.perf_counter(), 0
    process = world.start(["sh", "-c", 'exec "$@" >/dev/null', "-", *command])
    while process.poll() is None:
        peak = max(peak, product_kilobytes(process.pid))
        time.sleep(interval)
    if process.returncode:
        raise Failed(f"{' '.join(command)}: {process.communicate()[1]}")
    return time.perf_counter() - began, peak / 1024


def print_scale(world: World) -> None:
    print("\n| events | record | learn --from | report | report --format html |")
    print("|---" * 5 + "|")
    for count in (world.sized(1_000_000), world.sized(10_000_000)):
        world.forget_sessions()
        record = ["agenttrace", "record", "--", "work", "paths", str(count)]
        cells = [f"{count:,}", f"{peak_megabytes(world, record, 0.02)[1]:.0f} MB"]
        if json.loads(world.output(["agenttrace", "sessions", "--json"]))["events"] < count:
            raise Failed("events are missing from the record")
        for command in ("learn -p scale --from", "report", "report --format html"):
            seconds, peak = peak_megabytes(world, ["agenttrace", *command.split()], 0.002)
            cells.append(f"{seconds:.2f} s, {peak:.0f} MB")
        print("| " + " | ".join(cells) + " |", flush=True)


def print_sizes(world: World) -> None:
    world.forget_sessions()
    world.output(["agenttrace", "record", "--", *workloads(world)["build"].command])
    session = json.loads(world.output(["agenttrace", "sessions", "--json"]))
    size = os.path.getsize(session["record"])
    print(f"\nThe build's record: {size / session['events']:.0f} bytes an event.")
    few, many = (
        statistics.median(float(world.output(["decide", str(rules)])) for _ in range(3))
        for rules in (30, world.sized(10_000) + 30)
    )
    print(f"A decision: {few:.0f} ns with 30 rules, and {many / few:.2f} times that with many.")


def print_addresses(world: World, rounds: int) -> None:
    profiles = world.home / ".config/agenttrace/profiles"
    rules = [f"connect 10.{i // 250}.{i % 250}.0/{24 + i % 9}:443\n" for i in range(10_000)]
    text = (profiles / "bench.profile").read_text() + "".join(rules)
    (profiles / "addresses.profile").write_text(text)
    wrappers = {name: ["agenttrace", "run", "-p", name, "--"] for name in ("bench", "addresses")}
    for name in ("start-up", "sockets"):
        work = workloads(world)[name]
        times = interleave(wrappers, lambda w: world.time(w + work.command, work.expected), rounds)
        ratio = times["addresses"] / times["bench"]
        print(f"With 10,000 address rules, {name} takes {ratio:.2f} times as long.")


def print_commands(world: World, rounds: int) -> None:
    """The commands that end at once, each with the agent's profile."""
    wrappers = {
        name: ["sh", "-c", f"agenttrace {words} >/dev/null"]
        for name, words in {
            "run": "run -p bench -- true",
            "learn": "learn -p bench -- claude",
            "allow": "allow -p bench read /etc/hosts",
            "export, a script": "export -p bench -f bwrap",
            "export, a snapshot": "export -p bench -f bwrap-args",
            "launch": "launch -p bench -- true",
        }.items()
    }
    times = interleave(wrappers, lambda wrapper: world.time(wrapper, ""), rounds)
    base = times.pop("run")
    print(f"\n| run -- true | {' | '.join(times)} |\n" + "|---" * (len(times) + 1) + "|")
    print(f"| {base * 1000:.0f} ms | {' | '.join(f'{t / base:.1f}' for t in times.values())} |")


def print_interruptions(world: World) -> None:
    for name, wrapper in tools(world, world.home).items():
        if name in ("untraced", "idle", "record", "run"):
            counts = world.output([*wrapper, "work", "interruptions", str(world.sized(100_000))])
            failures, signals = map(int, counts.split()[:2])
            print(f"{name}: {failures} of {signals} signals made an open fail with EINTR.")


def time_changes(world: World, count: int, work: str) -> Times:
    """Seconds for a session that does this to a tree of that many files, and for taking it back."""
    world.forget_sessions()
    world.output(["python3", "-c", MAKE_SOURCES, str(count)])
    times = {"cp": world.time(["cp", "-r", "sources", "../copy"], "")}
    for name, command in {
        "session": f"record -- sh -c '{work}'",
        "diff": "diff",
        "undo": "undo --yes",
    }.items():
        times[name] = world.time(["sh", "-c", f"agenttrace {command} >/dev/null"], "")
    world.output(["sh", "-c", "diff -r sources ../copy && rm -r sources ../copy"])
    return times


def print_changes(world: World) -> None:
    works = {
        "edited": "find sources -type f -exec sed -i s/^5$/five/ {} +",
        "deleted": "rm -r sources",
        "moved": "mv sources moved",
    }
    print("\n| files | each is | cp -r | session | diff | undo |\n" + "|---" * 6 + "|")
    for count in (world.sized(10_000), world.sized(100_000)):
        for name, work in works.items():
            times = time_changes(world, count, work)
            copy = times.pop("cp")
            cells = " | ".join(f"{seconds / copy:.2f}" for seconds in times.values())
            print(f"| {count:,} | {name} | {copy:.2f} s | {cells} |", flush=True)


def run_parts(world: World, parts: list[str], rounds: int) -> None:
    columns = list(tools(world, world.home))[1:]
    titles = ["workload", "untraced", *columns, "record adds", "run adds"]
    print(f"Linux {platform.release()}, {os.cpu_count()} processors, medians of {rounds} rounds.")
    print('Times are multiples of untraced; "adds" is a multiple of what idle adds.\n')
    print("| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")
    for name, workload in workloads(world).items():
        if name in parts and shutil.which(workload.needs, path=world.path):
            print_row(name, measure(world, workload, rounds), columns)
        elif name in parts:
            print(f"({name} is skipped: give the folder that has {workload.needs} as --tools)")
    if "claude" in parts and os.environ.get("AGENTS_DIR"):
        print_row("claude", measure_claude(world, rounds), columns)
    elif "claude" in parts:
        print("(claude is skipped: set AGENTS_DIR to the folder of the kit's install-agents)")
    if "sizes" in parts:
        print_sizes(world)
    if "addresses" in parts:
        print_addresses(world, rounds)
    if "commands" in parts:
        print_commands(world, rounds)
    if "interruptions" in parts:
        print_interruptions(world)
    if "changes" in parts:
        print_changes(world)
    if "relay" in parts:
        print_relay(world, rounds)
    if "scale" in parts:
        print_scale(world)


def main() -> None:
    parts = [*workloads(World(Path(), 1)), "claude", "sizes", "addresses", "interruptions"]
    parts += ["commands", "changes", "relay", "scale"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("parts", nargs="*", help="some of: " + ", ".join(parts))
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--scale", type=float, default=1, help="shrinks the workloads")
    parser.add_argument("--tools", default=World.tools, help="more folders for PATH")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    with tempfile.TemporaryDirectory(prefix="agenttrace-bench.", dir="/var/tmp") as root:
        world = World(Path(root), args.scale, args.tools)
        try:
            world.populate(args.build)
            run_parts(world, args.parts or parts, args.rounds)
        except Failed as failure:
            sys.exit(f"bench: {failure}")


if __name__ == "__main__":
    main()
