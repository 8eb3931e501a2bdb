"""Plain TCP transfers inside a lab, with nothing of Isobar's in them.

Reads a JSON list of [source host, destination host, destination address, bytes], starts them
together, and prints the seconds until each has arrived. Zero bytes means "until killed".
"""

from __future__ import annotations

import ctypes
import json
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

CLONE_NEWNET = 0x40000000
CHUNK = bytes(1 << 20)


def socket_on(host: str) -> socket.socket:
    with open(f"/run/netns/{host}", "rb") as network:
        if ctypes.CDLL(None).setns(network.fileno(), CLONE_NEWNET) != 0:
            raise OSError(f"cannot enter {host}")
    return socket.socket()


def send(sender: socket.socket, address: tuple[str, int], size: int) -> None:
    sender.connect(address)
    while size == 0:
        sender.sendall(CHUNK)
    for sent in range(0, size, len(CHUNK)):
        sender.sendall(CHUNK[: size - sent])
    sender.close()


def transfer(source: str, destination: str, address: str, size: int, start: threading.Barrier) -> float:
    listener = socket_on(destination)
    listener.bind((address, 0))
    listener.listen()
    sender = threading.Thread(target=send, args=(socket_on(source), listener.getsockname(), size))
    start.wait()
    began = time.monotonic()
    sender.start()
    receiver, _ = listener.accept()
    buffer = bytearray(len(CHUNK))
    while receiver.recv_into(buffer, len(buffer), socket.MSG_WAITALL):
        pass
    return time.monotonic() - began


def main() -> None:
    transfers = json.loads(sys.argv[1])
    start = threading.Barrier(len(transfers))
    with ThreadPoolExecutor(len(transfers)) as pool:
        print(json.dumps(list(pool.map(lambda each: transfer(each[0], each[1], each[2], each[3], start), transfers))))


if __name__ == "__main__":
    main()
