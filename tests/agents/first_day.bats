#!/usr/bin/env bats
# docs/first-day.md, word for word, with the real Claude Code.
# shellcheck disable=SC2016
load words

@test "the first day goes as the manual shows it" {
	"$CHECKOUT/scripts/demo-home" "$HOME"
	rm ~/.local/bin/claude
	[[ $EUID != 0 ]] || chown -R 65534:65534 "$HOME"
	# The kit adds the agent and its prompt to the command line, and each start gets the next task.
	install /dev/stdin "$T/as-user" <<-'END'
		#!/bin/bash
		if [[ $1 == *' -- claude' ]]; then
			task=$(ls ~/.local/bin/?.json | head -n 1)
			AGENT_ENV=GITHUB_TOKEN=hush "$STAGE/agents/kit/run-agent" claude "$task" . -- ${1% claude} || exit
			rm "$task"
			exec grep -qF '"done", "ok": true' "$AGENT_OUT/mock.jsonl"
		fi
		[[ $EUID != 0 ]] || exec setpriv --reuid 65534 --regid 65534 --clear-groups bash -c "$1"
		exec bash -c "$1"
	END
	PATH=$AGENT_PATH AS_USER=$T/as-user run -0 python3 "$STAGE/support/follow.py" "$CHECKOUT/docs/first-day.md" 3>&-
	contains "$output" "agenttrace undo --step 4"
}
