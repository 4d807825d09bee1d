#!/usr/bin/env bats
# Calls that the filter itself refuses under a profile, because no judge could make them safe.
load words

# number NAME: its number on this machine.
number() { python3 -c 'import ctypes, sys; print(ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name(sys.argv[1].encode()))' "$1"; }

@test "a program cannot rewrite what the kernel tells of its exec, but can rename itself" {
	profile
	# PR_SET_MM with PR_SET_MM_MAP_SIZE, which only asks, and PR_SET_NAME.
	tries=('c("prctl", 35, 15, bytes(8), 0, 0)' 'c("prctl", 15, b"name", 0, 0, 0)')
	[[ $(python3 "$STAGE/support/attempts.py" "${tries[@]}") == "ok ok" ]] || skip "this kernel lacks PR_SET_MM_MAP"
	same "$(attempts "${tries[@]}")" "EPERM ok"
}

# The arguments are invalid, so that nothing happens even where a call gets through.
@test "calls that only a sysctl would keep from a user are refused" {
	profile
	same "$(attempts 'c("klogctl", -1, None, 0)' "c('syscall', $(number bpf), -1, None, 0)" \
		"c('syscall', $(number userfaultfd), -1)")" "EPERM EPERM EPERM"
	perf="c('syscall', $(number perf_event_open), None"
	same "$(attempts "$perf, -1, 0, -1, 0)" "$perf, 0, 0, -1, 4)")" "EACCES EACCES"
	same "$(attempts "$perf, 0, -1, -1, 0)")" "$(python3 "$STAGE/support/attempts.py" "$perf, 0, -1, -1, 0)")"
}
