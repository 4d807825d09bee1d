# shellcheck shell=bash disable=SC2034,SC2154
# Words for tests that act while a session runs, and that give it mounts or a network of their own.

# A test that loops over these starts with no agenttrace at all, as the control of its own logic.
read -ra modes <<<"${TEST_MODES:-alone record run}"

# soon COMMAND...: like eventually, for where hanging is the very fault that is tested for, so that
# it gives up earlier. The limit grows on a slow machine.
soon() {
	local limit=$((SECONDS + ${TEST_PATIENCE:-20} * 100 / ${TEST_PERCENT:-100}))
	until "$@" >/dev/null 2>&1; do
		((SECONDS < limit)) || { echo "never true${mode:+ ($mode)}: $*" && cat "$T/said" && return 1; }
		sleep 0.02
	done
}

has_ended() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

# start MODE COMMAND...: starts a session, whose pid is $session. It prints to $T/out and $T/said.
through=()
start() {
	local launcher=()
	case $1 in
	record) launcher=(agenttrace record --) ;;
	run) launcher=(agenttrace run -p t --) ;;
	esac
	background "${through[@]}" "${launcher[@]}" "${@:2}" >"$T/out" 2>"$T/said"
	session=$!
}

# ends_with STATUS: waits for the session.
ends_with() {
	local status=0
	soon has_ended "$session"
	wait "$session" || status=$?
	same "status $status" "status $1" || { cat "$T/said" && return 1; }
}

record_state() { agenttrace sessions --json | python3 -c 'import json, sys; print(json.loads(list(sys.stdin)[-1])["state"])'; }

# new_namespaces: makes a user, a mount and a network namespace. Later sessions start in them, with
# no capabilities, and "${as_owner[@]}" COMMAND... runs there with all.
new_namespaces() {
	unshare -Urmn true || skip "no namespaces can be made here"
	background unshare -Urmn sleep infinity
	soon grep -qx sleep "/proc/$!/comm"
	as_owner=(nsenter -t $! -U -m -n --preserve-credentials)
	through=("${as_owner[@]}" unshare --map-user="$EUID" --map-group="$(id -g)" env -C "$P")
	"${as_owner[@]}" ip link set lo up
}

# use_resolver ADDRESS: in those namespaces.
use_resolver() {
	echo "nameserver $1" >"$T/resolv.conf"
	"${as_owner[@]}" mount --bind "$T/resolv.conf" /etc/resolv.conf
}
