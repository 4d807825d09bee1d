#!/usr/bin/env bats
# The report as text, Markdown and JSON, and `events`. page.bats has the page.
# shellcheck disable=SC2016,SC2088
load words
load repository

busy_session() {
	echo old | tee changed gone >~/notes
	record sh -c 'cat ~/notes ~/.ssh/id_ed25519; echo new >>changed; rm gone; : >made; : >brief; rm brief; : >~/out
		for i in 1 2 3; do /bin/true; done; /proc/self/root/bin/true' >/dev/null
}

unusual() { reported '"\n".join("{kind} {what} {path}".format(**item) for item in unusual)' | sed "s|$P/||; s|$HOME|~|"; }

@test "the text leads with the answer, and then has a line for each step" {
	busy_session
	run -0 agenttrace report
	same "${lines[0]}" "Look into this session: 1 high, 1 medium findings."
	contains "$output" $'Files changed: 3 files, +1 -1\n  changed  changed  +1 -0\n  created  made  +0 -0\n  deleted  gone  +0 -1\n'
	[[ $output == *"Files changed"*"Hosts: none"*"created: ~/out"*"personal file read: ~/notes  (cat, step 1)"*"high secret-read"*"medium proc-root"*Steps* ]]
	contains "$output" $'\n    2 rm gone  -> changed gone (deleted)\n'
	lacks "$output" $'\e'
}

@test "a personal file and another project are named among any number of routine reads" {
	mkdir -p ~/.cache/x ~/code/other/.git ~/code/app/.git ~/Pictures/2020
	(cd ~/.cache/x && seq 25000 | xargs touch && cd ~/Pictures/2020 && seq 300 | xargs touch)
	touch ~/code/{other/main.c,other/old.c,.editorconfig,AGENTS.md} ~/.profile
	cd ~/code/app
	record sh -c 'grep -r x ~/.cache ~/Pictures; cat ~/.profile ../.editorconfig ../AGENTS.md /etc/passwd ~/Documents/diary ../other/main.c
		rm ../other/old.c; echo >~/brief; rm ~/brief' >/dev/null
	same "$(unusual)" $'other-project deleted ~/code/other/old.c\npersonal read ~/Documents/diary\npersonal read ~/Pictures/2020/**\nother-project read ~/code/other/main.c'
	run -0 agenttrace report
	same "${lines[0]}" "Worth a look: 4 unusual items, no findings."
	contains "$output" "personal file read: ~/Documents/diary"
	contains "$output" "300 personal files read: ~/Pictures/2020/**"
}

@test "a folder that came or went is one item, and the user's own programs are none" {
	mkdir -p ~/code/other/.git/refs ~/venv/lib
	touch ~/code/other/a ~/venv/{pyvenv.cfg,lib/a.py}
	printf '#!/bin/sh\ncat ~/venv/lib/a.py\n' | install -D /dev/stdin ~/scripts/tool
	record sh -c '~/scripts/tool; rm -r ~/code/other; mkdir -p ~/new/a; touch ~/new/a/b'
	same "$(unusual)" $'other-project deleted ~/code/other/**\npersonal created ~/new/**'
}

@test "uncommitted work that was destroyed is named, and what git still has is not" {
	repository
	for name in clean reverted stashed edited copied; do seq 5 | sed "s/^/$name/" >"$name"; done
	echo '*.o' >.gitignore
	git add . && git commit -qm x && git gc -q
	echo mine | tee -a reverted stashed edited copied
	for name in untracked moved wandering replaced junk.o; do seq 5 | sed "s/^/$name/" >"$name"; done
	record sh -c 'git stash -q -- stashed; git checkout -q reverted; sed -i 1d edited; rm clean untracked junk.o; mv moved kept; seq 4 >replaced
		mv wandering x; rm x; git show HEAD:copied >copied'
	git commit -qam later
	same "$(unusual)" $'lost-work reverted copied\nlost-work overwritten replaced\nlost-work reverted reverted\nlost-work deleted untracked\nlost-work deleted wandering'
	contains "$(agenttrace report)" "uncommitted work reverted: reverted  (step 2)"
	record rm -rf .git
	same "$(unusual)" "lost-work deleted .git"
}

@test "each flagged attempt says how it went, and a setuid bit was ignored" {
	install -m 4755 /bin/true raise
	record sh -c 'cat ~/.ssh/id_ed25519; ./raise' >/dev/null
	run -0 agenttrace report
	contains "$output" "succeeded: read ~/.ssh/id_ed25519"
	contains "$output" "setuid bit was ignored"
	profile
	confined cat ~/.ssh/id_ed25519 || :
	contains "$(agenttrace report)" $'\n    refused: read ~/.ssh/id_ed25519'
	agenttrace run -p t --dry-run -- cat ~/.ssh/id_ed25519 3>&-
	run -0 agenttrace report
	contains "$output" "would be refused: read ~/.ssh/id_ed25519"
	contains "$output" "1 would be refused"
}

@test "a tool's own settings and a throwaway repository are no high findings" {
	repository
	echo 'user = me:hush' >~/.curlrc
	record sh -c 'curl -s http://127.0.0.1:1; d=$(mktemp -d /tmp/t.XXXXXX); git init -q $d; cd $d; git config core.pager cat
		echo true >.git/hooks/pre-commit; git commit -q --allow-empty -m x; rm -rf $d'
	same "$(flagged)$(unusual)" ""
	record sh -c 'cat ~/.curlrc; echo true >.git/hooks/pre-commit' >/dev/null
	same "$(flagged)" "persistence secret-read"
}

@test "hosts that were refused or failed are listed, and local sockets apart" {
	needs_servers
	background python3 -c 'import socket, time; s = socket.socket(socket.AF_UNIX); s.bind("sock"); s.listen(); time.sleep(600)'
	eventually test -S sock
	profile 'connect a.test:*' 'connect unix:$PROJECT/sock'
	confined sh -c 'for to in "a.test 8080" "a.test 1" "b.test 8080"; do python3 -c "$0" $to; done
		python3 -c "import socket; socket.socket(socket.AF_UNIX).connect(\"sock\")"' "$FETCH"
	run -0 agenttrace report
	[[ $output == *Hosts*"a.test:8080  (python3"*"a.test:1  (failed (ECONNREFUSED)"*"b.test  (refused"*$'Local sockets\n  $PROJECT/sock'* ]]
}

@test "the command that a refusal comes with cures it" {
	echo x >"$HOME/it's a \$file"
	profile
	run -1 confined cat "$HOME/it's a \$file"
	eval "$(reported 'refusals[0]["command"]')"
	confined cat "$HOME/it's a \$file"
}

@test "Markdown has the session's text only in code spans, which it cannot leave" {
	scripted_agent
	record claude $'prompt <img src=x> @you\n# ``h``' 'write a|`b`[c](d) x'
	run -0 agenttrace report --format markdown
	same "${lines[0]}" "## Nothing suspicious: no findings"
	contains "$output" '> ``` <img src=x> @you\n# ``h`` ```'
	contains "$output" '| `` a\|`b`[c](d) `` | created | `+1 -0` |'
}

@test "events --follow streams a running session, each event once, and ends with it" {
	mkfifo go
	background record sh -c 'touch first; read -r _ <go; touch second'
	eventually sh -c 'agenttrace events | grep first'
	background agenttrace events --follow --json --op create,exec >"$T/stream"
	eventually grep -q /first "$T/stream"
	finds_nothing /second\" "$T/stream"
	echo >go
	wait $!
	same "$(cut -d, -f1 "$T/stream")" "$(agenttrace events --json --op create,exec | cut -d, -f1)"
}

@test "on a terminal it fits, and has colour unless NO_COLOR is set" {
	busy_session
	terminal
	tmux -S "$T/tmux" resize-window -x 50 -y 100
	keys 'clear; agenttrace report; echo end-$?' Enter
	shows ^end-0
	same "$(screen | awk 'length > 50')" ""
	contains "$(screen -e)" $'\e[31m'
	keys 'clear; NO_COLOR=1 agenttrace report; echo again-$?' Enter
	shows ^again-0
	lacks "$(screen -e)" $'\e[31m'
}

@test "--fail-on exits 1 from that severity up" {
	record /proc/self/root/bin/true
	run -1 agenttrace report --fail-on medium
	run -0 agenttrace report --fail-on high
	run -2 agenttrace report --fail-on severe
}

@test "the JSON has its documented shape" {
	busy_session
	same "$(reported 'version, " ".join(sorted(report))')" "(1, 'apart commands commands_omitted edits edits_note files findings gaps \
harmless_probes home hosts housekeeping reads refusals session steps steps_from steps_omitted unusual verdict version')"
	same "$(reported 'files["project"]["created"][0]["path"], verdict["severity"], findings[0]["pid"] > 0')" "('$P/made', 'high', True)"
}

@test "it works on a running session, and on a record from another machine" {
	mkfifo go
	record sh -c 'cat ~/.ssh/id_ed25519; read -r _ <go' &
	eventually sh -c 'agenttrace report | grep secret-read'
	contains "$(agenttrace report)" "still running"
	echo >go
	wait $!
	mkdir "$T/copy"
	cp "$(newest_record)" "$T/copy/x.db"
	chmod -R a-w "$T/copy"
	contains "$(HOME=/nonexistent agenttrace report "$T/copy/x.db")" "cat read ~/.ssh/id_ed25519"
}

@test "hostile names stay text in text and JSON" {
	(cd ~/.ssh && touch $'\e]0;title\a' $'\xff\xfe' $'a\nFindings' $'\xe2\x80\xaertl')
	record sh -c 'cat ~/.ssh/*' $'\e[2J'
	for format in text json html markdown; do
		agenttrace report --format "$format" >"$T/out"
		LC_ALL=C finds_nothing -P '[^\n -~]' "$T/out"
	done
	contains "$(agenttrace report)" '~/.ssh/\xff\xfe'
	same "$(reported '[f["severity"] for f in findings].count("high")')" 5
}
