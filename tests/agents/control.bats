#!/usr/bin/env bats
load words

as_user=()
[[ $EUID != 0 ]] || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)

@test "a question is answered in watch, the step succeeds, and always holds in the next run" {
	learns claude
	terminal
	keys "${as_user[*]} agenttrace watch" Enter
	shows 'waiting for the next'
	new_project notes
	again claude agenttrace run -p t --ask -- &
	shows 'Questions will be asked'
	touch "$P/go"
	shows 'rule: read ~/Documents/diary'
	shows 'always'
	keys a
	wait $!
	again claude agenttrace run -p t --
}

@test "undo restores the project after each agent's task, but for git's new objects" {
	for agent in claude codex gemini opencode; do
		for task in fix-bug node-project; do
			new_project "$task"
			cd "$P"
			snapshot | grep -vF .git/objects/ >"$T/before"
			again "$agent" agenttrace record --
			"${as_user[@]}" agenttrace undo --yes
			snapshot | grep -vF .git/objects/ | diff "$T/before" -
		done
	done
}
