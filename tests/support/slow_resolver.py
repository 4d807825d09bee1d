"""A DNS server that leaves names with "stall" in them unanswered.

usage: slow_resolver.py ADDRESS LOG

It makes LOG once it listens, and adds a byte for each query that it holds. It gives any other name
the address 192.0.2.80, and then at last answers the oldest query that it holds.
"""

import socket
import struct
import sys


def answer(query: bytes) -> bytes:
    question = query[12:query.index(b"\0", 12) + 5]
    record = struct.pack("!3HIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton("192.0.2.80")
    return query[:2] + struct.pack("!5H", 0x8180, 1, 1, 0, 0) + question + record


def main() -> None:
    server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    server.bind((sys.argv[1], 53))
    held = []
    with open(sys.argv[2], "wb", buffering=0) as log:
        while True:
            query, peer = server.recvfrom(4096)
            if b"stall" in query:
                held.append((answer(query), peer))
                log.write(b".")
                continue
            server.sendto(answer(query), peer)
            if held:
                server.sendto(*held.pop(0))


if __name__ == "__main__":
    main()
