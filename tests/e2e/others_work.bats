#!/usr/bin/env bats
# diff and undo, where others have worked in the project too.
# shellcheck disable=SC2016
load words
load repository

# pauses BEFORE AFTER: a session that runs BEFORE, and waits for `resume` to run AFTER.
pauses() {
	mkfifo "$T/go"
	background record sh -c "$1"'; : >"$0/paused"; read -r _ <"$0/go"; '"${2:-:}" "$T"
	eventually test -e "$T/paused"
	[[ $1 == exec* ]] || eventually all_edits_ended
}
all_edits_ended() { [[ $(sql 'SELECT count(*) > 0 AND sum(after) * 2 = count(*) FROM change') == 1 ]]; }
# shellcheck disable=SC2154
resume() { echo >"$T/go" && wait "${started[@]}" && rm "$T/go" "$T/paused" && started=(); }

@test "edits during and after the session stay, and are not shown as its own" {
	seq 20 | tee f g >/dev/null
	pauses 'echo agent | tee -a f g' 'sed -i s/^15$/again/ f'
	sed -i 's/^1$/mine/' f
	printf M 1<>g
	resume
	sed -i 's/^8$/later/' f
	same "$(agenttrace diff 2>"$T/notes" | grep '^[+-][^+-]' | xargs)" "+agent -15 +again +agent"
	contains "$(<"$T/notes")" "what others changed, in: f, g"
	run -0 agenttrace undo --yes
	contains "$output" "restore f, keeping what others changed in it"
	same "$(<f)" "$(seq 20 | sed 's/^1$/mine/; s/^8$/later/')"
	same "$(<g)" "$(seq 20 | sed 's/^1$/M/')"
	contains "$(agenttrace undo --yes 2>&1)" "nothing to undo"
}

@test "a second session's work stays, and each can be undone" {
	seq 20 >f
	pauses 'echo first >>f'
	first=$(newest_record)
	record sed -i 's/^1$/second/' f
	resume
	agenttrace undo --yes "$first"
	same "$(head -n 1 f) $(tail -n 1 f)" "second 20"
	agenttrace undo --yes
	same "$(<f)" "$(seq 20)"
}

@test "an edit while the session has the file open stops undo, and the session's own slow write does not" {
	seq 20 | tee f g >/dev/null
	pauses 'exec 4>>f 5>>g; echo agent >&4; echo agent >&5; sleep 0.1' 'echo more >&4; echo more >&5'
	sed -i 's/^1$/mine/' f
	resume
	run -1 agenttrace undo --yes
	contains "$output" $'do not merge:\nagenttrace:   f\nagenttrace: hint'
	contains "$(agenttrace diff 2>&1)" "f may show others' lines too"
	agenttrace undo --yes g
	same "$(head -n 1 f) $(<g)" "mine $(seq 20)"
}

@test "others' files and modes stay, in folders that the session made, moved or removed" {
	mkdir old && echo one | tee old/a tool
	pauses 'mkdir made brief; echo x >made/x; mv old new; echo two >>tool' 'rm -r brief'
	echo mine | tee made/mine new/mine brief/mine >>new/a
	chmod 700 tool
	resume
	run -0 agenttrace undo --yes
	contains "$output" "move    new/ back to old/"
	contains "$output" "made stays"
	same "$(grep -r . -- * | sort | xargs) $(stat -c %a tool)" \
		"brief/mine:mine made/mine:mine old/a:mine old/a:one old/mine:mine tool:one 700"
}

@test "the user's commit before the session's stays, and one on top of it stops undo" {
	repository
	echo one | tee a b && git add . && git commit -qm first
	pauses 'git status; echo two >a' 'git commit -qm agent a'
	echo mine >b && git commit -qm mine b
	resume
	git gc -q
	agenttrace undo --yes
	same "$(git log --format=%s -2 | xargs)$(git status -s) $(cat a b | xargs)" "mine first one mine"
	record git commit -q --allow-empty -m agent
	git commit -q --allow-empty -m later
	run -1 agenttrace undo --yes
	contains "$output" .git/refs/heads/
	git fsck
}

@test "a branch that the session made stays if the user has checked it out" {
	repository
	git commit -q --allow-empty -m first
	record git branch made
	git checkout -q made
	run -1 agenttrace undo --yes
	contains "$output" "made (that branch is checked out)"
	git checkout -q -
	agenttrace undo --yes
	same "$(git branch --list made)" ""
}

@test "an edit is the session's however long its call has to wait" {
	echo one >a
	background python3 -c 'import fcntl, os, signal, sys, time
signal.signal(signal.SIGIO, lambda *_: sys.exit(time.sleep(1)))
fcntl.fcntl(os.open("a", os.O_RDONLY), fcntl.F_SETLEASE, fcntl.F_RDLCK)
open(sys.argv[1], "w"), time.sleep(200)' "$T/leased"
	eventually test -e "$T/leased"
	record sh -c 'echo two >>a'
	agenttrace undo --yes
	same "$(<a)" one
}

@test "the session's own processes, at work on the same names at once, are no others" {
	for _ in $(seq "${TEST_SEEDS:-8}"); do
		rm -rf ./* && mkdir d e && seq 9 | tee {d,e}/{a,b} >/dev/null
		snapshot >"$T/before"
		record python3 -c 'import os, random
os.fork(), os.fork()
for _ in range(150):
    a, b = (random.choice("def") + "/" + random.choice("ab") for _ in "ab")
    try: random.choice([lambda: open(a, "a").write("x"), lambda: os.unlink(a), lambda: os.rename(a, b), lambda: os.rename(a[0], b[0])])()
    except OSError: pass
try:
    while os.wait(): pass
except OSError: pass'
		# On a busy machine, undo stops in about one such session of 300.
		agenttrace undo --yes || { echo >>"$T/stops" && agenttrace undo --yes --force; }
		snapshot | diff "$T/before" -
	done
	[[ ! -e $T/stops ]] || same "$(wc -l <"$T/stops")" 1
}

@test "a move is undone by its new name too, and a new folder's strangers keep their place" {
	mkdir src && echo one | tee src/a b
	record sh -c 'mv src lib; mv b c; mkdir tmp; echo x >tmp/x; mv tmp app'
	agenttrace undo --yes c
	echo mine | tee lib/mine app/mine
	agenttrace undo --yes lib
	agenttrace undo --yes
	same "$(grep -r . -- * | sort | xargs)" "app/mine:mine b:one src/a:one src/mine:mine"
}

@test "packing refs is no change, whoever does it" {
	repository
	git gc -q
	record git commit -q --allow-empty -m agent
	git gc -q
	agenttrace undo --yes
	same "$(git log --format=%s)" start
	record sh -c 'echo x >a; git gc -q'
	git commit -q --allow-empty -m mine && git branch other && git gc -q
	agenttrace undo --yes
	same "$(git log --format=%s other | xargs)$(git status -s)" "mine start"
	record git tag made
	git gc -q
	run -1 agenttrace undo --yes
	contains "$output" refs/tags/made
}

@test "undo stops where git would be left in a bad state, and says what lies outside a work tree" {
	repository
	record sh -c 'echo x >a; git add a; git commit -qm agent'
	: >.git/index.lock
	contains "$(agenttrace undo --yes 2>&1)" index.lock
	rm .git/index.lock && sleep 0.02 && git checkout -qb mine
	contains "$(agenttrace undo --yes 2>&1)" "another branch has been checked out since"
	git checkout -q main
	agenttrace undo --yes
	record git worktree add -q ../tree
	contains "$(agenttrace undo --yes 2>&1)" "a work tree outside the project needs it"
	cd ../tree
	record sh -c 'echo x >b; git add b; git commit -qm agent'
	contains "$(agenttrace undo --yes 2>&1)" "only git can take them back"
}

@test "a backup by hard links, and an edit after a write that failed, stay as they are" {
	echo one | tee a locked && chmod 444 locked
	pauses 'echo two >>a; echo two >>locked'
	chmod 644 locked && echo mine >>locked
	resume
	ln a "$T/backup"
	agenttrace undo --yes
	same "$(cat a "$T/backup" locked | xargs)" "one one two one mine"
}
