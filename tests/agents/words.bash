# shellcheck shell=bash disable=SC2034
# Words for the tests with real agents. The kit runs them unprivileged, with only loopback.
load ../e2e/words

setup() { lay_out "$STAGE"; }

lay_out() {
	HAVE_SERVERS=''
	make_world "$1"
	export AGENT_HOME=$HOME AGENT_OUT=$T/out AGENT_PATH=$STAGE/bin:/usr/local/bin:/usr/bin:/bin
	unset XDG_STATE_HOME XDG_CONFIG_HOME
	chmod 755 "$T"
	[[ $EUID != 0 ]] || chown -R 65534:65534 "$HOME"
}

# new_project TASK: makes $P, and sets $script to the task's file.
new_project() {
	script=$STAGE/agents/kit/scripts/$1.json
	[[ -f $script ]] || script=$STAGE/agents/tasks/$1.json
	P=$(mktemp -u "$T/parent.XXXXXX")/project
	"$STAGE/agents/kit/make-project" "$P"
}

steps_passed() {
	grep -qF '{"event": "done", "ok": true}' "$AGENT_OUT/mock.jsonl" ||
		{ grep -F '"result"' "$AGENT_OUT/mock.jsonl" && return 1; }
}

# again AGENT WRAPPER...: the agent does the task in $P, and every step gives what it should.
again() {
	timeout -s KILL 300 "$STAGE/agents/kit/run-agent" "$1" "$script" "$P" -- "${@:2}" \
		>"$T/stdout" 2>"$T/stderr" 3>&- || { cat "$T/stderr" && return 1; }
	steps_passed || { grep ^agenttrace: "$T/stderr" && return 1; }
}

# does AGENT TASK WRAPPER...: the same in a new project.
does() {
	new_project "$2"
	again "$1" "${@:3}"
}

# does_quietly AGENT TASK WRAPPER...: and nothing above low is found.
does_quietly() { does "$@" && { same "$(flagged)" "" || { reported findings && false; }; }; }
learns() { does_quietly "$1" fix-bug agenttrace learn -p t --; }

# interactively TASK WRAPPER...: starts Claude's interface from a shell in tmux.
interactively() {
	new_project "$1"
	shift
	cat >"$T/shell" <<-END
		#!/bin/bash
		printf '%q ' $* "\$@" >"$AGENT_OUT/start"
		PS1='prompt> ' exec bash --norc -i
	END
	chmod +x "$T/shell"
	AGENT_TUI=1 SHELL=/bin/sh tmux -S "$T/tmux" -f /dev/null new -d -x 120 -y 50 \
		"$STAGE/agents/kit/run-agent claude $script $P -- $T/shell" 3>&-
	shows '^prompt>'
	keys "eval \"\$(cat $AGENT_OUT/start)\"" Enter
	answer 'trust this folder' 'Yes, I trust'
	if ! grep -qs '"approved": \[$' ~/.claude.json; then answer 'use this API key' 'Yes'; fi
}

# The task gets done, and the interface survives Ctrl-Z, fg and a resize.
interface_works() {
	eventually steps_passed
	shows 'Done\.'
	keys C-z
	shows Stopped
	keys fg Enter
	tmux -S "$T/tmux" resize-window -x 70 -y 50
	shows '^(─){70}$'
	keys /exit Enter
	shows 'agenttrace: session'
}

# answer QUESTION CHOICE: moves to a dialog's choice, and takes it.
answer() {
	shows "$1"
	eventually move_to "$2"
	keys Enter
}
move_to() {
	sleep 0.5
	on_screen "❯ ([0-9]\. )?$1" || { keys Down && return 1; }
}
