#!/usr/bin/env bats
# Limits, and the exports that need a user's systemd. These run in a guest, where root sets the
# scene. The product runs as the user tester, from a cgroup that is root's, as after a login by ssh.
# shellcheck disable=SC2016,SC2088,SC2154
load ../e2e/words
load ../e2e/launchers

setup() {
	export BATS_TEST_TIMEOUT=300 HAVE_SERVERS='' STAGE=/build
	PATH=/build:$PATH
	make_world /var/tmp
	bus=(XDG_RUNTIME_DIR=/run/user/1000)
}

as_user() {
	chown -R 1000:1000 "$T"
	setpriv --reuid 1000 --regid 1000 --clear-groups env -i HOME="$HOME" PATH="$PATH" LANG=C.UTF-8 "${bus[@]}" \
		GITHUB_TOKEN=hush KEPT_TOKEN=kept "$@" 3>&- </dev/null
}
limited() { as_user agenttrace run -p t -- "$@"; }
# from_cgroup NAME COMMAND...: runs it from that cgroup, with no way to reach systemd.
from_cgroup() { (bus=() && echo 0 >"/sys/fs/cgroup/$1/cgroup.procs" && "${@:2}"); }
export_as() { as_user agenttrace export -p t --format "$1" >"$T/$1" 2>"$T/losses"; }

# hog MEGABYTES, and crowd PROCESSES: as shell code.
TOOLS='hog() { exec dd if=/dev/zero of=/dev/null bs=${1}M count=1 status=none; }
	crowd() { sh -c "for i in \$(seq $1); do sleep 60 & all=\"\$all \$!\"; done; kill \$all"; }
	'

# carries_limits FORMAT
carries_limits() {
	profile 'limit memory 64M' 'limit processes 20'
	export_as "$1"
	run -0 --separate-stderr as_user sh "$T/$1" sh -c "$TOOLS"'cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)
		echo max >memory.max; (hog 16); a=$?; (hog 200); b=$?; crowd 5; c=$?; crowd 40 >/dev/null; echo $a $b $c $?'
	same "$output" "0 137 0 2"
}

@test "memory: the process that runs away is killed, its stderr says why, and the rest goes on" {
	profile 'read /dev/zero' 'limit memory 64M'
	run -0 --separate-stderr limited sh -c "$TOOLS"'(hog 16) 2>small && echo fits
		told=$(exec 2>&1; hog 200); echo "$? $told"; ls absent 2>later; true'
	same "${lines[0]}" fits
	contains "${lines[1]}" '137 agenttrace: the session hit "limit memory 64M"'
	lacks "$(cat small later)" agenttrace
	contains "$stderr" 'the session hit "limit memory 64M"'
	contains "$(as_user agenttrace report --format json)" '"rule": "limit"'
}

@test "processes: a fork past the limit fails and is told, and a session within it hears nothing" {
	profile 'limit processes 20' 'limit memory 1G'
	run -0 limited sh -c "$TOOLS crowd 10"
	lacks "$output" "hit"
	run -2 limited sh -c "$TOOLS crowd 40 2>told"
	contains "$(<told)" 'agenttrace: the session hit "limit processes 20"'
	contains "$output" 'the session hit "limit processes 20"'
	lacks "$output" memory
}

@test "a fork loop ends with its session, and leaves no cgroup" {
	profile 'read /sys/**' 'limit processes 30'
	run -0 limited sh -c 'read -r at </proc/self/cgroup; bash -c "f() { f | f & }; f" 2>/dev/null
		until read -r _ hits </sys/fs/cgroup${at#0::}/pids.events && [ $hits != 0 ]; do :; done'
	fails pgrep -u 1000 bash
	same "$(find /sys/fs/cgroup -name 'agenttrace-session-*')" ""
}

@test "the command cannot raise a limit or leave its cgroup, even where it may write /sys" {
	profile 'write /sys/**' 'limit memory 64M' 'limit processes 20'
	run -0 --separate-stderr limited sh -c 'cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup); exec 2>/dev/null
		echo max >memory.max; echo max >pids.max; echo max >memory.swap.max; echo 0 >../agenttrace-others/cgroup.procs; mkdir new
		echo -memory >../cgroup.subtree_control; cat memory.max memory.swap.max pids.max; grep -c session /proc/self/cgroup'
	same "$(xargs <<<"$output")" "67108864 0 20 1"
}

@test "with no delegation run does not start, doctor gives the cure, and a profile with no limit runs" {
	bus=()
	profile 'limit processes 20'
	run -125 limited touch ran
	contains "$output" "no cgroup is delegated to you"
	[[ ! -e ran ]]
	run -0 as_user agenttrace doctor
	contains "$(grep -A2 '^limited  limits' <<<"$output")" "cure: with systemd, install dbus-user-session"
	profile
	limited touch ran
	bus=(XDG_RUNTIME_DIR=/run/user/1000)
	contains "$(as_user agenttrace doctor)" "ok       limits"
}

@test "a scope that the user owns but systemd manages does not count as delegated" {
	profile 'limit processes 20'
	run -125 as_user systemd-run --user --scope --quiet env -u XDG_RUNTIME_DIR agenttrace run -p t -- true
	contains "$output" "no cgroup is delegated to you"
	as_user systemd-run --user --scope --quiet agenttrace run -p t -- true
}

@test "a cgroup that root has given the user does without systemd, for two sessions, and is left as it was" {
	mkdir /sys/fs/cgroup/given
	chown -R 1000 /sys/fs/cgroup/given
	profile 'read /sys/**' 'limit processes 20'
	show='cat /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/pids.max'
	mkfifo go
	from_cgroup given limited sh -c ": >up; cat go; $show >first" 3>&- &
	eventually test -e up
	same "$(from_cgroup given/agenttrace-others limited sh -c "$show")" 20
	: >go
	wait $!
	same "$(<first)" 20
	same "$(find /sys/fs/cgroup/given -mindepth 1 -type d; cat /sys/fs/cgroup/given/cgroup.subtree_control)" ""
	rmdir /sys/fs/cgroup/given
}

@test "the systemd export does the learned work under a user's manager, with PATH, and keeps the decoys away" {
	prepare_work
	as_user agenttrace learn -p t -- sh -c "$WORK" 2>/dev/null
	lay_decoys
	printf '#!/bin/sh\necho "$1" $MANAGER_TOKEN\n' | install -D /dev/stdin ~/.local/bin/mine
	PATH=~/.local/bin:$PATH
	as_user systemctl --user set-environment MANAGER_TOKEN=hush
	export_as systemd
	holds as_user sh "$T/systemd"
	same "$(as_user sh "$T/systemd" mine '$HOME %h')" '$HOME %h'
	as_user sh -c 'sh "$0" sh -c "trap \": >ended; exit\" TERM; : >ready; sleep 99 & wait" &
		until [ -e ready ]; do sleep 0.1; done; kill $!; wait' "$T/systemd"
	[[ -e ended ]]
}

# protects_again FORMAT: a denied file that is saved from outside does not come into sight.
protects_again() {
	echo hush >.env
	echo seen >notes
	profile 'deny read $PROJECT/.env'
	export_as "$1"
	mkfifo go
	as_user sh "$T/$1" sh -c ': >ready; cat go; until grep -q "/.env " /proc/self/mounts; do sleep 0.1; done
		cat .env notes' >out 2>/dev/null &
	eventually test -e ready
	sed -i s/hush/still-hush/ .env
	: >go
	wait $! || :
	same "$(<out)" seen
}

@test "the systemd export protects a file again that is saved from outside" { protects_again systemd; }
@test "the podman export protects a file again that is saved from outside" { protects_again podman; }

@test "the systemd export carries the limits" { carries_limits systemd; }
@test "the podman export carries the limits" { carries_limits podman; }

@test "where the user's manager lacks the controller, run and the systemd export both stop" {
	mkdir -p /run/systemd/system/user.slice.d
	printf '[Slice]\nDisableControllers=memory\n' >/run/systemd/system/user.slice.d/a.conf
	systemctl daemon-reload
	systemctl restart user@1000.service
	profile 'limit memory 64M'
	run -125 limited touch ran
	contains "$output" "the memory controller of cgroup v2 is not delegated"
	export_as systemd
	run -125 as_user sh "$T/systemd" touch ran
	contains "$output" "limit memory 64M does not hold"
	[[ ! -e ran ]]
	profile 'limit processes 20'
	limited touch ran
}
