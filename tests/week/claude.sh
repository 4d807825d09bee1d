# shellcheck shell=bash disable=SC2088
# The real Claude Code, against the kit's mock model. All that it has learned is one fix to a C program.

# does SCRIPT WRAPPER...: in the current folder, with every step giving what it should.
does() {
	local script=$1 status=0
	shift
	[[ ! $CONTROL ]] || set --
	AGENT_ISOLATED=1 AGENTS_DIR=$AGENTS_DIR AGENT_HOME=~ AGENT_OUT=$T/out AGENT_PATH=$PATH \
		AGENT_ENV=$(env | grep -E '^(USER|XDG_RUNTIME_DIR|NODE_EXTRA_CA_CERTS|PYENV_ROOT|GEM_HOME)=' | xargs) \
		"$STAGE/kit/run-agent" claude "$script" . -- "$@" 2>"$T/err" || status=$?
	grep -F '"result"' "$T/out/mock.jsonl" | cat - "$T/err"
	same "$status" 0
	grep -F '{"event": "done", "ok": true}' "$T/out/mock.jsonl"
}

# In place of the stand-in's session.
monday() {
	# shellcheck disable=SC1090
	. ~/.bashrc
	"$STAGE/kit/make-project" ~/code/first
	cd ~/code/first || return
	does "$STAGE/kit/scripts/fix-bug.json" agenttrace learn --
	project ~/code/app
}

# task NAME HOST: it gets done with a package from HOST, with no finding and no list of refusals.
task() {
	does "$STAGE/tasks/$1.json" agenttrace run --
	grep "^$2 " "$T/requests"
	quiet
	fails grep '^agenttrace: refused' "$T/err"
}

job_claude_npm() { task npm npm.test; }
job_claude_python() { task python pypi.test; }

job_claude_cargo() {
	needs cargo
	task cargo crates.test
}
