#!/usr/bin/env bats
# What is kept for diff and undo, and what that costs.
# shellcheck disable=SC2016
load words
load repository

many_files() { mkdir -p "$1" && for i in $(seq "$2"); do seq "$i" 500 >"$1/$i"; done; }
kept_kilobytes() { du -sck "$SESSIONS"/*-files | tail -n 1 | cut -f1; }

@test "sessions that delete the same files share their copies, until the last is pruned" {
	for round in 1 2 3; do
		many_files modules 200
		record rm -r modules
		sizes[round]=$(kept_kilobytes)
	done
	((sizes[3] < sizes[1] * 5 / 4))
	find "$SESSIONS" -name '*.db' | sort | head -n 2 | xargs touch -d '40 days ago'
	agenttrace prune --older-than 30d
	agenttrace undo --yes
	same "$(<modules/7)" "$(seq 7 500)"
	agenttrace prune --max-size 0
	same "$(find "$SESSIONS" -type f ! -name usage)" ""
}

@test "a folder's move is one entry, shown as renames, and undone with the files themselves" {
	many_files d/e 50
	inode=$(stat -c %i d/e/7)
	record sh -c 'mv d moved; mv moved/e e'
	same "$(sql 'SELECT count(*), sum(stored) FROM change WHERE NOT after')" '4|0'
	contains "$(agenttrace diff)" $'rename from d/e/7\nrename to e/7'
	agenttrace undo --yes
	same "$(echo *) $(stat -c %i d/e/7)" "d $inode"
}

@test "a moved folder that has gone since is named" {
	many_files d 2
	record mv d moved
	rm -r moved
	contains "$(agenttrace undo --yes 2>&1)" "what d/ held was moved to moved/, which has gone"
}

@test "folders that leave or enter the project, and writes through a link outside it, are undone" {
	many_files d/e 3 && many_files "$T/in" 3 && echo one >a
	snapshot >"$T/before"
	record sh -c 'mv d "$0"; mv "$0/in" .; ln a "$0/a"; echo two >>"$0/a"; rm -r "$0/d"' "$T"
	contains "$(agenttrace diff)" +two
	agenttrace undo --yes
	snapshot | diff "$T/before" -
}

@test "a deletion looks the same to a watcher" {
	watch='import ctypes, os, struct, sys
libc = ctypes.CDLL(None)
fd = libc.inotify_init()
libc.inotify_add_watch(fd, b"a", 0xfce)
os.unlink("a")
events = []
while 0x8000 not in events: events += [e[1] for e in struct.iter_unpack("iIII", os.read(fd, 4096))]
print(events)'
	same "$(echo x >a && record python3 -c "$watch")" "$(echo x >a && python3 -c "$watch")"
}

@test "each command's version of a file is kept, but not each line of a long log" {
	echo 0 >f
	record sh -c 'sed -i s/0/1/ f; echo 2 | tee f; cp /dev/null f'
	for text in 0 1 2; do grep -rqx "$text" "$SESSIONS"/*-files; done
	same "$(sql "SELECT group_concat(DISTINCT exe) FROM change JOIN programs ON programs.id = program")" \
		/usr/bin/sed,/usr/bin/tee,/usr/bin/cp
	head -c 4000000 /dev/zero | tr '\0' x >log
	record sh -c 'for i in $(seq 40); do echo "$i" >>log; sleep 0.01; done'
	(($(kept_kilobytes) < 30000))
	agenttrace undo --yes
	same "$(wc -c <log)" 4000000
}

@test "past the budget only small files are kept, and the closing lines say so beforehand" {
	export AGENTTRACE_DISK_BUDGET=3M
	echo $'/target\n.env' >.gitignore
	mkdir target && head -c 2500000 /dev/urandom >target/a && head -c 2500000 /dev/urandom >target/b
	echo one | tee main.c .env
	lacks "$(record true 2>&1)" budget
	run -0 record rm target/a
	contains "$output" "of their budget of 3.0 MB"
	lacks "$output" "cannot bring back"
	run -0 record rm -r target main.c .env
	contains "$output" "undo cannot bring back target/b: records and copies had reached their budget"
	agenttrace undo --yes
	same "$(cat main.c .env | xargs)" "one one"
	agenttrace prune --max-size 0
	lacks "$(record true 2>&1)" budget
	AGENTTRACE_DISK_BUDGET=lots run -125 record true
	contains "$output" "write it like 500M"
}

@test "diff counts ignored files unless they are named, and a session cannot hide a source that way" {
	repository
	printf '%s\r\n' node_modules/ '*.o' '!kept.o' >.gitignore
	many_files node_modules 3 && echo one >tracked.o && git add -f tracked.o
	record sh -c 'mv node_modules old; mkdir .venv; echo "*" >.venv/.gitignore; echo hidden.py >>.git/info/exclude
		echo seen | tee a.o kept.o tracked.o hidden.py .venv/x'
	run -0 agenttrace diff --stat
	same "$(sed -n 's/^ \([^ ]*\) *|.*/\1/p' <<<"$output" | xargs)" "hidden.py kept.o tracked.o"
	contains "$output" "9 ignored files also changed"
	contains "$output" ".venv/ (2), node_modules/ (3), old/ (3), a.o"
	for path in a.o .venv .venv/x; do contains "$(agenttrace diff "$path")" +seen; done
	agenttrace undo --yes
	same "$(echo *)" "node_modules tracked.o"
}

@test "extended attributes and ACLs come back" {
	mkdir d && echo one | tee a b c
	python3 -c 'import os
for name in "abd": os.setxattr(name, "user.note", b"\0kept")' || skip "this file system has no extended attributes"
	setfacl -m u:1:r a
	show='import os; print([[os.getxattr(p, n) for n in sorted(os.listxattr(p))] for p in "abcd"])'
	before=$(python3 -c "$show")
	record python3 -c 'import os
os.remove("a"), os.removexattr("b", "user.note"), os.setxattr("c", "user.new", b""), os.rmdir("d")'
	agenttrace undo --yes
	same "$(python3 -c "$show")" "$before"
}

@test "a path of over 4,096 bytes is shown, restored and pruned" {
	descend='import os
for _ in range(30): os.makedirs("d" * 200, exist_ok=True), os.chdir("d" * 200)
'
	python3 -c "$descend"'for name in "ab": open(name, "w").write("one\n")'
	record python3 -c "$descend"'os.remove("a"), open("b", "w").write("two\n"), open("c", "w")'
	contains "$(agenttrace diff)" $'-one\n+two'
	agenttrace undo --yes
	same "$(python3 -c "$descend"'print([open(name).read() for name in os.listdir()])')" "['one\n', 'one\n']"
	touch -d '31 days ago' "$SESSIONS"/*/replaced-*
	contains "$(agenttrace prune --max-size 0)" "deleted 1 session"
}

@test "a record is synced before its log is deleted" {
	ASAN_OPTIONS=detect_leaks=0 strace -f -o "$T/calls" -e trace=fsync,fdatasync,unlink,unlinkat -e status=successful \
		agenttrace record -- true 3>&-
	contains "$(grep -Eo 'sync|unlink' "$T/calls" | xargs)" "sync sync sync unlink"
}

@test "what is ignored is what git ignores" {
	repository
	mkdir -p {.,a,a/b,a/b/c,build,x/build,doc}/{sub,'s p'}
	printf '%s\n' $'\xef\xbb\xbf*.log' '!keep.log' '/build/' 'a/**/c' '**/sub/?.md' 'doc/**' '!doc/y.c' '#y.c' '\#z' \
		's p/*.[ch]  ' 'x/*/sub' '' / '!' >.gitignore
	printf '%s\n' '!*.log' /y.c 'b/keep*' >a/.gitignore
	git add -f .gitignore a/.gitignore && git commit -qm rules
	record find . -name .git -prune -o -type d -exec sh -c 'cd "$0" && echo x | tee x.log keep.log y.c z.md "#z"' {} \;
	same "$(agenttrace diff | sed -n 's,^+++ b/,,p' | tr -d '\t' | LC_ALL=C sort)" "$(git ls-files -o --exclude-standard | LC_ALL=C sort)"
}
