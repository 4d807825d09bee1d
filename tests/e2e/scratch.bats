#!/usr/bin/env bats
# $SCRATCH: the session's own files in /tmp and /dev/shm, and not those of other programs.
# shellcheck disable=SC2016
load words

# Names in /tmp that start with $N are this test's.
names() {
	N=/tmp/${T##*/}
	echo hush >"$N.theirs"
	mkdir "$N.folder"
	echo hush >"$N.folder/f"
	profile 'write $SCRATCH/**' 'exec $SCRATCH/**'
}

# bats test_tags=arm64,old-kernel
@test "it can make, use and run its own temporary files, and not touch another program's" {
	names
	cp /usr/bin/true "$N.program"
	echo hush >"/dev/shm/${N##*/}"
	confined sh -c 'd=$(mktemp -d) && cp /bin/true "$d/t" && mv "$d/t" "$d.t" && "$d.t" && ln "$d.t" "$d.l" && rm -r "$d" "$d.t" "$d.l"'
	same "$(attempts "N = '$N'" 'open(N + ".theirs")' 'open(N + ".theirs", "a")' 'os.unlink(N + ".theirs")' 'os.chmod(N + ".theirs", 0)' \
		'os.link(N + ".theirs", N + ".l")' 'os.rename(N + ".folder", N + ".r")' 'os.listdir(N + ".folder")' 'open(N + ".folder/new", "w")' \
		'subprocess.call(N + ".program")' "open('/dev/shm/${N##*/}')" 'open(N + ".mine", "w")' 'os.rename(N + ".mine", N + ".theirs")' |
		tr ' ' '\n' | uniq -c | xargs)" "1 ok 10 EACCES 1 ok 1 EACCES"
	same "$(attempts 'os.listdir("/tmp")' '__import__("multiprocessing").Lock()' '__import__("tempfile").TemporaryFile()')" "ok ok ok"
	rm -r "$N".* "/dev/shm/${N##*/}"
}

@test "what a session leaves is within reach of the profile's next, until it is replaced" {
	names
	confined sh -c 'echo mine >"$0.left"; mkdir "$0.dir"' "$N"
	same "$(attempts "open('$N.left')" "open('$N.dir/new', 'w')")" "ok ok"
	agenttrace why -p t write "$N.left"
	run -1 agenttrace why -p t read "$N.theirs"
	cp "$PROFILE" "$T/other.profile"
	run -1 agenttrace run -p "$T/other.profile" -- cat "$N.left"
	mv "$N.theirs" "$N.left"
	same "$(attempts "open('$N.left')")" EACCES
	rm -r "$N".*
}

@test "another program's file stays out of reach once it is deleted" {
	names
	mkfifo held deleted
	(read -r _ <held; rm "$N.theirs"; echo >deleted) 3>&- &
	same "$(attempts "fd = os.open('$N.theirs', os.O_PATH)" 'print(file=open("held", "w"), flush=True); open("deleted").read()' \
		'open(f"/proc/self/fd/{fd}")' "open('$N.theirs', 'w')" 'open(f"/proc/self/fd/{fd}")' \
		"f = open('$N.mine', 'w'); os.unlink('$N.mine')" 'open(f"/proc/self/fd/{f.fileno()}")')" "ok ok EACCES ok EACCES ok ok"
	rm -r "$N".*
}

@test "its own deleted files stay within reach, from any of its processes" {
	names
	same "$(confined sh -c 'exec 5>"$0.o"; rm "$0.o"; echo mine >&5; cat /proc/$$/fd/5
		cp /bin/sh "$0.sh"; "$0.sh" -c "rm $0.sh; /proc/self/exe -c \"echo again\""' "$N")" $'mine\nagain'
	same "$(attempts 'f = os.open("/tmp", os.O_TMPFILE | os.O_WRONLY)' 'open(f"/proc/self/fd/{f}")')" "ok ok"
	rm -r "$N".*
}

@test "a file that another program keeps making and removing is never had" {
	names
	background python3 -c 'import os, sys
while True:
    with open(sys.argv[1] + ".new", "w") as new: new.write("hush")
    os.rename(sys.argv[1] + ".new", sys.argv[1])
    try: os.unlink(sys.argv[1])
    except OSError: pass' "$N.flicker"
	grab='import os, sys
got = set()
for i in range(int(sys.argv[2])):
    try: fd = os.open(sys.argv[1], os.O_CREAT * (i % 2), 0o600)
    except OSError: continue
    got.add(os.read(fd, 9)); os.close(fd)
print(b"hush" in got)'
	same "$(confined python3 -c "$grab" "$N.flicker" "${TEST_TRIES:-100000}")" False
	control() { [[ $(record python3 -c "$grab" "$N.flicker" 3000) == True ]]; }
	eventually control
	kill $!
	wait $! || :
	rm -r "$N".*
}

@test "sessions that run side by side share a folder, and unconfined ones claim only what they left" {
	names
	mkfifo ready go
	background confined sh -c 'mkdir "$0.shared"; echo >ready; read -r _ <go' "$N"
	read -r _ <ready
	confined touch "$N.shared/f"
	echo >go
	for mode in learn 'run --dry-run'; do
		(read -r _ <ready; echo hush >"$N.after"; echo >go) 3>&- &
		# shellcheck disable=SC2086
		agenttrace $mode -p t -- sh -c ': >"$0.after"; rm "$0.after"; : >"$0.left"; echo >ready; read -r _ <go' "$N"
		same "$(attempts "open('$N.after')" "open('$N.left')")" "EACCES ok"
		rm "$N".{after,left}
	done
	rm -r "$N".*
}

@test "a file is within reach of the profile's other sessions at once, and after a crash" {
	names
	background confined sh -c ': >"$0.log"; : >"$0.lock"; echo $PPID $$ >made; exec sleep 999' "$N"
	eventually test -s made
	confined sh -c 'echo more >>"$0.log"' "$N"
	read -r supervisor command <made
	kill -KILL "$supervisor"
	kill "$command" || :
	confined rm "$N.lock"
	run -1 confined cat "$N.theirs"
	rm -r "$N".*
}

@test "sessions that make the same folders at once all get into them" {
	names
	work='import os, sys
for i in range(int(sys.argv[2])):
    os.makedirs(f"{sys.argv[1]}.{i}", exist_ok=True)
    open(f"{sys.argv[1]}.{i}/{os.getpid()}", "w")'
	confined python3 -c "$work" "$N" $((${TEST_PERCENT:-100} * 30)) &
	confined python3 -c "$work" "$N" $((${TEST_PERCENT:-100} * 30))
	wait $!
	rm -r "$N".*
}

@test "claims are dropped with their files, but not by a session that sees another /tmp" {
	needs_bwrap
	names
	saved=$SESSIONS/../scratch
	confined sh -c 'for i in 1 2 3; do mkdir "$0.d"; rmdir "$0.d"; done; mkdir "$0.d" "$0.e"' "$N"
	rmdir "$N.e"
	mkdir "$N.e"
	confined true
	same "$(find "$saved" -type l | wc -l)" 1
	bwrap --dev-bind / / --tmpfs /tmp --bind "$T" "$T" agenttrace run -p t -- true 3>&-
	confined touch "$N.d/f"
	run -1 confined touch "$N.e/f"
	chmod 500 "$saved"
	run -125 confined touch "$N.unsaved"
	contains "$output" "cannot note the session's temporary files"
	chmod 700 "$saved"
	rm -r "$N".*
}

@test "among many claims, all those that have gone are dropped within a day" {
	names
	saved=$SESSIONS/../scratch
	confined sh -c 'seq -f "$0.%g" 900 | xargs touch' "$N"
	rm "$N".?[05] "$N".??[05]
	confined true
	(($(find "$saved" -type l | wc -l) > 721))
	touch -d '2 days ago' "$saved.swept"
	confined true
	same "$(find "$saved" -type l | wc -l)" 721
	rm -r "$N".*
}

@test "renaming a file onto its own hard link leaves both names its own" {
	names
	same "$(attempts "N = '$N'" 'open(N + ".a", "w"); os.link(N + ".a", N + ".b"); os.rename(N + ".a", N + ".b")' \
		'os.unlink(N + ".a")' 'os.unlink(N + ".b")')" "ok ok ok ok"
	rm -r "$N".*
}

@test "a tool's folder that was in /tmp already is learned whole, and the user's own is not" {
	names
	rm "$PROFILE"
	mkdir "$N.tool-$(id -u)"
	learn sh -c ': >"$0.tool-$(id -u)/$$"; : >"$0.folder/out"' "$N"
	has_rule "write $N.tool-$(id -u)/**"
	lacks "$(rules)" SCRATCH
	rm "$N.folder/out"
	confined sh -c ': >"$0.folder/out"' "$N"
	run -1 confined cat "$N.folder/f"
	rm -r "$N".*
}

@test "learning gives its own files \$SCRATCH, and another program's file a rule of its own" {
	names
	rm "$PROFILE"
	work='cat "$0.theirs" >"$0.copy" && rm "$(mktemp)"'
	record sh -c "$work" "$N"
	agenttrace learn -p t --from
	has_rule 'write $SCRATCH/**'
	has_rule "read $N.theirs"
	confined sh -c "$work" "$N"
	contains "$(learn sh -c "$work" "$N" 2>&1)" "nothing to add"
	run -1 confined cat "$N.folder/f"
	rm -r "$N".*
}

@test "a dry run tells them apart too, and allow offers the rule" {
	names
	agenttrace run -n -p t -- sh -c 'echo a >"$0.a"; mv "$0.a" "$0.b"; cat "$0.b" "$0.theirs"' "$N"
	same "$(sql 'SELECT path FROM refusals')" "$N.theirs"
	profile
	run -1 confined mktemp
	agenttrace allow --yes
	has_rule 'write $SCRATCH/**'
	agenttrace allow -p t exec '$SCRATCH/**'
	has_rule 'exec $SCRATCH/**'
	run -2 agenttrace allow -p t read '$SCRATCH/x'
	contains "$output" "write the path with /tmp"
	rm -r "$N".*
}

@test "random calls directly in a shared folder give the kernel's own answers" {
	needs_servers # which come with a /dev/shm of our own
	profile 'write $SCRATCH/**'
	in_shm() {
		(cd /dev/shm && "$@" 2>/dev/null 3>&- && find ./[a-d] -printf '%p %y %m %n %s %l\n' 2>&1 | sort)
		chmod -R u+rwX /dev/shm/[a-d] 2>/dev/null || :
		rm -rf /dev/shm/[a-d]
	}
	for seed in $(seq "${TEST_SEEDS:-20}"); do
		in_shm shuffle "$seed" 1500 tame >"$T/native"
		in_shm agenttrace run -p t --project "$P" -- shuffle "$seed" 1500 tame | diff "$T/native" -
		(($(grep -c ' = 0' "$T/native") > 30))
	done
}
