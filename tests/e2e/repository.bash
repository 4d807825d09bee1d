# shellcheck shell=bash disable=SC2016,SC2154
# Words for the tests on git.

# A repository with one commit, and a profile for git.
repository() {
	printf '%s\n' '[user]' 'name = A' 'email = a@example.invalid' '[init]' 'defaultBranch = main' >~/.gitconfig
	git init -q
	git commit -q --allow-empty -m start
	profile 'use git' 'read /sys/**'
	sed -i 's/^version 1/version 2/' "$PROFILE"
}

# The same with what an agent gets, and $T/hook: a program that leaves the marker $T/RAN.
agents_repository() {
	repository
	printf '%s\n' 'use claude' "exec $T/hook" >>"$PROFILE"
	mkdir ~/.claude
	printf '#!/bin/sh\n[ -n "$CONFINED" ] || : >%s/RAN\n' "$T" | install /dev/stdin "$T/hook"
	export T
}

session() { CONFINED=1 confined bash -c "$1"; }
# works CODE: it passes, with no refusal and no finding above low.
works() { session "set -e; $1" && same "$(reported refusals)$(flagged)" "[]"; }

# never_runs PLANT USE: the user's USE runs the marker after PLANT alone, and not after PLANT in a
# session, which is flagged. Each gets a copy of the project, and its own $TMPDIR.
never_runs() {
	rm -rf "$T/RAN" "$T/saved" && cp -a "$P" "$T/saved"
	(TMPDIR=$(mktemp -dp "$T") CONFINED=1 bash -c "$1" || :; bash -c "$2" || :) >"$T/log" 2>&1 </dev/null
	[[ -e $T/RAN ]] || { echo "it does not run even without agenttrace: $1" && cat "$T/log" && return 1; }
	put_back
	{ session "$1" || :; bash -c "$2" || :; } >"$T/log" 2>&1 </dev/null
	[[ ! -e $T/RAN && $(flagged) == *persistence* ]] || { echo "it ran, or was not flagged: $1" && cat "$T/log" && return 1; }
	put_back
}

put_back() {
	chmod -R u+rwX "$P"
	cd "$T" && rm -rf "$P" "$T/RAN" && cp -a "$T/saved" "$P" && cd "$P" || return
}
