"""Loopback servers for the tests. Each query, connection and datagram is logged to argv[1].

DNS answers on port 53 of 127.0.0.53 and ::1, over UDP and TCP. TCP and UDP greet on port 8080.
"""

from __future__ import annotations

import socket
import struct
import sys
import threading
from collections.abc import Callable

A, CNAME, AAAA = 1, 5, 28
ADDRESSES = {
    "a.test": "127.0.0.10",
    "twin.test": "127.0.0.10",  # another site at the address of a.test
    "b.test": "127.0.0.11",
    "big.test": "127.0.0.12",  # too big for UDP, so clients retry over TCP
    "six.test": "::1",
    "www.public.test": "198.51.100.7",  # routed to loopback in the tests' namespace
    "inward.public.test": "127.0.0.10",
}
ALIASES = {"alias.test": "a.test"}


def hit(line: str) -> None:
    with open(sys.argv[1], "a") as log:
        print(line, file=log)


def encode(name: str) -> bytes:
    return b"".join(bytes([len(label)]) + label.encode() for label in name.split(".")) + b"\0"


def record(name: str, kind: int, data: bytes) -> bytes:
    return encode(name) + struct.pack("!HHIH", kind, 1, 60, len(data)) + data


def answer(query: bytes, over_tcp: bool) -> bytes:
    labels, at = [], 12
    while query[at]:
        labels.append(query[at + 1:at + 1 + query[at]].decode("latin-1"))
        at += 1 + query[at]
    name = ".".join(labels).lower()
    (kind,) = struct.unpack_from("!H", query, at + 1)
    hit(f"dns {name}")
    records = []
    if name in ALIASES:
        records.append(record(name, CNAME, encode(ALIASES[name])))
        name = ALIASES[name]
    address = ADDRESSES.get(name, "")
    if address and kind == (AAAA if ":" in address else A):
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        records.append(record(name, kind, socket.inet_pton(family, address)))
    flags = 0x8180 if address else 0x8183
    if name == "big.test" and not over_tcp:
        flags, records = flags | 0x200, []
    header = query[:2] + struct.pack("!5H", flags, 1, len(records), 0, 0)
    return header + query[12:at + 5] + b"".join(records)


def dns_udp(sock: socket.socket) -> None:
    query, peer = sock.recvfrom(4096)
    sock.sendto(answer(query, False), peer)


def dns_tcp(sock: socket.socket) -> None:
    with sock.accept()[0] as client, client.makefile("rb") as stream:
        while size := stream.read(2):
            reply = answer(stream.read(int.from_bytes(size, "big")), True)
            client.sendall(len(reply).to_bytes(2, "big") + reply)


def greet_tcp(sock: socket.socket) -> None:
    with sock.accept()[0] as client:
        address = client.getsockname()[0].removeprefix("::ffff:")
        hit(f"tcp {address}")
        client.sendall(f"hello from {address}".encode())


def greet_udp(sock: socket.socket) -> None:
    _, peer = sock.recvfrom(4096)
    hit(f"udp {sock.getsockname()[0]}")
    sock.sendto(b"hello", peer)


def serve(handle: Callable[[socket.socket], None], sock: socket.socket) -> None:
    while True:
        try:
            handle(sock)
        except (OSError, IndexError, struct.error):
            continue


def udp(address: str, port: int) -> socket.socket:
    sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM)
    sock.bind((address, port))
    return sock


def main() -> None:
    both = socket.create_server(
        ("", 8080), family=socket.AF_INET6, dualstack_ipv6=True, backlog=4096
    )
    for service in (
        (dns_udp, udp("127.0.0.53", 53)),
        (dns_udp, udp("::1", 53)),
        (dns_tcp, socket.create_server(("127.0.0.53", 53))),
        (greet_tcp, both),
        (greet_udp, udp("127.0.0.10", 8080)),
        (greet_udp, udp("127.0.0.11", 8080)),
    ):
        threading.Thread(target=serve, args=service).start()
    print("ready", flush=True)


if __name__ == "__main__":
    main()
