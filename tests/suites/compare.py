"""Names each test that passes alone and not under agenttrace. usage: compare.py LOGS SUITE..."""

from __future__ import annotations

import fnmatch
import re
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
MODES = ("record", "learned", "agent", "landlock-6")
FEWEST_TESTS = 300


def python_results(log: str) -> dict[str, str]:
    """A test may print between its name and its result, so failures are read from the summary."""
    results = {}
    for match in re.finditer(r"^\w+ \(test\.([\w.]+)\)(?:\n.*)?? \.\.\. (skipped)?", log, re.M):
        results[match[1]] = "SKIP" if match[2] else "PASS"
    for name in re.findall(r"^(?:ERROR|FAIL): \w+ \(test\.([\w.]+)\)", log, re.M):
        results[name] = "FAIL"
    return results


def go_results(log: str) -> dict[str, str]:
    results = {}
    for part in re.split(r"^package ", log, flags=re.M)[1:]:
        for result, name in re.findall(r"^--- (PASS|FAIL|SKIP): (\w+)", part, re.M):
            results[f"{part.split()[0]}.{name}"] = result
    return results


def known_differences() -> list[tuple[str, str]]:
    """Pairs of patterns, for a mode and a test. Each must stand under a row of the manual."""
    manual = (HERE / "../../docs/threat-model.md").read_text()
    known = []
    for block in (HERE / "differences").read_text().split("\n\n")[1:]:
        row, *lines = block.strip().splitlines()
        if f"| {row}" not in manual:
            sys.exit(f"docs/threat-model.md has no row that starts with: {row}")
        known += [(line.split()[0], name) for line in lines for name in line.split()[1:]]
    return known


def main() -> None:
    known, passed, failed = known_differences(), 0, 0
    for suite in sys.argv[2:]:
        read = python_results if suite == "python" else go_results
        results = {
            mode: read(Path(sys.argv[1], f"{suite}-{mode}.log").read_text(errors="replace"))
            for mode in ("alone", *MODES)
        }
        names = [name for name, result in results["alone"].items() if result == "PASS"]
        if len(names) < FEWEST_TESTS:
            sys.exit(f"Only {len(names)} tests of {suite} pass alone: see {sys.argv[1]}")
        for mode in MODES:
            kind = "record" if mode == "record" else "run"
            differing = [name for name in names if results[mode].get(name) != "PASS"]
            patterns = [pattern for where, pattern in known if where in ("any", kind, mode)]
            unknown = [
                name for name in differing
                if not any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
            ]
            print(f"# {suite}, {mode}: {len(differing)} of {len(names)} differ")
            for name in unknown:
                print(f"not ok - {mode}: {name}: {results[mode].get(name, 'did not run')}")
            passed += len(names) - len(differing)
            failed += len(unknown)
    print(f"{passed} passed, {failed} failed")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
