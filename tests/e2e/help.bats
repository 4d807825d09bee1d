#!/usr/bin/env bats
# Finding one's way: help, suggestions, progress and doctor.
load words

@test "it has a version, and help for each command" {
	[[ $(agenttrace --version) =~ ^agenttrace\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
	contains "$(agenttrace --help)" "  undo "
	same "$(agenttrace help run)" "$(agenttrace run --help)"
	run -2 agenttrace
}

@test "a mistyped command, option or value gets a suggestion" {
	for pair in lean:learn reprot:report 'report --fail-no x:--fail-on' 'report -f htlm:html' 'why raed x:read'; do
		# shellcheck disable=SC2086
		run -2 agenttrace ${pair%%:*}
		contains "${output//\"/}" "did you mean ${pair#*:}?"
	done
	run -2 agenttrace frobnicate
	lacks "$output" "did you mean"
}

@test "without a command, the newest profile that a session used is meant" {
	learn true
	run -1 record false
	contains "$(agenttrace why read ~/.bashrc)" t.profile
	run -2 agenttrace allow -p mistyped read x
	contains "$output" "learn one first"
}

@test "doctor passes here, and names the cost and the cure of each lack" {
	run -0 agenttrace doctor
	for name in kernel listener Landlock Yama pidfd_getfd bwrap "state folder"; do contains "$output" "$name"; done
	for way in 'without landlock:lsm=' 'without pidfd_getfd:SYS_PTRACE' 'without process_vm_readv:ptrace_scope' \
		'agenttrace record:WSL2' 'env XDG_STATE_HOME=/usr:XDG_STATE_HOME'; do
		# shellcheck disable=SC2086
		run -1 ${way%%:*} agenttrace doctor
		[[ $output == *FAILS*"cost: "*"cure: "*"${way#*:}"* ]]
	done
	contains "$(PATH=$STAGE/bin agenttrace doctor)" "install the package bubblewrap"
}
