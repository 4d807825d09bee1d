#!/usr/bin/env bats
# What goes into the record.
# shellcheck disable=SC2016
load words

check_variants() {
	same "$(record "$1")" "all called"
	seen call=openat2 op=create "path=$P/openat2" raw_path=openat2 result=0
	seen call=mkdirat op=create "path=$P/mkdirat"
	seen call=mknodat op=create "path=$P/mknodat"
	seen call=linkat op=link "path=$P/openat2" "new_path=$P/linkat"
	seen call=renameat2 op=rename "path=$P/linkat" "new_path=$P/mkdirat/renameat2"
	seen call=symlinkat op=create "path=$P/symlinkat" detail=openat2
	seen call=unlinkat op=delete "path=$P/mknodat"
	for call in truncate ftruncate; do seen "call=$call" op=write "path=$P/openat2"; done
	for call in fchmod fchmodat fchown utimensat setxattr fremovexattr; do
		seen "call=$call" op=attr "path=$P/openat2"
	done
	for call in sendto sendmsg sendmmsg connect; do seen "call=$call" op=connect addr=127.0.0.1; done
	seen call=bind op=listen addr=127.0.0.1
	seen call=execveat op=exec path=/usr/bin/echo started=True
}

# bats test_tags=arm64,old-kernel
@test "every variant of a call is recorded" {
	check_variants calls
	[[ $(uname -m) == x86_64 ]] || return 0
	seen call=creat op=create "path=$P/creat"
	seen call=chmod "path=$P/creat" raw_path=symlink
	seen call=lchown "path=$P/symlink"
	seen call=rmdir op=delete "path=$P/mkdir"
}

@test "a static program is recorded" {
	check_variants calls-static
}

@test "a 32-bit program works and is recorded" {
	needs calls-32
	calls-32 || skip "this kernel does not run 32-bit programs"
	rm -r ./*
	check_variants calls-32
}

@test "no open, exec or connect that strace sees is missing" {
	needs_servers
	echo 'int main(void) { return 0; }' >m.c
	record strace -f -qq -xx -s 5000 -o "$T/trace" -e trace=%file,connect sh -c '
		cc -o m m.c && ./m; git init -q r; calls-static; cat absent; ls -R / | head -n 200
		python3 -c "$0" a.test 8080
		python3 -c "import threading as t; [t.Thread(target=open, args=[\"m.c\"]).start() for _ in range(9)]"
	' "$FETCH" >/dev/null
	output=$(agenttrace events --json | python3 "$STAGE/support/against_strace.py" "$T/trace")
	lacks "$output" missing
	[[ $output =~ ^compared\ [0-9]{3,}\ connect\ .*execve\ execveat\ .*openat\ openat2$ ]]
}

@test "calls newer than our table and io_uring get ENOSYS, and older ones work" {
	output=$(record python3 -c 'import ctypes, errno
libc = ctypes.CDLL(None, use_errno=True)
for number in (463, 466, 600, 425, 434):
    libc.syscall(number, -1, 0, 0, 0, 0, 0)
    print(errno.errorcode[ctypes.get_errno()], end=" ")')
	same "$output" "ENOSYS ENOSYS ENOSYS ENOSYS EINVAL "
}

@test "paths are resolved in the caller's own context" {
	mkdir -p d/e
	echo in >d/f
	ln -s d/e up
	record bash -c 'exec 7<d; cat /proc/self/fd/7/f up/../f; cd d/e; cat ../f /dev/fd/7/f /proc/self/comm'
	for raw in /proc/self/fd/7/f up/../f ../f /dev/fd/7/f; do seen "raw_path=$raw" "path=$P/d/f"; done
	seen path=/proc/self/comm exe=/usr/bin/cat
	unseen "path=$P/f"
}

@test "paths in another mount namespace get their names on the host" {
	needs_bwrap
	echo hi >f
	mkdir 'a b'
	record bwrap --ro-bind / / --bind "$P" /mnt --ro-bind "$P/f" /etc/hosts --bind "$P/a b" /srv \
		--unshare-pid --proc /proc sh -c 'cat /mnt/f /etc/hosts /proc/self/comm; cd /srv; : >new'
	seen raw_path=/mnt/f "path=$P/f"
	seen raw_path=/etc/hosts "path=$P/f"
	seen op=create "path=$P/a b/new"
	seen path=/proc/self/comm result=0
	seen op=other call=mount
	seen op=other call=pivot_root
	seen op=other call=clone "detail=namespaces: user mount pid"
}

@test "results are predicted" {
	mkdir d
	: >d/f
	chmod 0 d/f
	record sh -c 'cat absent d/f; mkdir d; rmdir d; : >fine'
	seen "path=$P/absent" error=ENOENT
	seen "path=$P/d/f" error=EACCES
	seen "path=$P/d" op=create error=EEXIST
	seen "path=$P/d" op=delete error=ENOTEMPTY
	seen "path=$P/fine" result=0
}

@test "the record has the process tree, and which execs really started" {
	printf '#!/bin/sh\n(/bin/true "two words"); ./absent; ./text\n' >script
	printf '\177ELF, but no more of it' >text
	chmod +x script text
	record ./script || :
	same "$(sql "SELECT p.exe, c.argv FROM programs c JOIN programs p ON p.id = c.parent WHERE c.started")" \
		"$P/script|/bin/true \"two words\""
	seen op=exec "path=$P/absent" started=False
	seen op=read call=execve "path=$(realpath /bin/sh)"
	fails seen op=exec "path=$P/text" started=True
}

@test "a daemon is served and recorded after the prompt has come back" {
	mkfifo go
	output=$(record sh -c 'setsid sh -c "read -r _ <go; : >late" >/dev/null 2>&1 &' 2>&1)
	contains "$output" "still running"
	contains "$(agenttrace sessions)" running
	echo >go
	eventually sh -c 'agenttrace sessions | grep "exit 0"'
	seen op=create "path=$P/late" "exe=$(realpath /bin/sh)"
}

@test "a running session's events can be read" {
	mkfifo go
	record sh -c ': >early; read -r _ <go' &
	eventually seen "path=$P/early"
	echo >go
	wait $!
}

names_are_recorded() {
	needs_servers
	needs "$1"
	same "$(record "$1" alias.test 8080)" "hello from 127.0.0.10"
	seen op=dns host=alias.test
	seen op=connect host=alias.test addr=127.0.0.10 port=8080
}

@test "host names from glibc's resolver are recorded" {
	names_are_recorded fetch-glibc
}

@test "host names from musl's resolver are recorded" {
	names_are_recorded fetch-musl
}

@test "host names from c-ares are recorded" {
	names_are_recorded fetch-cares
}

@test "host names from Go's resolver are recorded" {
	names_are_recorded fetch-go
}

@test "names come from DNS over TCP, an IPv6 resolver and /etc/hosts" {
	needs_servers
	record fetch-glibc big.test 8080
	seen host=big.test addr=127.0.0.12 port=8080
	record fetch-glibc listed.test 8080
	seen host=listed.test addr=127.0.0.13
	echo "nameserver ::1" >"$STAGE/resolv.conf"
	record fetch-glibc six.test 8080
	seen host=six.test addr=::1 port=8080
}

@test "a blocking resolver sees the reply come from its own server" {
	needs_servers
	same "$(record python3 -c 'import socket
s = socket.socket(2, 2)
s.sendto(b"\0\1\1\0\0\1\0\0\0\0\0\0\1a\4test\0\0\1\0\1", ("127.0.0.53", 53))
print(s.recvfrom(99)[1])')" "('127.0.0.53', 53)"
}

@test "secrets on command lines are masked, and records are private" {
	MY_TOKEN=valueofavariable record sh -c '/bin/true "$@" "$MY_TOKEN"' sh https://me:inurl@h/p \
		--token next -H 'Authorization: Bearer inheader' plain
	finds_nothing -rqaE 'inurl|next|inheader|valueofavariable' "$SESSIONS"
	contains "$(sql 'SELECT argv FROM programs')" 'https://me:***@h/p --token *** -H "Authorization: Bearer ***" plain ***'
	same "$(find ~/.local/state/agenttrace -perm /077)" ""
}

@test "hostile names stay text in SQL, JSON and the terminal" {
	record touch $'\e]0;x\a' $'\xff' "'); DROP TABLE event; --" $'new\nline'
	lacks "$(agenttrace events)$(agenttrace sessions)$(sql 'SELECT * FROM events')" $'\e'
	seen "path=$P/"$'new\nline'
	seen "path=$P/\\xff" raw_path_hex=ff
	same "$(sql "SELECT count(*) FROM files WHERE path LIKE '%DROP TABLE%'")" 1
}

@test "a session is found by id, prefix and path" {
	record touch first
	first=$(newest_record)
	id=$(basename "$first" .db)
	record touch second
	for name in "$id" "${id%?}" "$first"; do contains "$(agenttrace events "$name")" "$P/first"; done
	run -2 agenttrace events "${id:0:4}"
	contains "$output" "2 sessions start with"
	same "$(agenttrace sessions --json | python3 "$STAGE/support/events.py" state=complete status=0)" 2
}

@test "events can be filtered" {
	record sh -c 'touch a.c b.h; cat a.c'
	same "$(agenttrace events --op create,attr --path '*.c' --process touch --json | wc -l)" 2
	same "$(agenttrace events --path '$PROJECT/**' --process cat | wc -l)" 1
	same "$(agenttrace events --verdict deny | wc -l)" 0
	run -2 agenttrace events --op raed
	contains "$output" 'did you mean "read"'
}
