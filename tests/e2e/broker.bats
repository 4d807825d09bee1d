#!/usr/bin/env bats
# A brokered call is indistinguishable from the caller's own.
# shellcheck disable=SC2016
load words

# A deny inside a tree that may be run makes every open go through the broker.
broker_everything() { profile "write $T/play/**" 'deny read /usr/no-such-file' 'write /proc/**' 'write /dev/tty' 'write /dev/pt*/**'; }

# outcome WRAPPER...: what a command prints in a fresh folder, and the tree that it leaves.
outcome() {
	[[ ! -e $T/play ]] || { chmod -R u+rwX "$T/play" && rm -r "$T/play"; }
	mkdir -p "$T/play/1/2/3/4/5/6/7/8"
	(cd "$T/play/1/2/3/4/5/6/7/8" && "$@" 2>"$T/stderr" 3>&-)
	find "$T/play" -printf '%p %y %m %n %s %l\n' 2>&1 | sort
	find "$T/play" -type f -readable -exec cksum {} + 2>/dev/null | sort
}

differs_in_nothing() {
	outcome "$@" >"$T/native"
	outcome agenttrace run -p t --project "$P" -- "$@" >"$T/brokered"
	diff "$T/native" "$T/brokered" >"$T/diff" || { echo "$*" && head -n 12 "$T/diff" && return 1; }
	same "$(sql 'SELECT count(*) FROM refusals')" 0
}

# bats test_tags=arm64
@test "random sequences of file calls give the same results, errno and tree" {
	broker_everything
	for seed in $(seq "${TEST_SEEDS:-60}"); do
		differs_in_nothing shuffle "$seed" 1500
		(($(grep -c ' = 0' "$T/native") > 30))
	done
}

variants_differ_in_nothing() {
	broker_everything
	differs_in_nothing sh -c "$1 && stat -c '%X %Y' openat2"
	AGENTTRACE_LANDLOCK_ABI=2 differs_in_nothing "$1"
}

# bats test_tags=old-kernel
@test "so do the variants of each call" {
	variants_differ_in_nothing calls
}

@test "so do those of a 32-bit program" {
	needs calls-32
	calls-32 || skip "this kernel does not run 32-bit programs"
	variants_differ_in_nothing calls-32
}

@test "umask, FIFOs, /proc/self and redirected streams are the caller's" {
	broker_everything
	differs_in_nothing bash -c 'umask 027; mkfifo q; echo fifo >q & cat q; cat <(echo pipe); : >m; mkdir d
		cat /proc/self/comm; echo reopened >>/dev/stdout'
}

@test "a program just written can be run, and a lock ends with its descriptor" {
	broker_everything
	same "$(confined sh -c 'for i in $(seq $0); do cp /bin/true t && ./t && flock -n l true || echo failed; done; echo end' "$(crowd 200)")" end
}

# bats test_tags=old-kernel
@test "a blocked call yields to a signal, and holds up no other" {
	broker_everything
	differs_in_nothing python3 -c 'import os, signal, socket
def stop(*_): open("other", "w"); raise TimeoutError
signal.signal(signal.SIGALRM, stop)
os.mkfifo("q")
server = socket.socket(1); server.bind("s"); server.listen(0); first = socket.socket(1); first.connect("s")
for call in (lambda: open("q"), lambda: socket.socket(1).connect("s")):
    signal.setitimer(0, .1)
    try: call()
    except TimeoutError: print("interrupted")'
}

@test "UNIX sockets keep their names, and pass descriptors and large messages" {
	broker_everything
	program='import os, socket, threading
os.mkdir("d"); os.chdir("d")
for name in ("s", os.path.abspath("t"), "/proc/self/cwd/u", ""):
    server = socket.socket(1, 2); server.bind(name); name = name or server.getsockname()
    socket.socket(1, 2).sendto(b"hi", name); print(server.recv(9), "proc" in str(name) or server.getsockname() == name)
a, b = socket.socketpair(); r, w = os.pipe()
socket.send_fds(a, [b"x"], [w]); os.write(socket.recv_fds(b, 1, 1)[1][0], b"through"); print(os.read(r, 9))
t = threading.Thread(target=lambda: print(len(b.recv(3000000, socket.MSG_WAITALL))), daemon=True); t.start()
sent = a.sendmsg([b"a" * 1000000, b"b" * 2000000]); t.join(); print(sent); b.close()
try: a.sendmsg([b"x"])
except OSError as error: print(error)'
	differs_in_nothing python3 -c "$program"
	contains "$(<"$T/native")" through
	AGENTTRACE_LANDLOCK_ABI=2 differs_in_nothing python3 -c "$program"
}

@test "it can make terminals, and /dev/tty is its own" {
	broker_everything
	differs_in_nothing python3 -c 'import os, pty
pid, master = pty.fork()
if not pid: os.open("/dev/tty", os.O_RDONLY); os.write(os.open("/dev/tty", os.O_WRONLY), b"mine"); os._exit(0)
print(os.read(master, 99))'
	contains "$(<"$T/native")" mine
}

@test "bad pointers, long paths, deep trees, loops and a huge argv get the kernel's answer" {
	broker_everything
	cat >"$P/odd.py" <<-'END'
		import ctypes, os, shutil, subprocess
		libc = ctypes.CDLL(None, use_errno=True)
		def show(call):
		    try: print(call() is not None and ctypes.get_errno())
		    except OSError as error: print(error.errno)
		for call in (libc.open, libc.mkdir, libc.unlink, libc.chmod, libc.rename, libc.execv, libc.symlink):
		    show(lambda: call(ctypes.c_void_p(8), ctypes.c_void_p(8)))
		show(lambda: libc.connect(libc.socket(2, 1, 0), ctypes.c_void_p(8), 16))
		show(lambda: libc.connect(99, b"x" * 16, 16))
		os.symlink("loop", "loop")
		for path in ("loop", "x" * 256, "./" * 2047 + "x", "./" * 2048):
		    show(lambda: os.close(os.open(path, os.O_CREAT)))
		for size in (1500000, 9000000):
		    show(lambda: print(subprocess.call(["/bin/true"] + ["x" * 1000] * (size // 1001))))
		top = os.open(".", 0)
		for _ in range(50): os.mkdir("d" * 200); os.chdir("d" * 200)
		open("deep", "w").write("found"); print(open("deep").read())
		os.fchdir(top); shutil.rmtree("d" * 200)
	END
	differs_in_nothing python3 "$P/odd.py"
	contains "$(<"$T/native")" found
	outcome agenttrace record -- python3 "$P/odd.py" | diff "$T/native" -
}
