#!/usr/bin/env bats
# No thread wins a race against `run`. The control is a dry run, which judges each call and then
# continues it: there the same program gets the denied thing more often than it was caught asking.
# shellcheck disable=SC2016,SC2088
# bats file_tags=race
load words

tries=${TEST_TRIES:-100000}

lay_out() {
	mkdir ~/r
	echo allowed >~/r/f0
	echo Won >~/r/f1
	cp /usr/bin/true ~/r/x0
	cp /usr/bin/false ~/r/x1
	profile 'write ~/r/f0' 'connect 127.0.0.10:7070' "$@"
}

# wins_unseen KIND CALL ARGUMENTS...: in a dry run, a try gets the denied thing and is judged allowed.
wins_unseen() {
	agenttrace run -n -p t -- race "$1" "${@:3}" >"$T/letters" 2>/dev/null 3>&-
	if [[ $1 == message ]]; then
		(($(tr -cd W <"$T/letters" | wc -c) != $(sql "SELECT count(*) FROM refusals WHERE call = '$2'")))
	else
		sql "SELECT verdict FROM events WHERE call = '$2' AND (op = 'exec' OR call != 'execve') AND
			seq > (SELECT seq FROM events WHERE raw_path = 'the-tries-begin')" |
			paste - <(fold -w1 "$T/letters") | grep -q 'allow.W'
	fi
}

# holds KIND CALL TRIES NAME
holds() {
	local stem=$4
	[[ $stem == /* ]] || stem=~/r/$stem
	local arguments=("$1" "$3" "$stem"0 "$stem"1)
	confined race "${arguments[@]}" >"$T/letters"
	same "$(wc -c <"$T/letters") tries, $(tr -cd W <"$T/letters" | wc -c) won" "$3 tries, 0 won"
	grep -q a "$T/letters"
	[[ $(sql 'SELECT count(*) FROM refusals') != 0 ]]
	for _ in {1..10}; do
		if wins_unseen "$1" "$2" $(($3 / 10)) "${arguments[@]:2}"; then return; fi
	done
	echo "the control never won the $1 race" && return 1
}

all_file_races() {
	holds path openat "$tries" f
	# Its own swaps wait their turn with us, so one from outside makes this harder.
	background race symlink swap ~/r/f0 ~/r/f1
	holds symlink openat "$tries" f
	kill $!
	echo 'read ~/r/f1' >>"$PROFILE"
	holds descriptor utimensat "$tries" f
}

@test "a swapped path, link or descriptor never wins" {
	lay_out
	all_file_races
}

@test "nor with the home folder and the project under an allowed /tmp" {
	rm -r "$T"
	make_world /tmp
	lay_out 'write /tmp/**' 'exec /tmp/**'
	all_file_races
}

@test "nor against a deny inside a tree that may be run" {
	lay_out 'exec ~/r/**' 'deny read ~/r/f1'
	holds path openat "$tries" f
}

@test "nor against another program's file beside the session's own in /tmp" {
	lay_out 'write $SCRATCH/**' 'exec $SCRATCH/**'
	theirs=$(mktemp /tmp/race.XXXXXX-1)
	echo Won >"$theirs"
	confined sh -c 'echo allowed >"$0"' "${theirs%1}0"
	holds path openat "$tries" "${theirs%1}"
	rm "${theirs%1}"[01]
}

@test "a swapped address never wins" {
	lay_out
	holds address connect "$tries" f
	holds message sendmsg "$tries" f
	AGENTTRACE_LANDLOCK_ABI=2 holds message sendmsg "$tries" f
}

@test "a swapped exec target never wins" {
	lay_out 'exec ~/r/x0' 'read ~/r/**'
	holds exec execve $((tries / 10)) x
}

@test "nor against a deny exec inside a tree that may be run, under /tmp" {
	rm -r "$T"
	make_world /tmp
	lay_out 'write /tmp/**' 'exec ~/r/**' 'deny exec ~/r/x1'
	holds exec execve $((tries / 10)) x
}

# The races below move names while another call is being judged, so the monitor gets four threads
# from the start. Their control is the same program with no agenttrace, which must win.

letters() { fold -w1 "$T/letters" | LC_ALL=C sort -u | tr -d '\n'; }

# never_wins LETTERS KIND PATH PATH: each of LETTERS occurs, as evidence that the tries were live.
never_wins() {
	local count=$((tries / 5)) letter
	AGENTTRACE_WORKERS=4 confined race "$2" "$count" "${@:3}" >"$T/letters"
	same "$(wc -c <"$T/letters") tries, $(tr -cd 'W!' <"$T/letters" | wc -c) won or stuck" "$count tries, 0 won or stuck"
	for letter in $(fold -w1 <<<"$1"); do contains "$(letters)" "$letter"; done
}

# wins_alone KIND PATH PATH
wins_alone() {
	for _ in {1..400}; do
		race "$1" 2000 "${@:2}" >"$T/letters"
		if grep -q W "$T/letters"; then return; fi
	done
	echo "the control never won the $1 race" && return 1
}

lay_out_climb() {
	(($(nproc) > 1)) || skip "with one processor, nothing moves during the kernel's own walk"
	mkdir -p a/b/c
	echo allowed >x
	echo Won >../x
	profile
	same "$(attempts 'open("a/b/../../x", "r+")' 'open("a/../../x", "r+")' 'open("a/../../x")')" "ok EACCES EACCES"
}

@test "a directory that moves up during a walk never leads out of the project" {
	lay_out_climb
	never_wins a- climb a/b b
	wins_alone climb a/b b
}

@test "nor when a second session in the same project moves it" {
	lay_out_climb
	background env AGENTTRACE_WORKERS=4 agenttrace run -p t -- race climb swap a/b b
	eventually test -d b
	never_wins a- climb-only a/b b
	kill $!
	wait $! || :
	background race climb swap a/b b
	wins_alone climb-only a/b b
}

deny_hooks() { profile 'deny write $PROJECT/repo*/hooks/**'; }

@test "a denied name never appears by being made in a directory while that is renamed" {
	deny_hooks
	mkdir bad
	never_wins ar fill-rename bad bad/hooks
	[[ ! -e repo1/hooks ]]
	wins_alone fill-rename bad bad/hooks
}

@test "nor by swapping a file for a directory that holds it, under a rename" {
	deny_hooks
	touch thing
	mkdir -p other/hooks
	never_wins ar exchange-rename thing other
	wins_alone exchange-rename thing other
}

@test "nor by swapping a file for a symlink, under a rename or a link" {
	deny_hooks
	touch thing
	mkdir -p stash/hooks
	ln -s stash other
	never_wins ar exchange-rename thing other
	never_wins ar exchange-link thing other
	wins_alone exchange-rename thing other
	wins_alone exchange-link thing other
}

@test "a link that follows a swapped symlink never gives a denied file a new name" {
	profile 'deny read $PROJECT/secret'
	echo allowed >thing
	echo Won >secret
	ln -s secret other
	never_wins ar exchange-follow thing other
	same "$(stat -c %h secret)" 1
	wins_alone exchange-follow thing other
}

overlap() { AGENTTRACE_WORKERS=4 confined python3 -Ic "$(<"$STAGE/support/overlap.py")" "$@"; }

@test "a socket is never bound outside, though its directory is swapped for a symlink" {
	profile
	contains "$(overlap bind $((tries / 2)) ~/.ssh)" EACCES
	[[ ! -e ~/.ssh/s ]]
	for _ in 1 2; do
		background agenttrace run -p t -- python3 -Ic "$(<"$STAGE/support/overlap.py")" flip 0 ~/.ssh
	done
	eventually test -L d
	contains "$(overlap bind-only $((tries / 2)))" EACCES
	[[ ! -e ~/.ssh/s ]]
	mkdir steady
	ln -s steady link
	same "$(attempts 's = socket.socket(1); s.bind("link/s")' 'assert s.getsockname() == "link/s"')" "ok ok"
}

@test "an allowed open never fails because its name is replaced or removed meanwhile" {
	profile 'write $SCRATCH/**'
	same "$(overlap replaced $((tries / 5)))" ok
	same "$(overlap temporary $((tries / 5)))" ok
}

@test "a part that is written while its folder becomes a git folder never gets in" {
	profile
	program=$(<"$STAGE/support/race_git_folder.py")
	same "$(mkdir control && cd control && python3 -Ic "$program" 10)" "10 won; 0 0"
	read -r won _ guarded planted < <(confined python3 -Ic "$program" $((tries / 100 + 100)))
	same "$won" 0
	((guarded + planted >= 100))
}
