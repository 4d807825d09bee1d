"""Interleaves random changes by a session, an editor and git in a new project, and then undoes.

usage: interleave.py SEEDS WRAPPER...
Each line that is written is unique, and starts with S for the session's or O for the outsider's.
"""
import collections
import glob
import os
import random
import re
import shutil
import subprocess
import sys
import time

SESSIONS = os.path.expanduser("~/.local/state/agenttrace/sessions")


def git(*words):
    return subprocess.run(["git", *words], capture_output=True, text=True)


def read_tree(top="."):
    paths = glob.glob("**", root_dir=top, recursive=True)
    return {p: open(f"{top}/{p}").read() for p in sorted(paths) if os.path.isfile(f"{top}/{p}")}


def lines_of(tree):
    return {line for text in tree.values() for line in text.split()}


class Round:
    def __init__(self, seed, wrapper):
        self.random = random.Random(seed)
        self.count = 0
        self.outsiders_lines = set()
        self.outsiders_commits = set()
        self.outsiders_files = set()  # By their first lines, which follow them through moves.
        self.uses_git = seed % 2
        for name in os.listdir("."):
            subprocess.run(["rm", "-rf", name], check=True)
        shutil.rmtree(SESSIONS, ignore_errors=True)
        for path in (f"{folder}/{name}" for folder in ("a", "b", "b/c") for name in "xyz"):
            self.create(path, "F")
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
            git(*words).check_returncode()
        self.before = read_tree()
        self.shell = subprocess.Popen([*wrapper, "sh"], text=True, bufsize=1, stdin=subprocess.PIPE,
                                      stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def word(self, kind):
        self.count += 1
        return f"{kind}{self.count}"

    def create(self, path, kind):
        lines = [self.word(kind) for _ in range(30)]
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w") as file:
            file.write("\n".join(lines) + "\n")
        return lines

    def session_step(self, path, folder):
        word, line = self.word("S"), self.random.randint(2, 30)
        codes = [f"echo {word} >>{path}", f"sed -i '{line}i{word}' {path}"] * 3 + [
            f"echo {word} >{folder}/{word}", f"rm {path}", f"mv {path} {folder}/{word}",
            f"mv {folder} {word}", f"chmod +x {path}", "git status", f"rm -r {folder}/c"]
        if self.uses_git:
            codes += ["git add -A", f"git commit -qam {word}", f"git checkout -q -- {path}",
                      f"git checkout -qb {word}", "git stash -q"]
        code = self.random.choice(codes)
        print(f"{{ {code}; }} >/dev/null 2>&1; echo", file=self.shell.stdin)
        self.shell.stdout.readline()
        # Without a pause the two cannot always be told apart, and undo must then stop.
        time.sleep(self.random.choice([0, 0.02, 0.02]))
        return code

    def edit(self, path, by_rename):
        lines, word = open(path).read().split(), self.word("O")
        lines.insert(self.random.randint(1, len(lines)), word)
        with open(path + "~" * by_rename, "w") as file:
            file.write("\n".join(lines) + "\n")
        if by_rename:
            shutil.copymode(path, path + "~")
            os.rename(path + "~", path)
        self.outsiders_lines.add(word)
        self.outsiders_files.add(lines[0])

    def outsider_step(self, path, folder):
        word = self.word("O")
        kinds = ["edit", "save", "edit", "create", "status", "branch"]
        kind = self.random.choice(kinds + ["commit", "gc"] * self.uses_git)
        if kind in ("edit", "save"):
            self.edit(path, kind == "save")
        elif kind == "create":
            self.outsiders_lines.update(self.create(f"{folder}/{word}", "O"))
        elif kind == "commit" and not git("commit", "-qam", word).returncode:
            self.outsiders_commits.add(git("rev-parse", "HEAD").stdout.strip())
        elif kind == "branch":
            git("branch", word).check_returncode()
            self.outsiders_commits.add(git("rev-parse", "HEAD").stdout.strip())
        elif kind != "commit":
            git(kind)
        return f"(outsider: {kind} {path} {folder} {word})"

    def step(self, kinds):
        path = self.random.choice(list(read_tree()))
        folder = os.path.dirname(self.random.choice(list(read_tree())))
        return self.random.choice(kinds)(path, folder)

    def play(self):
        for _ in range(12):
            yield self.step([self.session_step, self.session_step, self.outsider_step])
        self.shell.communicate()
        yield self.step([self.outsider_step])

    def check_undone(self):
        tree = read_tree()
        assert self.outsiders_lines <= lines_of(tree), self.outsiders_lines - lines_of(tree)
        assert not [line for line in lines_of(tree) if line.startswith("S")]
        assert self.outsiders_commits <= set(git("rev-list", "--all").stdout.split())
        for path, text in self.before.items():
            assert re.sub(r"O\d+\n", "", tree[path]) == text, path
            assert not os.access(path, os.X_OK), path
        again = undo().stderr
        assert "nothing to undo" in again, again

    def check_forced(self, left):
        assert read_tree() == left
        undo("--force").check_returncode()
        tree, rescued = read_tree(), read_tree(SESSIONS + "/" + (rescues() or ["none"])[0])
        assert self.outsiders_lines & lines_of(left) <= lines_of(tree) | lines_of(rescued)
        for path, text in self.before.items():
            assert text.split()[0] in self.outsiders_files or tree[path] == text, path

    def check(self):
        left = read_tree()
        result = undo()
        print(result.stderr, file=log)
        if result.returncode:
            assert result.returncode == 1
            self.check_forced(left)
        else:
            self.check_undone()
        checked = git("fsck", "--full")
        assert checked.returncode == 0, checked.stdout + checked.stderr
        if result.returncode:
            return "stopped"
        return "merged" if "keeping what others changed" in result.stderr else "undone"


def rescues():
    return glob.glob("*/replaced-*", root_dir=SESSIONS)


def undo(*options):
    return subprocess.run(["agenttrace", "undo", "--yes", *options], capture_output=True, text=True)


outcomes = collections.Counter()
for seed in range(int(sys.argv[1])):
    with open(os.path.expanduser("~/interleaved"), "w+") as log:
        try:
            game = Round(seed, sys.argv[2:])
            for done in game.play():
                print(done, file=log)
            outcomes[game.check()] += 1
        except Exception:
            log.seek(0)
            print(f"seed {seed}:\n{log.read()}")
            raise
print(dict(outcomes))
