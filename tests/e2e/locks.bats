#!/usr/bin/env bats
# The locks on records and profiles. A home on NFS refuses some uses of flock and lets others collide
# with SQLite's locks, so these tests run where every flock fails.
# shellcheck disable=SC2154
load words

state() { without flock agenttrace sessions --json | python3 -c 'import json; print(json.loads(input())["state"])'; }

@test "without flock, a session starts, reads as running, and is spared by prune" {
	mkfifo "$T/go"
	background without flock agenttrace record -- sh -c "touch began; read -r _ <$T/go"
	eventually seen op=create "path=$P/began"
	same "$(state)" running
	without flock agenttrace prune --max-size 1K
	same "$(state)" running
	echo >"$T/go"
	wait "${started[@]}"
	same "$(state)" complete
}

@test "without flock, a profile is learned, and edits at the same time all land" {
	without flock agenttrace learn -p t -- true
	without flock agenttrace run -p t -- true
	for port in {1..12}; do
		background without flock agenttrace allow -p t connect "a.test:$port"
	done
	wait "${started[@]}"
	same "$(rules | grep -c '^connect a.test:')" 12
	same "$(ls -A "${PROFILE%/*}")" t.profile
}
