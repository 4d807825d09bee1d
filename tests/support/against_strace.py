"""Holds a record against strace's view of the very same run: STRACE-OUTPUT < EVENTS-AS-JSON.

Prints each open, exec and connect that strace saw more often than the record has it.
"""

import json
import re
import sys
from collections import Counter

CALL = re.compile(r"^\d+ +(open|openat|openat2|creat|execve|execveat|connect)\((.*)")
STRING = re.compile(r'"((?:\\x..)*)"')
PORT = re.compile(r"_port=htons\((\d+)\)")


def traced(path: str) -> Counter[tuple[str, str]]:
    calls: Counter[tuple[str, str]] = Counter()
    for line in open(path):
        call = CALL.match(line)
        if not call or "ERESTART" in line or "AF_UNSPEC" in line:
            continue
        port, string = PORT.search(call[2]), STRING.search(call[2])
        if port:
            calls[call[1], port[1]] += 1
        elif string:
            calls[call[1], bytes.fromhex(string[1].replace("\\x", "")).decode()] += 1
    return calls


def main() -> None:
    events = map(json.loads, sys.stdin)
    recorded = Counter((e.get("call"), str(e.get("port", e.get("raw_path")))) for e in events)
    seen = traced(sys.argv[1])
    for call, count in (seen - recorded).items():
        print("missing", count, *call)
    print("compared", sum(seen.values()), *sorted({call for call, _ in seen}))


if __name__ == "__main__":
    main()
