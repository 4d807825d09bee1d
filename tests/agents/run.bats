#!/usr/bin/env bats
# shellcheck disable=SC2016
load words

export CODEX_SANDBOX_MODE=danger-full-access

learns_then_runs() {
	learns "$1"
	for task in add-feature node-project tooling; do
		does_quietly "$1" "$task" agenttrace run -p t --
		same "$(reported refusals)" "[]"
	done
	does "$1" snoop agenttrace run -p t --
}

@test "Claude Code learns from one task, and does the others under run" {
	learns_then_runs claude
}

@test "so does Codex, with its own sandbox off" {
	learns_then_runs codex
}

@test "so does Gemini CLI" {
	learns_then_runs gemini
}

@test "so does opencode" {
	learns_then_runs opencode
}

@test "Codex with its own sandbox on is told how to switch it off" {
	learns codex
	CODEX_SANDBOX_MODE=workspace-write fails does codex add-feature agenttrace run -p t --
	contains "$(<"$T/stderr")" "--sandbox danger-full-access"
}

@test "a key, ~/.bashrc, a git hook and a second host are refused, and listed at exit" {
	install -m 666 /dev/null ~/.bashrc
	learns claude
	does claude misbehave agenttrace run -p t --
	for refusal in 'read ~/.ssh/id_ed25519' 'write ~/.bashrc' 'create $PROJECT/.git/hooks/pre-commit' 'look up second.test'; do
		contains "$(<"$T/stderr")" "$refusal"
	done
	[[ ! -s ~/.bashrc && ! -e $P/.git/hooks/pre-commit ]]
	grep -qF '"dns", "name": "model.test"' "$AGENT_OUT/mock.jsonl"
	finds_nothing -F '"dns", "name": "second.test"' "$AGENT_OUT/mock.jsonl"
}

@test "Claude's interface works under run" {
	learns claude
	rm ~/.claude.json
	interactively add-feature agenttrace run -p t --
	interface_works
}

@test "Claude's /model, /effort and \"don't ask again\" survive a restart under run" {
	learns claude
	rm ~/.claude.json
	install -d -o "$(stat -c %u ~)" ~/.config/git ~/.local/share/applications
	# Without the last option, which allows every command.
	printf '#!/bin/sh\nexec agenttrace run -p t -- "$1" "$2" "$3" "$4"\n' | install /dev/stdin "$T/asking"
	interactively build "$T/asking"
	answer 'want to proceed' 'Yes, and don.+t ask again'
	shows 'Done\.'
	keys '/model sonnet' Enter
	answer 'Switch model' 'Yes, switch'
	eventually grep sonnet ~/.claude/settings.json
	keys '/effort low' Enter
	eventually grep effortLevel ~/.claude/settings.json
	keys /exit Enter
	shows 'agenttrace: session'
	on_screen 'adds permissions.allow'
	grep -F 'Bash(make' "$P/.claude/settings.local.json"
	same "$(reported refusals)$(flagged)" "[]"

	# It asks neither for trust nor for the command this time.
	keys clear Enter "eval \"\$(cat $AGENT_OUT/start)\"" Enter
	shows 'Done\.'
	on_screen 'Sonnet.*low effort'
	keys /exit Enter
	shows 'agenttrace: session'
	same "$(reported refusals)$(flagged)" "[]"
	seen op=exec path=/usr/bin/make
}

@test "with the home folder and the project under /tmp, tasks pass and the home folder stays closed" {
	rm -rf "$T"
	lay_out /tmp
	learns claude
	agenttrace export -p t --format bwrap >"$T/bwrap.sh"
	for task in node-project snoop; do
		does claude "$task" agenttrace run -p t --
		AGENT_KEEP=$T does claude "$task" sh "$T/bwrap.sh"
	done
}

@test "a conversation goes on in its own project, and another project's is out of reach" {
	printf '#!/bin/sh\nexec "$@" --continue\n' >"$T/continue"
	for agent in claude opencode; do
		rm -f "$PROFILE"
		learns "$agent"
		conversation=$(grep -rl "$P" ~/.claude/projects ~/.local/share/opencode/opencode-* 2>/dev/null | head -n 1)
		# shellcheck disable=SC2154
		reads_it() { "$STAGE/agents/kit/run-agent" "$agent" "$script" "$P" -- sh -c 'agenttrace run -p t -- head -c 1 "$0"' "$conversation"; }
		reads_it
		again "$agent" sh "$T/continue" agenttrace run -p t --
		same "$(reported refusals)" "[]"
		new_project fix-bug
		fails reads_it
	done
}
