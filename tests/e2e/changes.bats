#!/usr/bin/env bats
# diff, undo and prune.
# shellcheck disable=SC2016
load words
load repository

varied_project() {
	mkdir -p d/e empty
	echo one >a
	printf 'two' >'d/b c'
	printf 'bin\0ary' >d/e/bin
	echo x >$'odd\n\xff"'
	ln -s a link
	echo '#!/bin/sh' >tool
	echo same >same
	echo t >becomes-link
	snapshot >"$T/before"
	cp -a . "$T/copy"
}
varied_work='echo more >>a; mv d moved; printf "\0new" >>moved/e/bin; rmdir empty; ln -sfn tool link; chmod +x tool; echo y >>odd*
	echo same >same; ln -sf a becomes-link; echo new >new; : >blank; : >brief; rm brief; echo x >.git/HEAD'

@test "diff is a patch that git applies, in both directions" {
	varied_project
	record sh -c "$varied_work"
	agenttrace diff >"$T/patch" 2>"$T/notes"
	finds_nothing -E 'brief|same|HEAD' "$T/patch"
	contains "$(<"$T/notes")" "1 file in .git also changed"
	(cd "$T/copy" && rm -r .git empty && git apply "$T/patch")
	diff -r --no-dereference -x .git . "$T/copy"
	[[ -x $T/copy/tool ]]
	cd "$T/copy"
	git apply -R "$T/patch"
	same "$(cat a 'd/b c')" $'one\ntwo'
}

@test "diff has --stat and paths, and is not blurred by later work" {
	echo one | tee a b
	record sh -c 'echo two >>a; echo three >b'
	echo later >>a
	same "$(agenttrace diff --stat)" $' a |    1 +\n b |    2 +-\n 2 files changed, 2 insertions(+), 1 deletion(-)'
	same "$(agenttrace diff a | tail -n 2)" $' one\n+two'
}

@test "on a terminal diff is paged and coloured, and shows escapes as text" {
	seq 3000 >long
	record sh -c 'printf "\033]0;x\007\n" >a; printf "\0hidden\n" >>long'
	terminal
	keys "PAGER='sed s/^/paged:/' agenttrace diff" Enter
	shows '^paged:\+\\x1b]0;x'
	shows '^paged:\+\\x00hidden'
	contains "$(screen -e)" $'\e[32m+'
}

@test "undo asks, restores content, modes and links, and keeps what it replaces" {
	varied_project
	record sh -c "$varied_work; chmod 500 moved"
	run -1 agenttrace undo <<<n
	contains "$output" "remove  new"
	[[ -e new ]]
	agenttrace undo <<<y
	snapshot | diff "$T/before" -
	same "$(cat "$SESSIONS"/*/replaced-*/new)" new
	contains "$(agenttrace undo --yes 2>&1)" "nothing to undo"
	same "$(find "$SESSIONS" -perm /077 ! -type l)" ""
}

@test "undo takes paths, and brings their folders back" {
	mkdir d
	echo 1 | tee a d/b d/c
	record sh -c 'rm -r a d'
	agenttrace undo --yes d/b
	same "$(find . -type f)" ./d/b
	run -2 agenttrace undo --yes nothing-here
}

@test "after random file operations, undo restores the project byte for byte" {
	profile
	for seed in $(seq "${TEST_SEEDS:-40}"); do
		rm -rf ./*
		shuffle "$seed" 150 tame >/dev/null
		find . -type f -links +1 -delete
		snapshot >"$T/before"
		if ((seed % 2)); then record shuffle "1$seed" 400 tame; else confined shuffle "1$seed" 400 tame; fi >/dev/null 2>&1
		fails diff -q "$T/before" <(snapshot) >/dev/null
		agenttrace undo --yes 2>"$T/said" || { cat "$T/said" && return 1; }
		snapshot | diff "$T/before" - || { echo "seed $seed" && return 1; }
	done
}

@test "after random edits by the session, an editor and git, undo takes back only the session's" {
	repository
	profile "read $HOME/.gitconfig"
	for wrapper in record "run -p t"; do
		# shellcheck disable=SC2086
		run -0 python3 "$STAGE/support/interleave.py" "${TEST_SEEDS:-40}" agenttrace $wrapper -- 3>&-
		[[ -n ${TEST_SEEDS:-} ]] || for outcome in merged stopped undone; do contains "$output" "$outcome"; done
	done
}

@test "later work that conflicts stops undo altogether, unless it is forced" {
	echo one | tee a b
	record sh -c 'echo two | tee a b; mkdir d'
	echo mine | tee a d/mine
	run -1 agenttrace undo --yes
	contains "$output" $'do not merge:\nagenttrace:   a\n'
	same "$(cat a b)" $'mine\ntwo'
	agenttrace undo --yes --force
	same "$(cat a b d/mine "$SESSIONS"/*/replaced-*/a)" $'one\none\nmine\nmine'
}

@test "undo never writes through a link" {
	mkdir d e
	echo old | tee d/diary e/diary
	record sh -c 'rm d/diary; rm -r e; ln -s ~/Documents e'
	rmdir d
	ln -s ~/Documents d
	run -1 agenttrace undo --yes
	agenttrace undo --yes --force
	same "$(cat ~/Documents/diary e/diary)" $'hush\nold'
}

@test "an interrupted undo can be run again" {
	varied_project
	record sh -c "$varied_work"
	for ((step = 1; ; step++)); do
		if ASAN_OPTIONS=detect_leaks=0 strace -o /dev/null -e inject=renameat,unlinkat,mkdirat,symlinkat:signal=KILL:when="$step" \
			agenttrace undo --yes 2>"$T/said"; then break; fi
		lacks "$(<"$T/said")" "nothing was undone"
	done
	((step > 3))
	snapshot | diff "$T/before" -
}

@test "huge files are not copied, are named, and can be moved back" {
	mkdir d
	truncate -s 30G huge d/huge
	echo x >small
	record sh -c 'echo x >>huge; echo y >small; mv d moved'
	(($(du -sk "$SESSIONS" | cut -f1) < 1000))
	for command in diff "undo --yes"; do
		# shellcheck disable=SC2086
		run -0 agenttrace $command
		[[  $output == *"huge "*"larger than 64 MiB"* ]]
	done
	same "$(<small) $(stat -c %s d/huge)" 'x 32212254720'
	[[ ! -e moved ]]
}

@test "a secret file comes back, and is shown nowhere" {
	mkdir d
	echo KEY=hush | tee .env d/.env
	echo A=hush3 >prod.env
	record sh -c 'rm .env; mv d/.env d/x; echo >>d/x; mv d/x d/saved; echo KEY=hush2 >.env.local; cp prod.env notes
		printf "A=h%s" ush4 >.env.ci; echo _authToken=hush5678 >.npmrc; echo seen | tee .env.example secrets.py'
	shown=$(agenttrace diff 2>&1 && agenttrace report --format html && agenttrace undo --yes 2>&1)
	lacks "$shown" hush
	same "$(grep -c ^+seen <<<"$shown")" 2
	contains "$shown" ".env is not shown: it holds secrets"
	same "$(cat .env d/.env | xargs) $(find . -type f | wc -l)" "KEY=hush KEY=hush 3"
	same "$(find "$SESSIONS" -perm /077 ! -type l)" ""
}

@test "the names of one file come back as they were, and still linked" {
	for work in 'echo one >>a; echo two >>b' 'echo one >>a' 'rm a b' 'rm a' 'echo one >>a; rm a; echo two >>b'; do
		rm -f a b && echo old >a && ln a b
		record sh -c "$work"
		agenttrace undo --yes
		same "$work: $(cat a b | xargs)" "$work: old old"
		[[ a -ef b ]]
	done
}

@test "undo leaves git's objects, and is not stopped by what git does in passing" {
	repository
	echo one >a && git add a && git commit -qm one
	record sh -c 'echo two >a; git commit -qam two; git fetch -q .; git init -q new; git -C new commit -q --allow-empty -m new
		install -D a .git/lfs/objects/ab/cd'
	git branch backup
	touch -d '-1 hour' a && git status -s && git fetch -q . backup
	agenttrace undo --yes
	same "$(git log -1 --format=%s)$(git status -s) $(git show backup:a)" "one two"
	[[ -e .git/lfs/objects/ab/cd && ! -e new ]]
	git fsck
}

@test "what the user staged since stops undo" {
	repository
	record sh -c 'echo one >a; git add a'
	echo mine >b && git add b
	run -1 agenttrace undo --yes
	contains "$output" .git/index
	same "$(git status -s | xargs)" "A a A b"
}

@test "the default session is this project's, and undo takes no other" {
	record sh -c 'mkdir sub; echo bad >a'
	mkdir -p "$T"/{other,third}/.git
	cd "$T/other" && record sh -c 'echo good >work'
	cp "$(newest_record)" "$SESSIONS/zz.db"
	contains "$(agenttrace sessions)" " other "
	cd "$T/third"
	contains "$(agenttrace diff)" +good
	run -2 agenttrace undo --yes
	contains "$output" "no session ran in this project"
	cd "$P/sub"
	contains "$(agenttrace diff)" +bad
	agenttrace undo --yes
	[[ ! -e $P/a && -e $T/other/work ]]
}

@test "prune counts blocks, and spares what undo has rescued" {
	mkdir small && for i in {1..600}; do echo "$i" >"small/$i"; done
	record rm -r small
	contains "$(agenttrace prune --max-size 1M)" "deleted 1 session"
	record sh -c 'echo two >a'
	echo mine >a
	agenttrace undo --yes --force
	contains "$(agenttrace prune --max-size 0)" "spared for 30 days"
	same "$(cat "$SESSIONS"/*/replaced-*/a)" mine
	touch -d '31 days ago' "$SESSIONS"/*/replaced-*
	contains "$(agenttrace prune --max-size 0)" "deleted 1 session"
}

@test "a copy that a power cut damaged is named, and neither restored nor shared" {
	echo one >a
	echo uno >b
	record sh -c 'echo two >a; echo dos >b'
	printf '\0\0\0\0' 1<>"$(grep -rlx one "$SESSIONS"/*-files)"
	for command in diff "undo --yes"; do
		# shellcheck disable=SC2086
		run -0 agenttrace $command
		[[ $output == *"a "*"its copy is damaged or cut short"* ]]
	done
	same "$(cat a b)" $'two\nuno'
	echo one >c
	record rm c
	agenttrace undo --yes
	same "$(<c)" one
}

@test "--no-copies keeps nothing, and diff says so" {
	echo one >a
	agenttrace record --no-copies -- sh -c 'echo two >a'
	run -2 agenttrace diff
	contains "$output" --no-copies
	finds_nothing -rqx one "$SESSIONS"
}

@test "diff names the hooks and settings that changed in any .git, and counts the rest" {
	mkdir -p sub/.git/hooks
	record sh -c 'echo x | tee sub/.git/hooks/pre-push sub/.git/config sub/.git/HEAD sub/.git/hooks/a.sample'
	run -0 agenttrace diff
	for text in 'sub/.git/hooks/pre-push changed' 'sub/.git/config changed' '2 files in .git'; do contains "$output" "$text"; done
}

@test "prune deletes by age and by size, and spares a running session" {
	head -c 2000000 /dev/urandom >big
	mkfifo go
	record true
	touch -d '40 days ago' "$(newest_record)"
	record rm big
	record true
	contains "$(agenttrace sessions)" "2.1 MB"
	contains "$(agenttrace prune --older-than 30d --dry-run)" "would delete"
	contains "$(agenttrace prune --older-than 30d)" "1 session"
	contains "$(agenttrace prune --max-size 1M)" "1 session, 2.1"
	record sh -c ': >up; read -r _ <go' &
	eventually test -e up
	agenttrace prune --max-size 0
	same "$(agenttrace sessions --json | wc -l)" 1
	echo >go
	wait $!
	run -2 agenttrace prune
	for age in 30 6M 1d12h '3 months'; do run -2 agenttrace prune --older-than "$age"; done
	agenttrace prune --older-than '30 Days' --max-size 1.5GiB
}
