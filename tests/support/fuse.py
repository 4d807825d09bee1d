"""A small file system in memory, served over /dev/fuse, that holds requests when asked to.

usage: fuse.py MOUNTPOINT CONTROL [deaf] [unstable]

It starts with "file" and "dir/file". It holds the lookup of a name that starts with "slow-lookup",
and likewise for "slow-create" and, as the new name, "slow-rename". Files in the directory CONTROL:

    ready      its pid, once it is mounted
    held.NAME  made when it holds a request for NAME
    hang       while this exists it holds every request, and makes held.all
    release    once this exists it answers what it held, and holds no more
    last       saved by a rename at each request, so that serving needs file calls of its own

deaf: a signal does not end a held request, so even SIGKILL cannot end the thread that waits.
unstable: each lookup gives a new node id, and so a new inode in the kernel, with the same st_ino.
"""

from __future__ import annotations

import ctypes
import errno
import os
import select
import stat
import struct
import sys
from dataclasses import dataclass, field
from pathlib import Path

LOOKUP, FORGET, GETATTR, SETATTR, RENAME, OPEN, READ, WRITE = 1, 2, 3, 4, 12, 14, 15, 16
RELEASE, INIT, CREATE, INTERRUPT, BATCH_FORGET = 18, 26, 35, 36, 42
PARALLEL_DIROPS = 1 << 18
HEADER = struct.Struct("=IIQQ16x")
SLOW = {LOOKUP: "slow-lookup", CREATE: "slow-create", RENAME: "slow-rename"}
NAMES_OFFSET = {LOOKUP: 0, CREATE: 16, RENAME: 8}


@dataclass(eq=False)
class Node:
    mode: int = stat.S_IFREG | 0o644
    data: bytes = b"served\n"
    children: dict[str, Node] = field(default_factory=dict)


@dataclass
class Request:
    opcode: int
    unique: int
    node_id: int
    body: bytes

    def names(self) -> list[str]:
        return os.fsdecode(self.body[NAMES_OFFSET[self.opcode]:]).split("\0")[:-1]


def directory(**children: Node) -> Node:
    return Node(stat.S_IFDIR | 0o755, b"", children)


class Tree:
    def __init__(self, unstable: bool) -> None:
        self.unstable = unstable
        self.nodes = [Node(), directory(file=Node(), dir=directory(file=Node()))]

    def attributes(self, node_id: int) -> bytes:
        node = self.nodes[node_id]
        owner = os.getuid(), os.getgid()
        number = self.nodes.index(node)
        return struct.pack("=QQ44x4I12x", number, len(node.data), node.mode, 1, *owner)

    def entry(self, node: Node) -> bytes:
        """Nothing may be cached, so each use of a name is a new lookup."""
        if self.unstable or node not in self.nodes:
            self.nodes.append(node)
        node_id = len(self.nodes) - 1 if self.unstable else self.nodes.index(node)
        return struct.pack("=Q32x", node_id) + self.attributes(node_id)

    def answer(self, request: Request) -> bytes | int:
        """The reply, or an errno."""
        opcode, node, body = request.opcode, self.nodes[request.node_id], request.body
        if opcode == INIT:
            return struct.pack("=4I4xI40x", 7, 31, 0, PARALLEL_DIROPS, 4096)
        if opcode == LOOKUP:
            (name,) = request.names()
            if name.startswith(SLOW[LOOKUP]):
                node.children.setdefault(name, Node())
            return self.entry(node.children[name]) if name in node.children else errno.ENOENT
        if opcode in (GETATTR, SETATTR):
            return bytes(16) + self.attributes(request.node_id)
        if opcode == CREATE:
            made = node.children[request.names()[0]] = Node(data=b"")
            return self.entry(made) + bytes(16)
        if opcode == RENAME:
            old, new = request.names()
            self.nodes[struct.unpack_from("=Q", body)[0]].children[new] = node.children.pop(old)
            return b""
        if opcode == READ:
            offset, size = struct.unpack_from("=8xQI", body)
            return node.data[offset:offset + size]
        if opcode == WRITE:
            offset, size = struct.unpack_from("=8xQI", body)
            node.data = node.data[:offset] + body[40:] + node.data[offset + size:]
            return struct.pack("=I4x", size)
        return bytes(16) if opcode == OPEN else b"" if opcode == RELEASE else errno.ENOSYS


class Server:
    def __init__(self, mountpoint: str, control: Path, options: list[str]) -> None:
        self.control = control
        self.deaf = "deaf" in options
        self.tree = Tree("unstable" in options)
        self.held: dict[int, Request] = {}
        self.fd = os.open("/dev/fuse", os.O_RDWR)
        data = f"fd={self.fd},rootmode=40000,user_id={os.getuid()},group_id={os.getgid()}"
        libc = ctypes.CDLL(None, use_errno=True)
        if libc.mount(b"test", os.fsencode(mountpoint), b"fuse", ctypes.c_ulong(0), data.encode()):
            raise OSError(ctypes.get_errno(), "cannot mount")

    def save(self, name: str, text: str) -> None:
        (self.control / "new").write_text(text)
        (self.control / "new").rename(self.control / name)

    def reply(self, unique: int, answer: bytes | int) -> None:
        error, data = (answer, b"") if isinstance(answer, int) else (0, answer)
        os.write(self.fd, struct.pack("=IiQ", 16 + len(data), -error, unique) + data)

    def reason_to_hold(self, request: Request) -> str | None:
        if (self.control / "release").exists() or request.opcode == RELEASE:
            return None
        if (self.control / "hang").exists():
            return "all"
        if request.opcode in SLOW and request.names()[-1].startswith(SLOW[request.opcode]):
            return request.names()[-1]
        return None

    def take_request(self) -> None:
        message = os.read(self.fd, 1 << 17)
        _, opcode, unique, node_id = HEADER.unpack_from(message)
        request = Request(opcode, unique, node_id, message[HEADER.size:])
        self.save("last", str(opcode))
        if opcode in (FORGET, BATCH_FORGET):
            return
        if opcode == INTERRUPT:
            (interrupted,) = struct.unpack_from("=Q", request.body)
            if not self.deaf and interrupted in self.held:
                del self.held[interrupted]
                self.reply(interrupted, errno.EINTR)
        elif reason := self.reason_to_hold(request):
            self.held[unique] = request
            self.save(f"held.{reason}", "")
        else:
            self.reply(unique, self.tree.answer(request))

    def serve(self) -> None:
        self.take_request()
        self.save("ready", str(os.getpid()))
        while True:
            if select.select([self.fd], [], [], 0.02)[0]:
                self.take_request()
            while self.held and (self.control / "release").exists():
                unique, request = self.held.popitem()
                self.reply(unique, self.tree.answer(request))


if __name__ == "__main__":
    Server(sys.argv[1], Path(sys.argv[2]), sys.argv[3:]).serve()
