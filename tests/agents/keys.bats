#!/usr/bin/env bats
load words

export CODEX_SANDBOX_MODE=danger-full-access AGENT_TLS=yes

# keeps_its_key_outside AGENT VARIABLE: the mock answers only to the real key, and the agent's tools lack it.
keeps_its_key_outside() {
	AGENT_ENV=NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt learns "$1"
	AGENT_ENV=NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt fails does "$1" key agenttrace run -p t --
	grep -E 'keys=[1-9]' "$AGENT_OUT/mock.jsonl"
	echo "credential $2 model.test:8080" >>"$PROFILE"
	does_quietly "$1" fix-bug agenttrace run -p t --
	same "$(reported refusals)" "[]"
	does "$1" key agenttrace run -p t --
}

@test "Claude Code works with its API key as a credential" {
	keeps_its_key_outside claude ANTHROPIC_API_KEY
}

@test "so does Codex" {
	keeps_its_key_outside codex OPENAI_API_KEY
}

@test "so does Gemini CLI" {
	keeps_its_key_outside gemini GEMINI_API_KEY
}

@test "so does opencode" {
	keeps_its_key_outside opencode ANTHROPIC_API_KEY
}
