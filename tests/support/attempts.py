"""Runs each argument as a statement, and prints "ok" or its errno. "~ is the home folder."""

import ctypes
import errno
import importlib
import os
import socket
import sys


def tcp(host: str, port: int = 8080) -> None:
    socket.create_connection((host, port), 30).close()


def udp(host: str, port: int = 8080) -> None:
    names["last"] = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, 2)
    names["last"].sendto(b"x", (host, port))


def unix(path: str) -> None:
    socket.socket(socket.AF_UNIX).connect(path)


def c(name: str, *arguments: object) -> int:
    """Calls a function of the C library."""
    result: int = getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments)
    if result == -1:
        raise OSError(ctypes.get_errno(), name)
    return result


def attempt(statement: str) -> str:
    try:
        exec(statement.replace('"~', '"' + os.environ["HOME"]), names)
    except socket.gaierror:
        return "EAI"
    except OSError as error:
        return errno.errorcode[error.errno]
    return "ok"


MODULES = ("os", "fcntl", "resource", "signal", "socket", "subprocess")
names = {"tcp": tcp, "udp": udp, "unix": unix, "c": c}
names |= {m: importlib.import_module(m) for m in MODULES}
print(*map(attempt, sys.argv[1:]))
