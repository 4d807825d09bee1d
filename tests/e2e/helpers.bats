#!/usr/bin/env bats
# The monitor, the recorder and the relay: each is confined, and none can be lost or replaced unnoticed.
# shellcheck disable=SC2016,SC2034,SC2154
load words
load sessions

PROGRAMS=(agenttrace-{monitor,recorder,relay,history,compare,web})

# child NAME: the pid of the foreground's child of that name.
child() { pgrep -x -P "$session" "$1" || { echo "no $1 among: $(ps -o comm= --ppid "$session" | xargs)" >&2 && return 1; }; }

# start_idle MODE: a session that has made some calls, and waits.
start_idle() {
	rm -f up
	start "$1" sh -c 'env >variables; echo $PPID >up; exec sleep 600'
	soon test -s up
}

@test "the three are the foreground's children, each with no_new_privs and a filter" {
	profile
	for mode in record run; do
		start_idle "$mode"
		same "$(<"/proc/$session/comm")" agenttrace
		for name in agenttrace-{mon,rec,net}; do
			pid=$(child "$name")
			same "$name $(grep -E '^(NoNewPrivs|Seccomp):' "/proc/$pid/status" | xargs)" "$name NoNewPrivs: 1 Seccomp: 2"
			# In a container every process has a filter already.
			(($(filters "$pid") > $(filters $$)))
		done
		same "$(<up)" "$(child agenttrace-mon)"
		kill "$session"
		ends_with 143
	done
}

filters() { sed -n 's/^Seccomp_filters:\s*//p' "/proc/$1/status"; }

# losing NAME ROLE: kills that process, while the command and its child keep trying.
losing() {
	profile
	for mode in run record; do
		rm -f pids tried
		start "$mode" sh -c 'trap "" TERM HUP
			try() { while [ -d "$0" ]; do read -r line <~/Documents/diary && echo "$line"; true >~/planted; true >tried; done; }
			try 2>/dev/null & echo $$ $! >pids; try 2>/dev/null' "$T"
		soon test -s pids -a -e tried
		read -ra command <pids
		pid=$(child "$1") || { kill -KILL "${command[@]}" && return 1; }
		mapfile -t children < <(pgrep -P "$session")
		kill -KILL "$pid"
		ends_with 125
		contains "$(<"$T/said")" "the $2 was killed"
		for pid in "${command[@]}" "${children[@]}"; do soon has_ended "$pid"; done
		same "$(record_state)" incomplete
		# With no profile the same tries succeed.
		if [[ $mode == run ]]; then
			[[ ! -s $T/out && ! -e ~/planted ]]
		else
			[[ -s $T/out && -e ~/planted ]]
		fi
	done
}

@test "if the monitor is killed, the command is ended and has gained nothing" {
	losing agenttrace-mon monitor
}

@test "so too if the recorder is killed" {
	losing agenttrace-rec recorder
}

@test "so too if the relay is killed" {
	losing agenttrace-net relay
}

in_memory() { python3 "$STAGE/support/in_memory.py" "$@"; }

# They are not dumpable, but the owner of their user namespace may read them all the same.
@test "a withheld variable's value is not in the monitor's memory, nor in the relay's" {
	unshare -Ur true || skip "no user namespace can be made here"
	profile
	value=decoy-$RANDOM-$RANDOM-$RANDOM
	through=(env "DECOY_TOKEN=$value" PLAIN=passed-on unshare -Ur)
	start_idle run
	contains "$(<variables)" PLAIN=passed-on
	lacks "$(<variables)" "$value"
	same "$(in_memory "$session" "$value")" present
	for name in agenttrace-{mon,net}; do
		pid=$(child "$name")
		same "$name $(in_memory "$pid" GLIBC_)" "$name present"
		same "$name $(in_memory "$pid" "$value")" "$name absent"
	done
}

# install_in DIRECTORY: puts agenttrace in the project's bin, and its helper programs in DIRECTORY.
install_in() {
	mkdir -p bin "$1"
	cp "$STAGE/bin/agenttrace" bin
	cp "${PROGRAMS[@]/#/$STAGE/bin/}" "$1"
	PATH=$P/bin:$PATH
}

# cannot_replace PATH: though it can do all that to another name in bin.
cannot_replace() {
	local before tries=('open(p, "w").close()' 'os.chmod(p, 0o700)' 'os.unlink(p)' 'os.symlink("../spare", p)'
		'os.rename(p, "away")' 'os.link("spare", p)' 'os.rename("other", p)')
	touch spare other
	before=$(snapshot)
	output=$(attempts "p = '$1'" "${tries[@]}")
	contains "$output" EACCES
	lacks "${output#ok }" ok
	same "$(snapshot)" "$before"
	same "$(attempts "p = 'bin/notes'" "${tries[@]}")" "ok ok ok ok ok ok ok ok"
	rm away bin/notes
}

@test "the command cannot change the helper programs, though they lie in its project" {
	profile && install_in bin
	for program in "${PROGRAMS[@]}"; do cannot_replace "bin/$program"; done
	same "$(attempts 'os.rename("bin", "old")')" EACCES
}

@test "they are found in ../libexec/agenttrace too, and then none can be planted beside agenttrace" {
	profile && install_in libexec/agenttrace
	same "$(record echo ran)" ran
	for program in "${PROGRAMS[@]}"; do
		cannot_replace "bin/$program"
		cannot_replace "libexec/agenttrace/$program"
	done
	same "$(attempts 'os.rename("libexec/agenttrace", "old")' 'os.rename("libexec", "old")')" "EACCES EACCES"
}

@test "a missing helper program is named, and the command does not start" {
	profile
	for program in "${PROGRAMS[@]}"; do
		install_in bin
		for launch in record confined; do
			"$launch" touch ran
			rm ran
			mv "bin/$program" .
			run -125 "$launch" touch ran
			contains "$output" "$program"
			[[ ! -e ran ]]
			mv "$program" bin
		done
	done
}

@test "a preloaded library, such as fakeroot's, reaches the command and none of the helpers" {
	cat >hello.c <<-'END'
		#include <stdio.h>
		extern char *program_invocation_short_name;
		__attribute__((constructor)) static void hello(void) { puts(program_invocation_short_name); fflush(stdout); }
	END
	cc -shared -fPIC -o hello.so hello.c
	same "$(ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD=$P/hello.so record /bin/true | xargs)" "agenttrace true"
}
