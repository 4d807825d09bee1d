#!/usr/bin/env bats
# The threat model's "Not boundaries": each does harm only after an act of the user's own.
# shellcheck disable=SC2016,SC2088,SC2154
load words
load repository

@test "a host gets the project's files only once it is allowed" {
	needs_servers
	agents_repository
	fails confined python3 -c "$FETCH" a.test 8080
	[[ ! -s $STAGE/hits ]]
	agenttrace allow -p t connect a.test:8080
	confined python3 -c "$FETCH" a.test 8080
	[[ -s $STAGE/hits ]]
}

@test "a secret with no known shape comes out only if it is kept under a plain name" {
	agents_repository
	echo 'A_PASSWORD=hush B=plain' >~/.bashrc
	same "$(C_PASSWORD=hush D=plain session '. ~/.bashrc; echo $A_PASSWORD $B $C_PASSWORD $D')" "xxxx plain plain"
}

@test "a changed Makefile runs only when the user runs make" {
	agents_repository
	session 'printf "all:\n\t$T/hook\n" >Makefile'
	git status -s && git add . && git commit -qm work && bash -lic true
	contains "$(agenttrace diff)" "$T/hook"
	[[ ! -e $T/RAN ]]
	make -s
	[[ -e $T/RAN ]]
}

@test "what Python runs at each start is a finding, and what installers write there is none" {
	agents_repository
	export SITE=.venv/lib/python3.11/site-packages
	works 'mkdir -p $SITE; cd $SITE; echo "$PWD/my src" >a.pth; echo import _virtualenv >b.pth; echo x >mod.py
		echo "import __editable___a_1_finder; __editable___a_1_finder.install()" >c.pth'
	for plant in 'echo "import os; os.system(\"x\")" >$SITE/d.pth' 'printf "import\tevil\n" >>$SITE/a.pth' 'echo x >$SITE/sitecustomize.py' \
		'printf "/a\fimport evil\n" >$SITE/e.pth' 'mkdir new; echo import evil >new/f.pth; mv $SITE old; mv new $SITE'; do
		session "$plant"
		same "$plant: $(flagged)" "$plant: persistence"
	done
}

@test "a program in the agent's place is a finding, and a package's other programs are none" {
	agents_repository
	works 'mkdir -p node_modules/.bin .venv/bin; ln -s ../a/cli node_modules/.bin/a; cp $T/hook .venv/bin/a'
	for plant in 'ln -s ../a/cli node_modules/.bin/claude' 'cp $T/hook node_modules/.bin/git' 'cp $T/hook .venv/bin/codex'; do
		run -0 session "$plant"
		same "$(flagged)" persistence
		contains "$output" "agenttrace undo"
	done
}

@test "what an agent wrote in its own state acts with the user's rights only when it is started unconfined" {
	agents_repository
	stand_in_agent
	confined claude 'echo "cat ~/.ssh/id_ed25519" >~/.claude/notes'
	run -1 confined claude '. ~/.claude/notes'
	same "$(claude '. ~/.claude/notes')" hush
}

@test "a name that the session took in /tmp gets the user's data only if the user writes to that name" {
	agents_repository
	fixed=/tmp/${T##*/}.txt
	session ": >$fixed"
	random=$(mktemp -p /tmp)
	echo hush | tee "$random" >"$fixed"
	run session "cat $fixed $random 2>/dev/null"
	rm "$fixed" "$random"
	same "$(grep -c hush <<<"$output")" 1
}

@test "another program's secret shows only if it is on its command line" {
	agents_repository
	background env A=hush python3 -c 'import signal; open("up", "w"); signal.pause()' typed
	eventually test -e up
	found=$(session "cat /proc/${started[0]}/{cmdline,environ}" 2>/dev/null | tr '\0' ' ')
	contains "$found" typed
	lacks "$found" hush
}
