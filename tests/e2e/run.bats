#!/usr/bin/env bats
# Enforcing rules on files and programs, and what the user sees.
# shellcheck disable=SC2016,SC2088
load words

# bats test_tags=arm64,old-kernel
@test "trees, files, name patterns and list each allow just that" {
	mkdir ~/tree ~/listed
	touch ~/tree/a ~/listed/a ~/{file,file2,n.json,n.txt}
	profile 'read ~/tree/**' 'read ~/file' 'write ~/n.json*' 'list ~/listed'
	same "$(attempts 'open("~/tree/a")' 'open("~/tree/a", "w")' 'open("~/file")' 'open("~/file2")')" "ok EACCES ok EACCES"
	same "$(attempts 'open("~/n.json.tmp", "w")' 'os.rename("~/n.json.tmp", "~/n.json")' 'os.rename("~/n.json", "~/n.txt")')" "ok ok EACCES"
	same "$(attempts 'os.listdir("~/listed")' 'open("~/listed/a")' 'os.listdir("~")')" "ok EACCES EACCES"
}

@test "a call that would fail anyway keeps its errno, and is no refusal" {
	profile
	same "$(attempts 'open("~/absent")' 'os.mkdir("/usr")' 'os.unlink("~/absent")' 'open("~/Documents/diary/x")')" "ENOENT EEXIST ENOENT ENOTDIR"
	unseen verdict=deny
}

@test "attributes and size are covered, by path and by descriptor" {
	echo keep | tee ~/f mine
	profile 'read ~/f'
	calls=('os.chmod(F, 0o600)' 'os.fchmod(os.open(F, 0), 0o600)' 'os.utime(F)' 'os.utime(os.open(F, 0))'
		'os.chown(F, -1, -1)' 'os.truncate(F, 0)' 'os.open(F, os.O_TRUNC)' 'os.chmod(f"/proc/self/fd/{os.open(F, 0)}", 0o600)')
	for abi in 2 99; do
		same "$(AGENTTRACE_LANDLOCK_ABI=$abi attempts 'F = "~/f"' "${calls[@]}" 'os.setxattr(F, "user.a", b"")' | tr ' ' '\n' | uniq -c | xargs)" "1 ok 9 EACCES"
	done
	same "$(<~/f)" keep
	same "$(attempts 'F = "mine"' "${calls[@]}" | tr ' ' '\n' | uniq)" ok
}

# bats test_tags=old-kernel
@test "a deny holds at any depth, against links and moves" {
	mkdir -p sub/deep plain ../out
	echo hush >sub/deep/.env
	profile "write $T/out/**" 'deny read $PROJECT/**/.env' 'deny write $PROJECT/.git/hooks/**'
	same "$(attempts 'open("sub/deep/.env")' 'os.link("sub/deep/.env", "l")' 'os.rename("sub/deep/.env", "m")' \
		'os.symlink("sub/deep/.env", "s")' 'open("s")' 'os.rename("sub", "../out/sub")' 'os.rename("plain", "../out/plain")')" \
		"EACCES EACCES EACCES ok EACCES EACCES ok"
	same "$(attempts 'os.chmod("sub/deep", 0o100)' 'os.rename("sub", "../out/sub")')" "ok EACCES"
	same "$(attempts 'open(".git/hooks/x", "w")' 'os.rename(".git", "g")' 'os.rmdir(".git/hooks")' 'open(".git/HEAD", "w")')" \
		"EACCES EACCES EACCES ok"
}

@test "a folder cannot be moved in with a denied name inside" {
	mkdir -p bad/hooks good/docs
	profile 'deny write $PROJECT/repo*/hooks/**'
	same "$(attempts 'os.rename("bad", "repo1")' 'os.rename("good", "repo2")')" "EACCES ok"
}

@test "a deny on a folder covers what is in it, and follows links" {
	mv ~/Documents ~/real
	ln -s real ~/Documents
	touch ~/other
	profile 'read ~/**' 'deny read ~/.ssh' 'deny read ~/Documents/**'
	same "$(attempts 'open("~/.ssh/id_ed25519")' 'open("~/real/diary")' 'open("~/other")')" "EACCES EACCES ok"
}

@test "a hard link does not make a readable file writable" {
	touch ~/f mine
	profile 'read ~/f'
	same "$(attempts 'os.link("~/f", "l")' 'os.link("mine", "l")')" "EXDEV ok"
}

@test "an O_PATH descriptor, or an inherited one, gives nothing" {
	profile
	same "$(attempts 'fd = os.open("~/.ssh", os.O_PATH)' 'os.open("id_ed25519", 0, dir_fd=fd)' \
		'open(f"/proc/self/fd/{fd}/id_ed25519")' 'os.read(7, 1)' 7<~/.ssh/id_ed25519)" "ok EACCES EACCES EBADF"
	same "$(attempts 'open("/dev/stdin")' 'open("/dev/stdin", "w")' <~/.ssh/id_ed25519)" "ok EACCES"
}

@test "the user's own links are followed, and planted ones are not" {
	mkdir ~/dots
	touch ~/dots/rc
	ln -s dots/rc ~/.rc
	profile 'read ~/.rc' 'write ~/.a.json*' 'write ~/.app/**' 'read $PROJECT/docs/**' 'read ~/key'
	confined sh -c 'ln -s .ssh/id_ed25519 ~/.a.json; ln -s Documents ~/.app; ln -s ~/Documents docs'
	ln -s .ssh/id_ed25519 ~/key
	same "$(attempts 'open("~/.rc")' 'open("~/.a.json")' 'open("~/.app/diary")' 'open("docs/diary")' 'open("~/key")')" \
		"ok EACCES EACCES EACCES EACCES"
}

@test "the project cannot be widened for the next session" {
	mkdir -p inner
	echo "gitdir: elsewhere" >inner/.git
	cd inner
	profile
	same "$(attempts 'os.unlink(".git")' 'open(".git", "w")' 'open("../x", "w")' 'open("x", "w")')" "EACCES EACCES EACCES ok"
}

@test "the record never says allow for what the floor refuses" {
	mkdir ~/tools
	cp /usr/bin/true ~/tools/t
	echo old >~/tools/f
	mkfifo ready go
	profile 'exec ~/tools/**'
	(read -r _ <ready; mv ~/tools ~/old; cp -r ~/old ~/tools; echo new >~/tools/f; echo >go) 3>&- &
	run -0 confined sh -c '~/tools/t && echo >ready; read -r _ <go; cat ~/tools/f; ~/tools/t; echo "status $?"'
	contains "$output" $'new\n'
	contains "$output" "status 126"
	seen op=exec "path=$HOME/tools/t" verdict=deny
}

@test "a program may be run from a folder that is made again" {
	profile 'write ~/w/**' 'exec ~/w/bin/**'
	confined sh -c 'for i in 1 2; do rm -rf ~/w/bin; mkdir -p ~/w/bin; cp /bin/true ~/w/bin/t; ~/w/bin/t || exit; done'
	run -126 confined sh -c 'cp /bin/true ~/w/t; ~/w/t'
}

by_every_route() {
	local loader
	loader=$(readelf -l /usr/bin/id | sed -n 's/.*interpreter: \(.*\)]/\1/p')
	confined sh -c 'rm -f l c s; "$0"; /proc/self/root"$0"; ln -s "$0" l; ./l; cp "$0" c; ./c; "$1" "$0"; "$1" ./c
		cp "$1" ld; ./ld --argv0 x "$0"; echo "#!$1 $0" >s; chmod +x s; ./s 2>&1 | grep -E "^[^:]*: .(./)?s.: no such user" >/dev/null && echo script
		"$1" /dev/fd/7 7<"$0"; ldd "$0" | grep -o libc.so | head -n 1' "$1" "$loader" 2>/dev/null | wc -l
}

# bats test_tags=arm64,old-kernel
@test "deny exec holds by any route, and other programs work by all of them" {
	cp /usr/bin/id "$T/allowed"
	echo >>"$T/allowed"
	profile 'deny exec /bin/id' "exec $T/allowed"
	same "$(by_every_route /usr/bin/id)" 0
	(($(by_every_route "$T/allowed") >= 9))
}

@test "a program in memory, or one that is only readable, cannot be run" {
	cp /usr/bin/true ~/t
	profile 'read ~/t'
	loader=$(readelf -l /usr/bin/id | sed -n 's/.*interpreter: \(.*\)]/\1/p')
	run -126 confined "$loader" ~/t
	confined "$loader" /usr/bin/true
	same "$(attempts 'f = os.memfd_create("x")' 'os.write(f, open("~/t", "rb").read())' 'os.execve(f, ["x"], {})')" "ok ok EACCES"
}

# bats test_tags=old-kernel
@test "records, profiles and outside processes are out of reach" {
	profile 'write ~/**' 'write /proc/**'
	cp "$PROFILE" "$T/before"
	background sleep 600
	for abi in 2 99; do
		same "$(AGENTTRACE_LANDLOCK_ABI=$abi attempts "open('$PROFILE', 'a')" "os.listdir('$SESSIONS')" 'os.rename("~/.config", "~/c")' \
			"os.kill($!, 15)" 'os.kill(os.getppid(), 9)' "resource.prlimit($!, 0, (0, 0))" "fcntl.fcntl(0, fcntl.F_SETOWN, $!)" \
			"signal.pidfd_send_signal(os.pidfd_open($!), 15)" \
			"open('/proc/$!/environ')" "os.listdir('/proc/$!/cwd')" 'open(f"/proc/{os.getppid()}/mem")' \
			'os.listdir(f"/proc/{os.getppid()}/fd")' "open('/proc/$!/oom_score_adj', 'w')")" \
			"EACCES EACCES EACCES EPERM EPERM EPERM EPERM EPERM EACCES EACCES EACCES EACCES EACCES"
		same "$(AGENTTRACE_LANDLOCK_ABI=$abi attempts 'open("~/fine", "w")' "open('/proc/$!/stat')" 'p = subprocess.Popen(["sleep", "99"])' \
			'open(f"/proc/{p.pid}/environ")' 'os.kill(-1, 0)' 'p.kill()' 'signal.signal(15, lambda *a: 0)' 'os.kill(0, 15)' 'assert p.wait() == -9')" \
			"ok ok ok ok ok ok ok ok ok"
	done
	run -1 confined strace -p $!
	seen call=ptrace verdict=deny
	confined strace -o /dev/null true
	kill -0 $!
	cmp "$PROFILE" "$T/before"
}

# bats test_tags=old-kernel
@test "no terminal but its own can be opened, and none typed into" {
	terminal
	other=$(tmux -S "$T/tmux" display -p '#{pane_tty}')
	profile 'write /dev/**'
	same "$(attempts "open('$other')" 'm, s = os.openpty()' 'open(os.ttyname(s))' 'fcntl.ioctl(s, 0x5412, b"x")' \
		'fcntl.ioctl(s, 0x5413, b"x" * 8)')" "EACCES ok ok EPERM ok"
}

@test "secret-looking variables are withheld and named, unless a rule keeps them" {
	profile 'env KEPT_*' 'deny env PLAIN'
	GITHUB_TOKEN=hush PLAIN=hush KEPT_TOKEN=kept EDITOR=vi run -0 confined env
	lacks "$output" hush
	for text in KEPT_TOKEN=kept EDITOR=vi GITHUB_TOKEN PLAIN; do contains "$output" "$text"; done
}

# bats test_tags=arm64
@test "refusals are listed at exit, grouped, with the program and the rule" {
	touch ~/notes
	profile 'deny exec /usr/bin/id'
	run -0 confined sh -c 'cat ~/notes; cat ~/notes ~/.ssh/id_ed25519; id; mkdir -p ~/.cache/app; touch ~/.app; true'
	contains "$output" $'read ~/notes (cat: 2 calls)\nagenttrace:       rule: read ~/notes\n'
	contains "$output" "rule: read ~/.ssh/id_ed25519  # a secret: ssh keys"
	contains "$output" "t.profile:10: deny exec /usr/bin/id"
	lacks "$(confined true 2>&1)" refused
}

@test "a dry run refuses nothing, and records what it would have" {
	profile
	run -0 agenttrace run -p t --dry-run -- cat ~/Documents/diary
	contains "$output" $'hush\nagenttrace: would have refused 1 call'
	seen verdict=would-deny "path=$HOME/Documents/diary"
}

@test "what the command leaves behind is ended" {
	profile
	run -0 confined sh -c 'setsid sh -c "trap \"\" TERM; echo \$\$ >pid; exec sleep 600" & until [ -s pid ]; do :; done'
	contains "$output" "ended 1 process that the command left behind"
	fails kill -0 "$(<pid)"
}

@test "with no profile it says how to learn one" {
	run -125 agenttrace run -- touch ran
	contains "$output" "agenttrace learn -- touch ran"
	[[ ! -e ran ]]
}

@test "a bad profile is rejected with file, line and cure, and an untidy one is read" {
	profile 'read ~/My Documents/**'
	run -125 confined touch ran
	contains "$output" "t.profile:10:"
	contains "$output" "double quotes"
	[[ ! -e ran ]]
	profile '  read   ~/Documents/**  '
	sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' "$PROFILE"
	same "$(confined cat ~/Documents/diary)" hush
}

@test "the home folder and / are not granted as the project" {
	profile
	mkdir ~/.git
	for folder in ~ /; do
		cd "$folder"
		run -1 confined cat ~/Documents/diary
		contains "$output" "too wide"
	done
	run -125 agenttrace run -p t --project ~ -- true
	agenttrace run -p t --project ~/Documents -- cat ~/Documents/diary
}

@test "a sandbox of the agent's own is noticed, with the flag that turns it off" {
	needs_bwrap
	cp /usr/bin/env codex
	profile
	run -1 confined ./codex bwrap --ro-bind / / true
	contains "$output" "--sandbox danger-full-access"
}

@test "without Landlock it does not start" {
	profile
	AGENTTRACE_LANDLOCK_ABI=1 run -125 confined touch ran
	contains "$output" Landlock
	[[ ! -e ran ]]
}

@test "a link planted behind one of the user's own is not followed either" {
	mkdir -p "$T/disk/app"
	ln -s "$T/disk" ~/.cache
	profile 'write ~/.cache/app/**'
	confined sh -c ': >~/.cache/app/x && rm -r ~/.cache/app && ln -s ~/Documents ~/.cache/app'
	same "$(attempts 'open("~/Documents/diary")')" EACCES
}

@test "a planted link or .git does not choose the next session's project" {
	mkdir -p api/.git
	echo hush >api/secret
	ln -s ~/.ssh out
	ln -s api in
	profile 'deny read $PROJECT/api/secret'
	cd "$P/out"
	run -125 confined cat id_ed25519
	contains "$output" "leads out of a project"
	cd "$P/in"
	same "$(attempts 'open("secret")' 'open("other", "w")')" "EACCES ok"
}

@test "a deny takes in what its links lead to, and no link can stand in for its folders" {
	mkdir -p .git/modules x
	touch hook env.dev plain
	ln -s ../../hook .git/hooks/pre-commit
	ln -s env.dev .env
	profile 'deny write $PROJECT/.git/hooks/**' 'deny read $PROJECT/**/.env' 'deny write $PROJECT/.git/modules/**/hooks/**'
	touch other.profile
	ln -s "$P/other.profile" "${PROFILE%/*}"
	same "$(attempts 'open("hook", "a")' 'open("env.dev")' 'open("other.profile", "a")' 'open("plain", "a")' \
		'os.symlink("../../x", ".git/modules/lib")' 'os.symlink("x", "lib")')" "EACCES EACCES EACCES ok EACCES ok"
}

@test "a folder's names cannot be had by watching it, nor a file's attributes by asking" {
	python3 -c 'import os, sys; [os.setxattr(f, "user.a", b"hush") for f in sys.argv[1:]]' ~/Documents/diary . ||
		skip "this file system has no user attributes"
	profile
	watch='lambda path: c("inotify_add_watch", c("inotify_init"), path.encode(), 0x100)'
	same "$(attempts "watch = $watch" 'watch("~/Documents")' 'watch("~/absent")' 'watch(".")' 'watch("~/Documents/diary")' \
		'c("fanotify_init", 0xe00, 0)')" "ok EACCES ENOENT ok ok EPERM"
	seen call=inotify_add_watch op=list verdict=deny
	same "$(attempts 'os.getxattr("~/Documents/diary", "user.a")' 'os.getxattr("~/Documents/diary", "user.b")' \
		'assert os.getxattr(".", "user.a") == b"hush"' 'os.getxattr(".", "user." + "b" * 300)')" "EACCES ENODATA ok ERANGE"
}

# bats test_tags=arm64
@test "a brokered watch reports its events, and a watched folder is learned" {
	program='import ctypes, os, sys
libc = ctypes.CDLL(None); watcher = libc.inotify_init()
assert libc.inotify_add_watch(watcher, sys.argv[1].encode(), 0x100) == libc.inotify_add_watch(watcher, b".", 0x100) - 1 == 1
open(f"made-{os.getpid()}", "w"); print(os.read(watcher, 99)[16:20].decode())'
	learn python3 -c "$program" ~/Documents
	has_rule 'list ~/Documents'
	same "$(confined python3 -c "$program" ~/Documents)" made
}

# bats test_tags=arm64
@test "the session's own IPC objects work, and other programs' are out of reach" {
	profile
	read -r m q s < <(ipcmk -M 99 -Q -S 1 -p 600 | grep -o '[0-9]*$' | xargs)
	uses=('c("shmat", m, None, 0)' 'c("msgsnd", q, b"\1" + bytes(8), 1, 0)' 'c("msgrcv", q, bytes(9), 1, 0, 0o4000)'
		'c("semctl", s, 0, 12)' 'c("shmctl", m, 0, None)' 'c("msgctl", q, 0, None)' 'c("semctl", s, 0, 0)')
	same "$(attempts "m, q, s = $m, $q, $s" "${uses[@]}")" "ok EACCES EACCES EACCES EACCES EACCES EACCES EACCES"
	seen call=shmat verdict=deny
	contains "$(confined ipcs -m)" " $m "
	ipcrm -m "$m" -q "$q" -s "$s"
	same "$(attempts 'm, q, s = c("shmget", 0, 99, 0o600), c("msgget", os.getpid(), 0o1600), c("semget", 0, 1, 0o600)' \
		'assert c("msgget", os.getpid(), 0o1600) == q' "${uses[@]}" 'c("semctl", s, 0, 12)' 'c("mq_open", b"/q", 0)')" \
		"ok ok ok ok ok ok ok ok ok EINVAL ENOSYS"
}

@test "priorities can be set only within the session, and no subvolume can be copied" {
	profile
	background sleep 600
	same "$(attempts 'os.setpriority(os.PRIO_USER, 0, 19)' 'os.setpriority(os.PRIO_PGRP, 0, 19)' "os.setpriority(0, $!, 19)" \
		'os.nice(1)' 'os.setpriority(0, os.getpid(), 19)')" "EPERM EPERM EPERM ok ok"
	run -1 confined ionice -c 3 -p $!
	confined ionice -c 3 true
	same "$(attempts 'fcntl.ioctl(os.open(".", 0), 0x50009417, bytearray(4096))' 'fcntl.ioctl(os.open(".", 0), 0x500094ff, bytearray(4096))')" \
		"ENOTSUP ENOTTY"
}

@test "a directory whose name ends like a deleted one's is not judged as its neighbour" {
	mkdir -p box/{x,'x (deleted)'}/{bad,good} repos
	touch 'box/x (deleted)/bad/config'
	profile 'deny write $PROJECT/repos/**/config'
	# When it is too long to look up, its path cannot show that it is alive.
	same "$(attempts 'box = os.open("box", 0); fd = os.open("x (deleted)", 0, dir_fd=box)' \
		'deep = ["a" * 200] * ((4080 - len(os.getcwd())) // 201); deep.append("b" * (4085 - len(os.getcwd()) - 201 * len(deep)))' \
		'os.makedirs("/".join(deep[:-1])); os.rename("box", "/".join(deep))' \
		'os.rename("bad", "repos/one", src_dir_fd=fd)' 'os.rename("/".join(deep), "box")' \
		'os.rename("bad", "repos/one", src_dir_fd=fd)' 'os.rename("good", "repos/two", src_dir_fd=fd)')" \
		"ok ok ok EACCES ok EACCES ok"
	[[ ! -e repos/one ]]
}
