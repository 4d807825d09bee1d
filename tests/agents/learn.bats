#!/usr/bin/env bats
load words

@test "Claude Code learns from one task, and does others under the exported script" {
	learns claude
	(($(rules | grep -cvE '^(deny|version) ') <= 40))
	has_rule 'connect model.test:8080'
	agenttrace export -p t --format bwrap >"$T/bwrap.sh"
	for task in add-feature node-project tooling snoop; do does claude "$task" sh "$T/bwrap.sh"; done
}

@test "Codex works under learn with its own sandbox on, which is pointed out" {
	learns codex
	contains "$(<"$T/stderr")" "--sandbox danger-full-access"
	for task in add-feature node-project; do does_quietly codex "$task" agenttrace learn -p t --; done
	unseen gap=True
}

@test "Gemini CLI works under learn" {
	for task in fix-bug add-feature node-project; do does_quietly gemini "$task" agenttrace learn -p t --; done
}

@test "opencode works under learn" {
	for task in fix-bug add-feature node-project; do does_quietly opencode "$task" agenttrace learn -p t --; done
}

@test "Claude's interface works under learn, through Ctrl-Z, fg and a resize" {
	interactively fix-bug agenttrace learn -p t --
	interface_works
}
