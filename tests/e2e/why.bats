#!/usr/bin/env bats
# `why` tells what `run` will do.
# shellcheck disable=SC2016,SC2088
load words

# agree STATUS OP TARGET COMMAND...: both end with that status, 0 or 1.
agree() {
	run confined "${@:4}"
	same "run $((status != 0))" "run $1"
	run "-$1" agenttrace why -p t "$2" "$3"
}

@test "why and run agree on a script's interpreter" {
	mkdir ~/bin
	cp /bin/sh ~/bin/sh
	echo "#!$HOME/bin/sh" >script
	chmod +x script
	profile 'exec ~/bin/sh'
	agree 0 exec ./script ./script
	profile
	agree 1 exec ./script ./script
}

@test "and on another process's files in /proc" {
	profile
	background sleep 600
	agree 0 read "/proc/$!/status" cat "/proc/$!/status"
	agree 1 read "/proc/$!/environ" cat "/proc/$!/environ"
}

@test "and on random trees under random profiles" {
	profile
	background sleep 600
	# With fewer seeds, some kinds of answer never come up.
	seeds=${TEST_SEEDS:-20}
	python3 "$STAGE/support/why_agrees.py" "$PROFILE" $((seeds < 8 ? 8 : seeds)) $! 3>&-
}
