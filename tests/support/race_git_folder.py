"""Races the making of a git folder against writing its parts. usage: TRIES, in a project.

Prints how often a git folder with a planted part came about, and how often each side came first.
"""

import contextlib
import os
import sys
import threading
from collections.abc import Callable

PLANTED = "[core]pager=planted\n"


def write(path: str, text: str, mode: str = "w") -> None:
    with open(path, mode) as file:
        file.write(text)


def at_once(*actions: Callable[[], None]) -> None:
    barrier = threading.Barrier(len(actions))

    def attempt(action: Callable[[], None]) -> None:
        barrier.wait()
        with contextlib.suppress(PermissionError):
            action()

    threads = [threading.Thread(target=attempt, args=(action,)) for action in actions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def one_try(folder: str, part: str) -> tuple[bool, bool]:
    os.makedirs(f"{folder}/hooks")
    write(f"{folder}/HEAD", "")
    write(f"{folder}/config", "")
    path = f"{folder}/{part}"
    at_once(
        lambda: os.mkdir(f"{folder}/objects"),
        lambda: write(path, PLANTED, "a"),
        lambda: os.mkdir(f"{folder}/refs"),
    )
    is_folder = {"objects", "refs"} <= set(os.listdir(folder))
    return is_folder, os.path.exists(path) and os.path.getsize(path) > 0


results = [one_try(f"d{i}", ["config", "hooks/x"][i % 2]) for i in range(int(sys.argv[1]))]
halves = results.count((True, False)), results.count((False, True))
print(results.count((True, True)), "won;", *halves)
