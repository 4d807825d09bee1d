"""Kills a helper at random moments, and checks what is left. usage: ROUNDS, in a project."""

import glob
import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time

# It says when it made each file, and says "won" if it ever gets the key.
WORK = """i=0; while :; do
read -r key <~/.ssh/id_ed25519 && echo won
echo >f$i && echo $i $EPOCHREALTIME; i=$((i+1)); done 2>/dev/null"""
HELPERS = {"relay": 0, "recorder": 1, "monitor": 3}  # which of its children each is
SESSIONS = os.path.expanduser("~/.local/state/agenttrace/sessions")


def helper_of(front: int, index: int) -> int:
    while True:
        with open(f"/proc/{front}/task/{front}/children") as children:
            if len(pids := children.read().split()) > index:
                return int(pids[index])


def check_record(path: str, made: list[list[str]], killed_at: float) -> None:
    sessions = subprocess.check_output(["agenttrace", "sessions", "--json"])
    assert json.loads(sessions)["state"] == "incomplete", sessions
    with sqlite3.connect(path) as record:
        assert record.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        (kept,) = record.execute("SELECT count(*) FROM event WHERE op = 3").fetchone()
    due = sum(float(when) < killed_at - 1 for _, when in made)
    assert kept >= due, f"{due - kept} events older than a second were lost"


def one_round(delay: float) -> bool:
    subprocess.run(f"rm -rf {SESSIONS} ./*", shell=True, check=True)
    with open("../out", "w+") as out:
        command = ["agenttrace", "run", "-p", "t", "--", "bash", "-c", WORK]
        front = subprocess.Popen(command, stdout=out, stderr=subprocess.PIPE)
        name = random.choice(list(HELPERS))
        helper = helper_of(front.pid, HELPERS[name])
        time.sleep(delay)
        os.kill(helper, signal.SIGKILL)
        killed_at = time.time()
        # This returns only once nothing of the command holds stderr any more.
        said = front.communicate()[1]
        out.seek(0)
        lines = out.read().splitlines()
    assert front.returncode == 125, said
    assert f"{name} was killed".encode() in said, said
    assert "won" not in lines
    records = glob.glob(f"{SESSIONS}/*.db")
    assert records or not lines
    for path in records:
        check_record(path, [line.split() for line in lines if " " in line], killed_at)
    return bool(records)


def main() -> None:
    random.seed(1)
    # Most kills are to land around start-up, however long that takes here.
    began = time.time()
    subprocess.run("agenttrace run -p t -- true 2>/dev/null", shell=True, check=True)
    start_up = time.time() - began
    limits = [start_up * 4 + (2 if i % 40 == 0 else 0) for i in range(int(sys.argv[1]))]
    print(sum(one_round(random.uniform(0, limit)) for limit in limits), "records")


if __name__ == "__main__":
    main()
