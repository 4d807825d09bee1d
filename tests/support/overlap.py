"""Makes one kind of call while other processes change the names that it uses.

usage: overlap.py KIND TRIES [DIRECTORY]. It prints each distinct outcome. The kind "flip" only
does the changing for "bind", until it is killed.
"""

import contextlib
import errno
import os
import signal
import socket
import sys
from collections.abc import Callable

TEMPORARY = f"/tmp/overlap-{os.getpid()}"


def attempt(call: Callable[..., object], *arguments: object) -> str:
    try:
        call(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "ok"


def touch(path: str, flags: int = os.O_CREAT) -> None:
    os.close(os.open(path, flags | os.O_RDWR))


def flip_directory() -> None:
    attempt(os.mkdir, "d")
    attempt(os.unlink, "d/s")
    attempt(os.rmdir, "d")
    attempt(os.symlink, sys.argv[3], "d")
    attempt(os.unlink, "d")


def bind() -> None:
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("d/s")


def flip_file() -> None:
    os.symlink("target", "new")
    os.rename("new", "file")
    touch("new")
    os.rename("new", "file")


def remove_temporary() -> None:
    attempt(touch, TEMPORARY)
    attempt(os.unlink, TEMPORARY)


def forever(change: Callable[[], None]) -> int:
    if child := os.fork():
        return child
    while True:
        change()


KINDS: dict[str, tuple[Callable[[], None], list[Callable[[], None]]]] = {
    "bind": (bind, [flip_directory, flip_directory]),
    "bind-only": (bind, []),
    "replaced": (lambda: touch("file", 0), [flip_file]),
    "temporary": (lambda: touch(TEMPORARY), [remove_temporary]),
}


def main() -> None:
    while sys.argv[1] == "flip":
        flip_directory()
    call, changes = KINDS[sys.argv[1]]
    touch("file")
    touch("target")
    children = [forever(change) for change in changes]
    print(*sorted({attempt(call) for _ in range(int(sys.argv[2]))}))
    for child in children:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    with contextlib.suppress(OSError):
        os.unlink(TEMPORARY)


if __name__ == "__main__":
    main()
