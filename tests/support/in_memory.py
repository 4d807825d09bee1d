"""Prints "present" or "absent": whether a process's memory holds a text.

usage: in_memory.py PID TEXT
"""

import errno
import sys
from collections.abc import Iterator

LARGEST = 1 << 30  # only a sanitizer's shadow memory is larger


def regions(pid: str) -> Iterator[tuple[int, int]]:
    with open(f"/proc/{pid}/maps") as maps:
        for line in maps:
            span, rights = line.split()[:2]
            start, end = (int(address, 16) for address in span.split("-"))
            if "r" in rights and "[v" not in line and end - start <= LARGEST:
                yield start, end


def holds(pid: str, text: bytes) -> bool:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end in regions(pid):
            memory.seek(start)
            try:
                if text in memory.read(end - start):
                    return True
            except OSError as error:
                # It was unmapped meanwhile, or lies past the end of its file.
                if error.errno != errno.EIO:
                    raise
    return False


print("present" if holds(sys.argv[1], sys.argv[2].encode()) else "absent")
