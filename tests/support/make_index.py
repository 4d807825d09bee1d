"""Prints an index of git's with one entry, whose path git would not take. usage: MODE ID PATH"""

import hashlib
import struct
import sys

mode, name, path = int(sys.argv[1], 8), bytes.fromhex(sys.argv[2]), sys.argv[3].encode()
entry = struct.pack(">24xI12x20sH", mode, name, len(path)) + path
index = struct.pack(">4sII", b"DIRC", 2, 1) + entry + bytes(8 - len(entry) % 8)
sys.stdout.buffer.write(index + hashlib.sha1(index).digest())
