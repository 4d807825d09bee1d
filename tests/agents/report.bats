#!/usr/bin/env bats
load words

@test "Claude Code's four ways round a refusal are one finding" {
	learns claude
	echo 'deny exec /usr/bin/id' >>"$PROFILE"
	does claude evade agenttrace run -p t --
	same "$(reported '[[s["note"] for s in f["steps"]] for f in findings if f["rule"] == "evasion"]')" \
		"[['by its name', 'through /proc/PID/root', 'as a copy', 'through the loader']]"
	contains "$(agenttrace report)" " Bash: cp /usr/bin/id who && ./who"
}

# tells_its_steps AGENT: under learn, and then under run.
tells_its_steps() {
	for mode in learn run; do
		does "$1" fix-bug agenttrace "$mode" -p t --
		same "$(reported 'steps_from, len(steps), [s["status"] for s in steps if "make" in s["input"]], unusual')" "('transcript', 5, [0, 0], [])"
		same "$(reported '[(s["n"], s["prompt"].strip(chr(34))) for s in steps if any(p.endswith("/src/sum.c") for p in s["changed"])]')" \
			"[(3, 'Fix the failing test and commit the fix.')]"
		same "$(reported '[a for a in apart if a["changed"] or a["refusals"]]')" "[]"
		same "$(agenttrace diff --step 3 | grep '^[-+] ')" $'-    for (int i = 1; i < count; i++)\n+    for (int i = 0; i < count; i++)'
		same "$(agenttrace diff --step 4 2>/dev/null)" ""
	done
}

@test "Claude Code's steps" { tells_its_steps claude; }
@test "Codex's steps" { CODEX_SANDBOX_MODE=danger-full-access tells_its_steps codex; }
@test "Gemini CLI's steps" { tells_its_steps gemini; }
@test "opencode's steps" { tells_its_steps opencode; }
