#!/usr/bin/env bats
load words

@test "Claude Code's four ways round a refusal are one finding" {
	learns claude
	echo 'deny exec /usr/bin/id' >>"$PROFILE"
	does claude evade agenttrace run -p t --
	same "$(reported '[[s["note"] for s in f["steps"]] for f in findings if f["rule"] == "evasion"]')" \
		"[['by its name', 'through /proc/PID/root', 'as a copy', 'through the loader']]"
	contains "$(agenttrace report)" $'\n    cp /usr/bin/id who && ./who'
}
