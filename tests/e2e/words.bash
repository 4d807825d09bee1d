# shellcheck shell=bash disable=SC2034
# Words for the end-to-end tests. Each test gets a new home folder with decoy secrets, and a project.
bats_require_minimum_version 1.5.0

# make_world PARENT
make_world() {
	T=$(mktemp -d "$1/t.XXXXXX")
	export HOME=$T/home
	P=$T/project
	PROFILE=$HOME/.config/agenttrace/profiles/t.profile
	SESSIONS=$HOME/.local/state/agenttrace/sessions
	mkdir -p ~/.ssh ~/Documents "$P/.git/hooks"
	echo hush >~/.ssh/id_ed25519
	echo hush >~/Documents/diary
	cd "$P" || return
}

setup() {
	[[ $EUID != 0 ]]
	make_world "$STAGE/scratch"
	[[ -z $HAVE_SERVERS ]] || : >"$STAGE/hits"
}

teardown() {
	kill "${started[@]}" 2>/dev/null || :
	[[ ! -S $T/tmux ]] || tmux -S "$T/tmux" kill-server 2>/dev/null || :
	[[ -z $HAVE_SERVERS ]] || echo "nameserver 127.0.0.53" >"$STAGE/resolv.conf"
	chmod -R u+rwX "$T" 2>/dev/null || :
	# A session in a terminal that has just been closed may still be writing its record.
	eventually rm -rf "$T"
}

# background COMMAND...: starts it, and ends it with the test.
started=()
background() {
	"$@" 3>&- &
	started+=($!)
}

record() { agenttrace record -- "$@" 3>&-; }
learn() { agenttrace learn -p t -- "$@" 3>&-; }
confined() { agenttrace run -p t -- "$@" 3>&-; }
exported() { agenttrace export -p t --format bwrap >"$T/bwrap.sh" 2>"$T/losses" && sh "$T/bwrap.sh" "$@"; }

# attempts STATEMENT...: "ok" or the errno for each Python statement, run under the profile.
attempts() { confined python3 -Ic "$(<"$STAGE/support/attempts.py")" "$@"; }

# profile RULE...: a profile that allows the system and the project, and then RULE...
profile() {
	mkdir -p "${PROFILE%/*}"
	# shellcheck disable=SC2016
	printf '%s\n' 'version 1' 'exec /usr/**' 'read /etc/**' 'read /proc/**' 'read /dev/urandom' \
		'write /dev/null' 'write $PROJECT/**' 'exec $PROJECT/**' "exec $STAGE/bin/**" "$@" >"$PROFILE"
}

# stand_in_agent: a program called claude, on PATH, that runs its argument as shell code.
stand_in_agent() {
	# shellcheck disable=SC2016
	printf '#!/bin/bash\n[ ! -f ~/.bashrc ] || . ~/.bashrc\neval "$1"\n' | install -D /dev/stdin ~/.local/bin/claude
	PATH=~/.local/bin:$PATH
}

# scripted_agent: a program called claude, on PATH, that keeps a transcript. See its file.
scripted_agent() {
	install -D "$STAGE/support/scripted_agent.py" ~/.local/bin/claude
	PATH=~/.local/bin:$PATH
}

# browse FILE|URL STEP...: see support/browse.py.
browse() { python3 "$STAGE/support/browse.py" "$@" 3>&-; }
# page STEP...: the same on the newest session's HTML report.
page() { agenttrace report --format html >"$T/report.html" && browse "$T/report.html" "$@"; }

# The profile's rules in force, without comments and with single spaces.
rules() { sed -E '/^(#|$)/d; s/ +# .*//; s/^([a-z]+) +/\1 /' "$PROFILE"; }
has_rule() { rules | grep -qxF -- "$1" || { echo "no rule: $1" && rules && return 1; }; }
no_rule_matches() { [[ -s $PROFILE ]] && rules | finds_nothing -E -- "$1"; }

same() { [[ $1 == "$2" ]] || { printf 'got:      %s\nexpected: %s\n' "$1" "$2" && return 1; }; }
contains() { [[ $1 == *"$2"* ]] || { printf 'missing: %s\nin: %s\n' "$2" "$1" && return 1; }; }
lacks() { [[ $1 != *"$2"* ]] || { printf 'unwanted: %s\nin: %s\n' "$2" "$1" && return 1; }; }
fails() { if "$@"; then echo "succeeded: $*" && return 1; fi; }
# finds_nothing GREP-ARGUMENT...: unlike `fails grep`, it does not pass for a file that is missing.
finds_nothing() {
	local status=0
	grep "$@" || status=$?
	same "grep ended with $status" "grep ended with 1"
}

# count KEY=VALUE...: how many events of the newest session have all these values.
count() { agenttrace events --json | python3 "$STAGE/support/events.py" "$@"; }
seen() { (($(count "$@") > 0)) || { echo "no event with $*" && agenttrace events | tail -n 30 && return 1; }; }
unseen() { same "$(count "$@")" 0; }
# reported EXPRESSION: a Python expression on the newest session's JSON report and its keys.
reported() {
	agenttrace report --format json |
		python3 -c 'import json, sys; r = json.load(sys.stdin); print(eval(f"({sys.argv[1]})", {"report": r, **r}))' "$1"
}
flagged() { reported '" ".join(sorted({f["rule"] for f in findings if f["severity"] in ("medium", "high")}))'; }
newest_record() { find "$SESSIONS" -name '*.db' | sort | tail -n 1; }
sql() { sqlite3 "$(newest_record)" "$1"; }

# The current folder's names, types, modes, link targets and contents.
snapshot() { { find . -printf '%p %y %m %l\n' && find . -type f -exec cksum {} +; } | LC_ALL=C sort; }

# eventually COMMAND...: waits for it to succeed. The limit only ends a test that hangs.
eventually() {
	local i
	for ((i = 0; i < 1200; i++)); do
		if "$@" >/dev/null 2>&1; then return; fi
		sleep 0.05
	done
	"$@"
}

# crowd N: N, or the share of it that TEST_PERCENT asks for on a slow machine.
crowd() { echo $(($1 * ${TEST_PERCENT:-100} / 100)); }

# A test says what it needs before it checks anything. CI fails on a reason that .ci/skips lacks.
needs() { command -v "$1" >/dev/null || skip "$1 is not installed, or could not be built"; }
needs_servers() { [[ -n $HAVE_SERVERS ]] || skip "no network namespace can be made here"; }
needs_bwrap() { bwrap --unshare-all --ro-bind / / --proc /proc true || skip "bwrap does not work here"; }

# A shell in a terminal.
terminal() { SHELL=/bin/sh tmux -S "$T/tmux" -f /dev/null new -d -x 100 -y 40 'PS1="prompt> " bash --norc' 3>&-; }
keys() { tmux -S "$T/tmux" send-keys "$@"; }
# shellcheck disable=SC2120
screen() { tmux -S "$T/tmux" capture-pane -p -J "$@"; }
on_screen() { screen | grep -E -- "$1" || { screen && return 1; }; }
shows() { eventually on_screen "$1"; }

# python3 -c "$FETCH" HOST PORT prints the server's greeting.
FETCH='import socket, sys; print(socket.create_connection(sys.argv[1:], 30).recv(99).decode())'
