#!/usr/bin/env bats
# The command behaves as it does alone.
# shellcheck disable=SC2016,SC2154
load words
load sessions

@test "it ends as the command ended" {
	run -7 record sh -c 'exit 7'
	same "$(python3 -c 'import subprocess as s; print(s.call(["agenttrace", "record", "sh", "-c", "kill $$"]))')" -15
}

@test "stdin, extra descriptors, the environment and signal state pass through" {
	same "$(echo in | record cat)" in
	same "$(record sh -c 'cat <&5' 5<<<five)" five
	record true <&- >&-
	same "$(record env -u _ | sort)" "$(env -u _ | sort)"
	# Signal 33 is glibc's own: make leaves it ignored, and starting a thread takes it back.
	look=(sed -En 's/^(SigIgn:.{8})1/\10/; /SigBlk|SigIgn|Umask|Max open/p' /proc/self/{status,limits})
	same "$(env --ignore-signal=CHLD --block-signal=USR1 agenttrace record -- "${look[@]}")" \
		"$(env --ignore-signal=CHLD --block-signal=USR1 "${look[@]}")"
	same "$(record ls /proc/self/fd)" "$(ls /proc/self/fd 3>&-)"
}

@test "options after the command's name are the command's" {
	same "$(agenttrace record echo --help -- -p)" "--help -- -p"
}

# bats test_tags=old-kernel
@test "a signal to agenttrace, or to its job, reaches the command once" {
	cat >count.py <<-'END'
		import os, signal
		signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGRTMIN, signal.SIGRTMIN + 1})
		print("ready", flush=True)
		signal.sigwait({signal.SIGRTMIN + 1})
		print(sum(bool(signal.sigtimedwait({signal.SIGRTMIN}, 0)) for _ in range(9)))
	END
	same "$(python3 -c 'import os, signal, subprocess as s
for send in (os.kill, os.killpg):
    p = s.Popen(["agenttrace", "record", "python3", "count.py"], stdout=s.PIPE, start_new_session=True)
    p.stdout.readline()
    send(p.pid, signal.SIGRTMIN)
    os.kill(p.pid, signal.SIGRTMIN + 1)
    print(p.communicate()[0].decode(), end="")')" $'1\n1'
}

@test "Ctrl-C, Ctrl-Z, fg and resizing work" {
	cat >app.py <<-'END'
		import os, signal
		signal.signal(signal.SIGWINCH, lambda *a: print("size", *os.get_terminal_size()))
		signal.signal(signal.SIGINT, lambda *a: print("interrupted"))
		signal.signal(signal.SIGCONT, lambda *a: print("continued"))
		print("started")
		print("got", input())
		exit(3)
	END
	terminal
	keys 'agenttrace record -- python3 app.py' Enter
	shows ^started
	keys C-c
	shows interrupted
	tmux -S "$T/tmux" resize-window -x 90 -y 30
	shows "size 90 30"
	keys C-z
	shows Stopped
	keys 'fg; echo "status $?"' Enter
	# What is typed while the shell still edits its line gets no end of line.
	shows ^continued
	keys word Enter
	shows "^got word"
	shows "^status 3"
}

@test "a command that stops itself gives the prompt back" {
	terminal
	keys "agenttrace record -- sh -c 'kill -STOP \$\$; echo resumed'" Enter
	shows Stopped
	keys fg Enter
	shows ^resumed
}

# bats test_tags=old-kernel
@test "a shell with background jobs sees no stray EINTR" {
	same "$(record dash -c 'i=0; while [ $i -lt 1000 ]; do true & true >f || echo lost; i=$((i+1)); done; wait; echo end' 2>&1 |
		grep -v ^agenttrace:)" end
}

@test "each call is recorded once in a storm of signals" {
	record python3 -Bc 'import os, signal as s
s.signal(s.SIGALRM, lambda *a: 0); s.siginterrupt(s.SIGALRM, False); s.setitimer(0, .001, .001)
for i in range(1000): os.mkdir(str(i))
s.setitimer(0, 0)'
	same "$(count op=create)" 1000
}

@test "a program that makes itself undumpable is still recorded, and believes it is" {
	same "$(record python3 -c 'import ctypes; p = ctypes.CDLL(None).prctl
before = p(3); p(4, 0, 0, 0, 0); open("f", "w"); print(before, p(3))')" "1 0"
	seen op=create "path=$P/f"
}

@test "a program that we may not read runs, and its calls are gaps" {
	install -m 111 /usr/bin/touch hidden
	record ./hidden made
	[[ -e made ]]
	seen gap=True
}

@test "gdb works" {
	needs gdb
	echo 'int main(void) { return 0; }' >plain.c
	cc -g -o plain plain.c
	contains "$(record gdb -q -batch -ex 'break main' -ex run -ex continue ./plain)" "exited normally"
	seen op=other call=ptrace
}

@test "LeakSanitizer works" {
	echo 'void *malloc(unsigned long); int main(void) { return !malloc(77); }' >leak.c
	cc -fsanitize=leak -o leak leak.c || skip "the compiler has no LeakSanitizer"
	contains "$(record ./leak 2>&1 || :)" "77 byte(s)"
}

@test "a command that cannot be run gets env's status and one message" {
	: >plain
	run -127 record no-such-command
	contains "$output" "no-such-command: command not found"
	run -126 record ./plain
	same "$output" "agenttrace: cannot run ./plain: Permission denied"
	printf '#!/no/such/shell\n' >orphan
	chmod +x orphan
	run -127 record ./orphan
	contains "$output" interpreter
}

@test "an unwritable state folder, a bad option or another listener never start the command" {
	XDG_STATE_HOME=/usr run -125 record touch ran
	contains "$output" XDG_STATE_HOME
	run -125 agenttrace learn --profil x -- touch ran
	contains "$output" "did you mean --profile"
	run -125 record agenttrace record -- touch ran
	contains "$output" "another seccomp listener"
	[[ ! -e ran ]]
	same "$(agenttrace sessions --json | wc -l)" 1
}

@test "a signal within the session is never interrupted" {
	storm='import os, signal
for each in (signal.SIGALRM, signal.SIGUSR1): signal.signal(each, lambda *_: None)
for i in range(20000):
    signal.setitimer(signal.ITIMER_REAL, 1e-6 * (1 + i % 20))
    os.kill(os.getpid(), signal.SIGUSR1)
signal.setitimer(signal.ITIMER_REAL, 0)'
	record python3 -c "$storm"
	profile
	((${AGENTTRACE_LANDLOCK_ABI:-$(python3 -c 'import ctypes; print(ctypes.CDLL(None).syscall(444, 0, 0, 1))')} < 6)) ||
		confined python3 -c "$storm"
}

@test "a process that starts outside after the session gets no signal from it" {
	mkfifo ready pid
	profile
	for abi in 5 99; do
		background sh -c 'read -r _ <ready; sleep 60 & echo $! >pid; wait'
		same "$(AGENTTRACE_LANDLOCK_ABI=$abi attempts 'open("ready", "w").close(); p = int(open("pid").read())' \
			'os.kill(p, 15)' 'os.kill(p, 0)' 'subprocess.Popen(["sleep", "60"]).kill()' 'open("outside", "w").write(str(p))')" "ok EPERM ok ok ok"
		kill "$(<outside)"
	done
}

@test "a learned profile opens a pseudoterminal, and no other" {
	learn python3 -c 'import os; os.openpty()'
	same "$(attempts 'm, s = os.openpty(); os.write(s, b"hi"); assert os.read(m, 9) == b"hi"' \
		'import fcntl; fcntl.ioctl(s, 0x5441, os.O_RDWR)')" "ok EIO"
}

@test "a datagram reaches the session's connected client, and one to a closed port is dropped" {
	profile 'listen *:*'
	for own in 127.0.0.1 0.0.0.0 ::; do
		same "$(attempts "s = socket.socket(10 if ':' in '$own' else 2, 2); s.bind(('$own', 0))" \
			'c = socket.socket(2, 2); c.connect(("127.0.0.1", s.getsockname()[1])); c.send(b"ping")' \
			'to = s.recvfrom(9)[1]; s.sendto(b"pong", to); assert c.recv(9) == b"pong"' \
			'c.close(); assert s.sendto(b"late", to) == 4')" "ok ok ok ok"
	done
	same "$(attempts 's = socket.socket(2, 2); s.bind(("", 7010)); c = socket.socket(2, 2); c.connect(("127.0.0.2", 7010))' \
		'c.settimeout(5); s.sendmsg([b"x"], [(0, 8, bytes([0] * 4 + [127, 0, 0, 2] + [0] * 4))], 0, c.getsockname()); c.recv(9)')" "ok ok"
	same "$(attempts 'socket.socket(2, 2).sendto(b"x", ("127.0.0.1", 7011))')" EACCES
	learn python3 -c 'import socket; s = socket.socket(2, 2); s.bind(("127.0.0.1", 7011)); s.close()
for port in (7011, 7014, 45000): socket.socket(2, 2).sendto(b"late", ("127.0.0.1", port))'
	no_rule_matches '^connect .*(7011|45000)'
	has_rule 'connect localhost:7014'
}

@test "a datagram to a closed port is dropped from the first port that this kernel gives out" {
	new_namespaces
	"${as_owner[@]}" sh -c 'echo 10000 20000 >/proc/sys/net/ipv4/ip_local_port_range'
	profile
	start run python3 -Ic "$(<"$STAGE/support/attempts.py")" \
		'socket.socket(2, 2).sendto(b"x", ("127.0.0.1", 9999))' \
		'socket.socket(2, 2).sendto(b"x", ("127.0.0.1", 10000))'
	ends_with 0
	same "$(<"$T/out")" "EACCES ok"
}

@test "a client outside is not the session's, though it is connected to its server" {
	mkfifo ready
	profile 'listen 127.0.0.1:*'
	background python3 -c 'import signal, socket
c = socket.socket(2, 2); c.bind(("127.0.0.1", 7013)); c.connect(("127.0.0.1", 7012)); open("ready", "w").close(); signal.pause()'
	same "$(attempts 'open("ready").read(); s = socket.socket(2, 2); s.bind(("127.0.0.1", 7012))' \
		's.sendto(b"x", ("127.0.0.1", 7013))')" "ok EACCES"
}

@test "a chroot that is bound to fail keeps its error, and is no refusal" {
	profile
	same "$(attempts 'os.chroot("/absent")' 'os.chroot("")' 'os.chroot("/etc/passwd")')" "ENOENT ENOENT ENOTDIR"
	unseen verdict=deny
	same "$(attempts 'os.chroot("/usr")')" EPERM
	seen verdict=deny
}
