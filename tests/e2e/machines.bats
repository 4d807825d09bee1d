#!/usr/bin/env bats
# Where something is missing, a command works or says so before it starts anything.
# shellcheck disable=SC2016,SC2088
load words

@test "at Yama 2 and 3 nothing starts, and the message names the setting" {
	grep -qs '[23]' /proc/sys/kernel/yama/ptrace_scope || skip "Yama is not at 2 or 3; make test-kernels sets that"
	profile
	cp "$PROFILE" "${PROFILE%/*}/touch.profile"
	for command in record learn run; do
		run -125 agenttrace "$command" -- touch ran
		contains "$output" ptrace_scope
	done
	run -1 agenttrace doctor
	[[ ! -e ran ]]
}

@test "without process_vm_readv or seccomp nothing starts" {
	profile
	for call in process_vm_readv seccomp; do
		run -125 without "$call" agenttrace record -- touch ran
		contains "$output" "$call"
		run -125 without "$call" agenttrace run -p t -- touch ran
	done
	[[ ! -e ran ]]
	same "$(agenttrace sessions --json)" ""
}

@test "without pidfd_getfd, record says what it will lack, and run does not start" {
	needs_servers
	profile
	run -0 without pidfd_getfd agenttrace record -- sh -c 'touch made; fetch-glibc a.test 8080'
	contains "${lines[0]}" "host names"
	seen op=attr "path=$P/made"
	seen op=connect addr=127.0.0.10
	run -125 without pidfd_getfd agenttrace run -p t -- touch ran
	contains "$output" pidfd_getfd
	[[ ! -e ran ]]
}

@test "without Landlock, learn and a dry run work, and run does not start" {
	without landlock agenttrace learn -p t -- true
	without landlock agenttrace run -p t --dry-run -- true
	run -125 without landlock agenttrace run -p t -- touch ran
	contains "$output" "lsm="
	[[ ! -e ran ]]
}

@test "without ptrace, a finding says why it has no stack" {
	# In a sanitized build, the leak checker needs ptrace too.
	ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 without ptrace agenttrace record -- cat ~/.ssh/id_ed25519
	contains "$(agenttrace report)" "no stack: ptrace is not allowed"
}

@test "without a delegated cgroup, a profile with a limit does not run; a dry run and learn do" {
	profile 'limit processes 100'
	run -125 confined touch ran
	contains "$output" "cannot hold the limits in $PROFILE"
	[[ ! -e ran ]]
	run agenttrace doctor
	contains "$(grep -A2 '^limited  limits' <<<"$output")" "cure: "
	agenttrace run -p t --dry-run -- true
	learn true
	has_rule 'limit processes 100'
}
