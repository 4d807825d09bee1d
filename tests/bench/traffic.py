"""Both ends of the relay's workloads.

usage: traffic.py serve PEM BYTES prints a plain port and a TLS port.
       traffic.py download|download-tls|connect PORT COUNT prints the seconds that it took.
"""

from __future__ import annotations

import socket
import ssl
import sys
import threading
import time

CHUNK = bytes(1 << 20)
REQUEST = b"GET /%s HTTP/1.1\r\nHost: localhost\r\n\r\n"


def serve(listener: socket.socket, size: int) -> None:
    while True:
        with listener.accept()[0] as client:
            length = size if b"/big" in client.recv(4096) else 0
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % length)
            for sent in range(0, length, len(CHUNK)):
                client.sendall(memoryview(CHUNK)[: length - sent])


def fetch(port: int, path: bytes, context: ssl.SSLContext | None, room: bytearray) -> int:
    plain = socket.socket()
    plain.connect(("127.0.0.1", port))
    with context.wrap_socket(plain, server_hostname="localhost") if context else plain as server:
        server.sendall(REQUEST % path)
        return sum(iter(lambda: server.recv_into(room), 0))


def main(kind: str, first: str, count: str) -> None:
    if kind == "serve":
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(first)
        plain, other = (socket.create_server(("127.0.0.1", 0)) for _ in range(2))
        print(plain.getsockname()[1], other.getsockname()[1], flush=True)
        threading.Thread(target=serve, args=(plain, int(count))).start()
        serve(context.wrap_socket(other, server_side=True), int(count))
    client = ssl._create_unverified_context() if kind == "download-tls" else None
    room, began = bytearray(CHUNK), time.perf_counter()
    if kind == "connect":
        is_whole = all(fetch(int(first), b"", None, room) for _ in range(int(count)))
    else:
        is_whole = fetch(int(first), b"big", client, room) > int(count)
    if not is_whole:
        sys.exit("an answer was cut short")
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main(*sys.argv[1:])
