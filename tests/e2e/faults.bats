#!/usr/bin/env bats
# Bad days: crashes, full disks, crowds, and records and profiles that are not what they should be.
# shellcheck disable=SC2016,SC2088
load words

@test "killed at 200 random moments, it leaves sound records and a command that gained nothing" {
	profile
	output=$(python3 "$STAGE/support/kill_at_random.py" "$(crowd 200)" 3>&-)
	((${output% *} > $(crowd 20)))
}

@test "a profile is never half written" {
	learn true
	cp "$PROFILE" "$T/before"
	touch ~/notes
	record cat ~/notes
	for call in write fsync '/^rename'; do
		run -137 strace -o /dev/null -e inject="$call":signal=KILL agenttrace learn -p t --from
		cmp "$PROFILE" "$T/before"
	done
	agenttrace learn -p t --from
	has_rule 'read ~/notes'
}

@test "on a full disk it says so, the record reads as incomplete, and run keeps enforcing" {
	needs_bwrap
	profile
	mkdir -p ~/.local/state
	run -0 bwrap --dev-bind / / --size 400000 --tmpfs ~/.local/state sh -c '
		agenttrace run -p t -- sh -c "for i in \$(seq 40000); do true <absent\$i; done 2>/dev/null
			sleep 0.5; cat ~/Documents/diary; touch made && echo went-on"
		echo "status $?"; agenttrace sessions 2>&1'
	for text in "Permission denied" went-on "disk is full" "status 125" incomplete; do contains "$output" "$text"; done
	lacks "$output" hush
}

@test "on a disk that is full already, or read-only, nothing starts" {
	needs_bwrap
	mkdir -p ~/.local/state
	run -125 bwrap --dev-bind / / --size 8192 --tmpfs ~/.local/state agenttrace record -- touch ran
	contains "$output" XDG_STATE_HOME
	run -125 bwrap --dev-bind / / --ro-bind ~/.local/state ~/.local/state agenttrace record -- touch ran
	contains "$output" "Read-only file system"
	[[ ! -e ran ]]
}

@test "a state folder that is deleted meanwhile is reported, and run keeps enforcing" {
	profile
	mkfifo ready go
	(read -r _ <ready && rm -r ~/.local/state && echo >go) 3>&- &
	run -125 confined sh -c 'echo >ready; read -r _ <go; cat ~/Documents/diary'
	contains "$output" "Permission denied"
	contains "$output" "the record was deleted"
}

@test "with too few descriptors it does not start, or says what it could not see" {
	profile
	run -125 prlimit -n20 agenttrace record -- touch ran
	contains "$output" "ulimit -n"
	[[ ! -e ran ]]
	many='for i in $(seq 300); do (cat ~/Documents/diary; sleep 2) & done; wait'
	run -0 prlimit -n128 agenttrace record -- sh -c "$many"
	contains "$output" "could not be seen into"
	run -0 prlimit -n128 agenttrace run -p t -- sh -c "$many; echo went-on"
	contains "$output" "Permission denied"
	contains "$output" went-on
	lacks "$output" hush
	prlimit -n128:4096 agenttrace record -- sh -c "$many" >/dev/null
	unseen gap=True
}

@test "with no process to spare, diff says that it cannot start its helper" {
	echo one >a
	record sh -c 'echo two >>a'
	run -0 agenttrace diff
	contains "$output" +two
	# LeakSanitizer needs a process of its own at the exit.
	ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 run ! prlimit --nproc=1 agenttrace diff
	contains "$output" "cannot start"
	contains "$output" "agenttrace-compare: Resource temporarily unavailable"
}

@test "64 threads lose no event" {
	profile
	for mode in record confined; do
		"$mode" python3 -Bc 'import os, threading
def work(n): [os.close(os.open(f"t{n}", os.O_CREAT | os.O_WRONLY)) for _ in range(300)]
[threading.Thread(target=work, args=[n]).start() for n in range(64)]'
		same "$(sql "SELECT count(*), count(DISTINCT pid) FROM events WHERE path LIKE '$P/t%'")" "19200|1"
	done
}

@test "10,000 short processes are all recorded, and leak no descriptor" {
	record sh -c 'for i in $(seq $0); do (: >f); done; grep FDSize /proc/$PPID/status >table' "$(crowd 10000)"
	same "$(sql "SELECT count(*), count(DISTINCT process) FROM event JOIN events USING (seq) WHERE events.path = '$P/f'")" "$(crowd 10000)|$(crowd 10000)"
	(($(cut -f2 table) <= 512))
}

@test "a reused pid is a new process" {
	unshare -Urpf --mount-proc true || skip "no pid namespace can be made here"
	unshare -Urpf --mount-proc agenttrace record -- sh -c 'for program in touch mkdir mkfifo; do
		echo 499 >/proc/sys/kernel/ns_last_pid; $program $program.made; done' 3>&-
	same "$(sql "SELECT pid, exe FROM events WHERE op = 'create' AND path LIKE '%.made'" | xargs)" \
		"500|/usr/bin/touch 500|/usr/bin/mkdir 500|/usr/bin/mkfifo"
}

@test "16 sessions at once each get their own whole record" {
	profile
	for i in {1..16}; do confined sh -c "for n in \$(seq 200); do : >f$i; done" & pids+=($!); done
	for pid in "${pids[@]}"; do wait "$pid"; done
	same "$(for file in "$SESSIONS"/*.db; do
		sqlite3 "$file" "SELECT (SELECT closed FROM session), count(*), count(DISTINCT path) FROM events WHERE path LIKE '$P/f%'"
	done | uniq -c | xargs)" "16 1|200|1"
}

@test "a truncated, foreign or newer record gets a clear message" {
	record true
	head -c 9000 "$(newest_record)" >cut.db
	sqlite3 foreign.db 'CREATE TABLE t (x)'
	echo text >text.db
	: >empty.db
	cp "$(newest_record)" newer.db
	sqlite3 newer.db 'PRAGMA user_version = 99'
	for pair in 'cut:copy it again' foreign:'not an agenttrace' text:'not an agenttrace' empty:'not an agenttrace' newer:upgrade; do
		for command in report events 'learn --from'; do
			# shellcheck disable=SC2086
			run ! agenttrace $command "./${pair%%:*}.db"
			contains "$output" "${pair#*:}"
		done
	done
}

@test "a profile past its limits is refused, and one just within them works" {
	profile
	seq -f 'read /data/%g' 49000 >>"$PROFILE"
	confined true
	seq -f 'read /more/%g' 2000 >>"$PROFILE"
	run -125 confined true
	contains "$output" "more than 50000 rules"
	truncate -s 1G "$PROFILE"
	run -125 confined true
	contains "$output" "larger than 4 MiB"
}

@test "a learned profile allows every unflagged event that it came from" {
	for seed in $(seq "${TEST_SEEDS:-20}"); do
		places=("$P" ~/"x$seed" ~/".app$seed" ~/.config/"app$seed" "$T/data$seed")
		work="for folder; do cd \"\$folder\" && shuffle $seed 150 tame; done; ls ~ /etc /var"
		rm -f "$PROFILE"
		for command in learn 'run --dry-run'; do
			rm -rf "${places[@]:1}" ./[a-d]
			mkdir -p "${places[@]}"
			# shellcheck disable=SC2086
			agenttrace $command -p t -- sh -c "$work" - "${places[@]}" >/dev/null 2>"$T/said"
		done
		same "$(sql 'SELECT count(*) FROM refusals')" 0 || { echo "seed $seed" && cat "$T/said" && return 1; }
	done
}
