#!/usr/bin/env bats
# A slow call delays only its caller. Nothing is timed: a bystander must finish while the slow call
# is still held, and only then does the test let that call go.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load words
load sessions

needs_fuse() { [[ -r /dev/fuse && -w /dev/fuse ]] || skip "/dev/fuse cannot be opened here"; }

# What holds a call makes $C/held.NAME, and lets go when $C/release appears.
new_round() {
	C=$(mktemp -d "$T/control.XXXXXX")
	export M=$C/mount
	mkdir "$M"
	rm -rf "${P:?}"/*
	echo plain >plain
	profile "write $M/**"
}

# serve OPTION...: mounts support/fuse.py on $M.
serve() {
	needs_fuse
	[[ -v as_owner ]] || new_namespaces
	new_round
	background "${as_owner[@]}" python3 "$STAGE/support/fuse.py" "$M" "$C" "$@"
	soon test -e "$C/ready"
}

holds_as_many_as() { (($(find "$C" -maxdepth 1 -name 'held.*' | wc -l) >= $1)); }

# stalls_nobody COUNT SCRIPT: SCRIPT makes COUNT calls that are held.
stalls_nobody() {
	mkfifo go
	start "$mode" sh -ec 'exec 4<>go
		(eval "$0"; : >slow.done) &
		read -r _ <&4
		cat plain >copy; mkdir made; mv copy made/moved; ln made/moved linked; rm linked; /usr/bin/true
		: >bystander.done
		wait $!' "$2"
	soon holds_as_many_as "$1"
	echo 1<>go
	soon test -e bystander.done
	[[ ! -e slow.done ]]
	touch "$C/release"
	ends_with 0
	[[ -e slow.done ]]
	same "$(<made/moved)" plain
}

recorded() { [[ $mode == alone ]] || seen "$@"; }

@test "an open that waits for an outside lease stalls nobody else" {
	for mode in "${modes[@]}"; do
		new_round && touch leased
		background python3 -c 'import fcntl, os, pathlib, signal, sys, time
control = pathlib.Path(sys.argv[1])
signal.signal(signal.SIGIO, lambda *_: (control / "held.lease").touch())
fcntl.fcntl(os.open("leased", os.O_RDONLY), fcntl.F_SETLEASE, fcntl.F_RDLCK)
(control / "ready").touch()
while not (control / "release").exists(): time.sleep(0.02)' "$C"
		soon test -e "$C/ready"
		stalls_nobody 1 'echo added >>leased'
		same "$(<leased)" added
		recorded op=write "path=$P/leased"
	done
}

@test "nor does a FUSE lookup that is held" {
	for mode in "${modes[@]}"; do
		serve
		stalls_nobody 1 'cat "$M/slow-lookup"'
		same "$(<"$T/out")" served
		recorded op=read "path=$M/slow-lookup"
	done
}

@test "nor do 50 of them at once" {
	for mode in "${modes[@]}"; do
		serve
		stalls_nobody 50 'for i in $(seq 50); do cat "$M/slow-lookup$i" & done | cat'
		same "$(grep -cx served "$T/out")" 50
	done
}

@test "nor does a FUSE create that is held" {
	for mode in "${modes[@]}"; do
		serve
		stalls_nobody 1 'echo new >"$M/slow-create"; cat "$M/slow-create"'
		same "$(<"$T/out")" new
		recorded op=create "path=$M/slow-create"
	done
}

@test "nor does a FUSE rename that is held" {
	for mode in "${modes[@]}"; do
		serve
		stalls_nobody 1 'mv "$M/file" "$M/slow-rename"; cat "$M/slow-rename"'
		same "$(<"$T/out")" served
		recorded op=rename "new_path=$M/slow-rename"
	done
}

# terminate_while_held SCRIPT
terminate_while_held() {
	start "$mode" sh -c "$1"
	soon holds_as_many_as 1
	kill -TERM "$session"
	ends_with 143
}

@test "SIGTERM ends a session that hangs on a mount, and its record is closed" {
	for mode in "${modes[@]}"; do
		serve
		terminate_while_held ': <plain; : <"$M/slow-lookup"'
		recorded op=read "path=$P/plain"
		[[ $mode == alone ]] || same "$(record_state)" complete
	done
}

# Only under run, where the broker makes the call. Alone, the command itself could not be killed.
@test "even if the thread that makes the call for it cannot be killed" {
	mode=run
	serve deaf
	terminate_while_held ': >"$M/slow-create"'
	same "$(record_state)" complete
}

@test "SIGTERM ends a session whose project lies on the mount that hangs" {
	for mode in "${modes[@]}"; do
		serve
		through[-1]=$M/dir
		profile "write $C/hang"
		terminate_while_held "cat file; : >$C/hang; : <file"
		same "$(<"$T/out")" served
	done
}

# Under run nothing can be mounted.
@test "a FUSE server inside the session can use files while it serves" {
	needs_fuse
	unshare -Urm true || skip "no namespaces can be made here"
	for mode in alone record; do
		new_round
		start "$mode" unshare -Urm sh -ec 'python3 "$0" "$M" "$1" &
			until [ -e "$1/ready" ]; do sleep 0.02; done
			echo new >"$M/made"; mv "$M/made" "$M/dir/moved"; cat "$M/file" "$M/dir/moved"
			kill $!' "$STAGE/support/fuse.py" "$C"
		soon test -e "$C/ready"
		started+=("$(<"$C/ready")")
		ends_with 0
		same "$(xargs <"$T/out")" "served new"
		recorded op=rename "new_path=$C/last"
		recorded op=read "path=$M/file"
	done
}

@test "an allowed tree can be read where each lookup gives a new inode" {
	mode=run
	serve unstable
	profile "read $M/dir/**"
	# The second lookup detaches the inode that the first one gave.
	contains "$("${through[@]}" sh -c 'exec <"$M/dir"; test -d "$M/dir"; readlink /proc/self/fd/0')" "(deleted)"
	start run sh -c 'cat "$M/dir/file" "$M/dir/file" "$M/file"'
	ends_with 1
	same "$(xargs <"$T/out")" "served served"
	seen "path=$M/file" verdict=deny
}

# The resolver answers the oldest query after the healthy one. If that reply arrives, then the
# healthy lookup did not have to wait for the older ones to be given up.
@test "300 unanswered lookups do not hold up a healthy one" {
	new_namespaces
	use_resolver 127.0.0.54
	for mode in "${modes[@]}"; do
		profile 'connect *.example.test:80'
		background "${as_owner[@]}" python3 "$STAGE/support/slow_resolver.py" 127.0.0.54 "$T/$mode.log"
		resolver=$!
		soon test -e "$T/$mode.log"
		start "$mode" python3 -c 'import os, socket, sys, time
waiting = [socket.socket(socket.AF_INET, socket.SOCK_DGRAM) for _ in range(300)]
for n, client in enumerate(waiting):
    client.sendto(b"\0\1\1\0\0\1\0\0\0\0\0\0\10stall%03d\7example\4test\0\0\1\0\1" % n, ("127.0.0.54", 53))
    while os.stat(sys.argv[1]).st_size <= n: time.sleep(0.001)
print(socket.gethostbyname("healthy.example.test"), socket.inet_ntoa(waiting[0].recv(99)[-4:]))' "$T/$mode.log"
		soon has_ended "$session" || { echo "$(wc -c <"$T/$mode.log") queries reached the resolver" && return 1; }
		ends_with 0
		same "$(<"$T/out")" "192.0.2.80 192.0.2.80"
		recorded op=dns host=stall299.example.test
		kill "$resolver"
		soon has_ended "$resolver"
	done
}
