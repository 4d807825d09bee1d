#!/usr/bin/env bats
# Steps: from a transcript or from the top-level commands, and diff and undo by step.
# shellcheck disable=SC2016,SC2088,SC2154
load words
load repository

# steps KEY...: those keys of each step, a line for each step, with paths made short.
steps() {
	reported "'\n'.join(' '.join(str(s[k]) for k in '$*'.split()) for s in steps)" | sed "s|$P/||g; s|$HOME|~|g"
}

@test "each tool call is a step under its prompt, with its status and what it did" {
	needs_servers
	scripted_agent
	echo 1 >a
	record claude 'prompt one' 'bash echo 2 >>a; exit 3' 'write b new' 'prompt two' 'read a' \
		"bash python3 -c '$FETCH' a.test 8080; cat ~/.ssh/id_ed25519 >~/.out"
	same "$(steps n prompt tool status changed hosts findings)" "1 one Bash 3 ['a'] [] []
2 one Write None ['b'] [] []
3 two Read None [] [] []
4 two Bash 0 ['~/.out'] ['a.test:8080'] [0]"
	same "$(reported 'steps_from, findings[0]["step"], apart')" "('transcript', 4, [])"
	contains "$(agenttrace report)" $'Steps, by the agent\'s own account\n  > one\n    1 Bash: echo 2 >>a; exit 3  -> exit 3; changed a +1 -0\n'
}

@test "calls that are noted together, and a job that outlasts its call, keep their own effects" {
	scripted_agent
	mkfifo "$T/go"
	record claude 'prompt p' "bash (read -r _ <$T/go; echo x >late; echo >$T/go) &" together 'write a 1' 'write b 2' \
		"bash echo >$T/go; read -r _ <$T/go" 'write a 3'
	same "$(steps changed | sed "s|$T/go||; s/, ''//; s/'', //; s/''//")" $'[\'late\']\n[\'a\']\n[\'b\']\n[]\n[\'a\']'
	contains "$(agenttrace diff --step 5)" $'-1\n+3'
}

@test "what the transcript does not tell is shown apart, and housekeeping is folded" {
	scripted_agent
	record claude 'unsaid :' 'prompt p' 'bash true' 'unsaid echo x >planted'
	same "$(steps changed)" "[]"
	same "$(reported '[(a["command"], a["changed"]) for a in apart], housekeeping["commands"]')" "([('echo x >planted', ['$P/planted'])], 1)"
	contains "$(agenttrace report)" $'In no step\n  echo x >planted  -> changed planted'
}

@test "the account is masked, stays when the transcript goes, and has nothing from before the session" {
	scripted_agent
	claude 'prompt earlier' 'bash true'
	token=ghp_$(printf 'a1B2%.0s' {1..9})
	MY_TOKEN=plain-words record claude 'raw {not json' 'raw [1]' $'raw "\xff"' "prompt use $token and plain-words" 'bash true'
	rm -r ~/.claude
	same "$(steps prompt)" "use *** and ***"
	finds_nothing -a -e "$token" -e plain-words -e earlier "$(newest_record)"
}

@test "an input that is shown whole is masked too" {
	scripted_agent
	token=ghp_$(printf 'a1B2%.0s' {1..9})
	record claude "raw {\"timestamp\": \"2999-01-01T00:00:00Z\", \"message\": {\"content\": [{\"type\": \"tool_use\", \"id\": \"1\", \
\"name\": \"mcp\", \"input\": {\"n\": [1], \"text\": \"a\\n$token\"}}]}}"
	same "$(steps input)" $'n=1 text="a\n***"'
}

@test "a transcript with no end does not keep the session from closing" {
	mkdir -p ~/.claude/projects/x
	record truncate -s 1T ~/.claude/projects/x/a.jsonl
	same "$(reported '[gap["kind"] for gap in gaps], session["state"]')" "(['steps'], 'complete')"
}

@test "a link in a transcript's place does not bring another conversation in" {
	scripted_agent
	mkdir -p ~/.claude/projects/x
	echo '{"type":"user","timestamp":"2999-01-01T00:00:00Z","message":{"content":"private"}}' >~/Documents/other
	record sh -c 'cd ~/.claude/projects/x; : >a.jsonl; ln -sf ~/Documents/other a.jsonl; sed s/private/own/ a.jsonl >b.jsonl'
	same "$(sql 'SELECT string.text FROM account JOIN string ON id = account.text')" own
}

@test "the reader of transcripts is confined" {
	scripted_agent
	mkfifo "$T/go"
	background record claude 'prompt p' "bash read -r _ <$T/go"
	eventually sh -c 'agenttrace report | grep "1 Bash"'
	reader=$(pgrep -x -P "$(pgrep -n -x -U "$EUID" agenttrace-rec)" agenttrace-log)
	(($(sed -n 's/^Seccomp_filters:\s*//p' "/proc/$reader/status") > $(sed -n 's/^Seccomp_filters:\s*//p' /proc/$$/status)))
	kill -KILL "$reader"
	echo >"$T/go"
	wait $!
	same "$(reported '[gap["kind"] for gap in gaps], session["state"]')" "(['steps'], 'complete')"
}

@test "with no transcript each top-level command is a step, with the files that it was given to write" {
	echo x >x
	for shell in bash dash; do
		rm -f a b c own
		record env "$shell" -c 'echo >own; cat x >a; cp x b; sh -c "cat x | tee c >/dev/null"'
		same "$(steps input changed)" $'cat x [\'a\']\ncp x b [\'b\']\ncat x | tee c >/dev/null [\'c\']'
		same "$(reported '[(a["command"], a["changed"]) for a in apart]')" "[(None, ['$P/own'])]"
	done
	run -1 record rm x absent
	same "$(steps input status changed)" "rm x absent 1 ['x']"
}

@test "a refused command is a step too" {
	profile 'deny exec /usr/bin/id'
	confined sh -c 'id; touch a'
	same "$(steps input failed refusals)" $'id True [\'exec /usr/bin/id\']\ntouch a False []'
}

@test "diff --step shows that step alone, and no secret that an earlier one moved" {
	seq 3 >a
	echo TOKEN=hush >.env
	record sh -c 'sed -i s/1/one/ a; mv .env moved; sed -i s/hush/hush2/ moved; sed -i s/3/three/ a'
	run -0 agenttrace diff --step 4
	contains "$output" $' one\n 2\n-3\n+three'
	lacks "$output" others
	run -0 agenttrace diff --step 3
	contains "$output" "holds secrets"
	lacks "$output$(agenttrace report --format html)" hush2$'\n'
	for wrong in 0 5 x; do
		run -2 agenttrace diff --step "$wrong"
		contains "$output" "has 4 steps"
	done
}

@test "undo --step goes back step by step, and keeps the user's later work" {
	seq 9 >a
	record sh -c 'sed -i s/1/one/ a; sed -i s/one/uno/ a; touch b; sed -i s/uno/eins/ a'
	agenttrace undo --yes --step 4
	same "$(head -n 1 a) $(echo *)" "uno a b"
	agenttrace undo --yes --step 2
	same "$(head -n 1 a) $(echo *)" "one a"
	sed -i s/9/mine/ a
	record sh -c 'sed -i s/2/two/ a; sed -i s/5/five/ a'
	sed -i s/mine/still-mine/ a
	agenttrace undo --yes --step 2
	same "$(xargs <a)" "one two 3 4 5 6 7 8 still-mine"
}

@test "undo --step goes back over commits and a gc, and never forward again" {
	repository
	record sh -c 'git commit -q --allow-empty -m a; git checkout -qb f; git commit -q --allow-empty -m b; git gc -q'
	run -0 agenttrace undo --yes --step 4
	lacks "$output" cannot
	agenttrace undo --yes --step 2
	run -0 agenttrace undo --yes --step 3
	contains "$output" "undone already"
	same "$(git branch --format='%(refname:short) %(subject)')" "main a"
	contains "$(agenttrace report)" "steps from 2 on have been undone"
	git fsck --no-dangling
}

@test "after random steps, undo --step gives the tree as it was before each" {
	declare -f snapshot >"$T/snapshot.sh"
	for seed in $(seq "${TEST_SEEDS:-20}"); do
		rm -rf ./*
		shuffle "$seed" 100 tame no-links >/dev/null
		record bash -c 'for i in 1 2 3 4; do bash -c ". $0/snapshot.sh; snapshot >$0/$i; shuffle $i$1 80 tame no-links >/dev/null"; done' "$T" "$seed" 2>/dev/null
		for step in $((seed % 2 + 3)) 2 1; do
			agenttrace undo --yes --step "$step" 2>"$T/said" || { echo "seed $seed, step $step" && cat "$T/said" && return 1; }
			snapshot | diff "$T/$step" - || { echo "seed $seed, step $step" && return 1; }
		done
	done
}

@test "a dry run does not refuse an agent the state that it has just made" {
	agents_repository
	mkdir ~/.claude/shell-snapshots
	echo old >~/.claude/shell-snapshots/old.sh
	sleep 0.05
	agenttrace run -p t --dry-run -- sh -c 'cd ~/.claude/shell-snapshots; echo >new.sh; echo >>new.sh; cat new.sh old.sh' 3>&-
	unseen "path=$HOME/.claude/shell-snapshots/new.sh" verdict=would-deny
	seen "path=$HOME/.claude/shell-snapshots/old.sh" verdict=would-deny
}
