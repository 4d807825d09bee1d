#!/usr/bin/env bats
# shellcheck disable=SC2030,SC2031 # each test has a PATH of its own
# What allow offers, what --yes keeps back, rules in running sessions, and telling the agent.
# shellcheck disable=SC2016,SC2088,SC2154
load words
load sessions

# refuse SCRIPT: runs it, and takes what --yes takes.
refuse() { confined sh -c "$1" || : && agenttrace allow --yes; }
one_round() { fails confined sh -ec "$1" && agenttrace allow --yes && confined sh -ec "$1"; }
added() { rules | tail -n +10 | sort | paste -sd,; }

@test "a refused mkdir or listing becomes its tree, and a file in a repository that repository" {
	mkdir -p ~/data/sub ~/code/lib/{.git,src}
	touch ~/data/sub/f ~/code/lib/src/{a,b}
	profile
	one_round 'mkdir -p ~/out/a/b; cp /usr/bin/true ~/out/a/b/t; ~/out/a/b/t'
	one_round 'grep -rc x ~/data || [ $? = 1 ]'
	one_round 'cat ~/code/lib/src/a; cat ~/code/lib/src/b'
	same "$(added)" 'exec ~/out/**,read ~/code/lib/**,read ~/data/**,write ~/out/**'
}

@test "that repository's secrets stay closed" {
	mkdir -p ~/lib/{.git/hooks,web}
	echo hush >~/lib/web/.env
	echo 'url = https://me:hush@g.test/' >~/lib/.git/config
	echo A_TOKEN=hush | tee ~/lib/.env.development >~/lib/web/.npmrc
	echo seen | tee .env >~/lib/README
	profile
	refuse 'cat ~/lib/README'
	refuse 'cat ~/lib/web/.env'
	same "$(confined sh -c 'cat ~/lib/README ~/lib/web/.env ~/lib/.git/config .env' | xargs)" 'seen url = https://me:xxxx@g.test/ seen'
	same "$(confined cat ~/lib/.env.development ~/lib/web/.npmrc | xargs)" "A_TOKEN=xxxx A_TOKEN=xxxx"
	agenttrace allow -p t write ~/lib
	same "$(attempts 'open("~/lib/new", "w")' 'open("~/lib/.git/hooks/x", "w")' 'os.rename("~/lib/web", "web")' \
		'os.rename("~/lib/web", "~/lib/site")' 'open("~/lib/site/.env")')" "ok EACCES EACCES ok EACCES"
}

@test "a name with a pid or a random part becomes a pattern" {
	mkdir ~/Downloads
	profile
	for _ in {1..12}; do /bin/true; done
	one_round ': >~/Downloads/build-$$.log'
	one_round 'mkdir ~/Downloads/run.$(tr -dc a-z </dev/urandom | head -c 3)Xy7; mktemp -p ~/Downloads job.XXXXXX || :'
	has_rule 'write ~/Downloads/build-*'
	has_rule 'write ~/Downloads/run.*/**'
}

@test "a tool's pack is offered, with its registry" {
	printf '#!/bin/sh\n[ "$1" != config ] || exec echo https://mirror.test/\ncat ~/.npmrc && mkdir -p "${npm_config_cache:-$HOME/.npm}/x"\n' |
		install -D /dev/stdin ~/.local/bin/npm
	echo _authToken=hush >~/.npmrc
	PATH=~/.local/bin:$PATH
	mkdir -p ~/.nvm/bin && cp /usr/bin/true ~/.nvm/bin/node
	profile 'exec ~/.local/bin/npm'
	one_round '~/.nvm/bin/node; npm'
	has_rule 'use node'
	has_rule 'connect mirror.test:443'
	has_rule 'version 2'
	[[ ! -e ~/.npm ]]
}

@test "--yes never widens to the home folder, an XDG root, personal folders or dotfiles" {
	mkdir -p ~/.config/app ~/.local/share/app ~/Documents/taxes ~/Dokumente ~/conf/{.git,vim} "$T/beside"
	echo 'XDG_DOCUMENTS_DIR="$HOME/Dokumente"' >~/.config/user-dirs.dirs
	touch ~/conf/{bashrc,README}
	ln -s conf/bashrc ~/.bashrc
	profile
	refuse "ls / $T ~ ~/.config ~/.local/share ~/Documents ~/Documents/taxes ~/Dokumente ~/conf ~/conf/vim; cat ~/conf/README"
	same "$(rules | tail -n +10 | grep -c '^list') $(rules | tail -n +10 | grep -v '^list')" "10 read ~/conf/README"
}

@test "--yes takes no variable, no secret, and no write to PATH, a shared cache or another project" {
	mkdir -p ~/lib/.git ~/old ~/tools ~/Downloads
	touch ~/old/Makefile
	echo hush >~/lib/.env
	echo 'api_token = "hush"' >~/Downloads/app.toml
	export A_TOKEN=hush PATH=~/tools:$PATH
	profile
	confined sh -c 'cat ~/lib/.env ~/Downloads/app.toml; touch ~/lib/a ~/old/a ~/tools/a ~/Downloads/a; mkdir ~/.npm ~/Documents/.git' || :
	run -0 agenttrace allow --yes
	same "$(added)" 'write ~/Downloads/a'
	contains "$output" "env A_TOKEN"
	yes | agenttrace allow
	same "$(confined sh -c 'touch ~/lib/a ~/tools/a; cat ~/lib/.env; echo $A_TOKEN' | xargs)" "hush hush"
}

@test "nor an application's folder that holds a token or a program, nor a change to a personal file" {
	echo 'api_key = "hush"' | install -D -m 600 /dev/stdin ~/.config/pay/config.toml
	echo 'colour = "blue"' | install -D -m 600 /dev/stdin ~/.config/plain/config.toml
	install -D /usr/bin/true ~/.editor/plugins/start
	profile
	refuse 'ls ~/.config/pay ~/.config/plain; touch ~/.editor/note ~/Documents/diary ~/Documents/new'
	same "$(added)" 'read ~/.config/plain/**,write ~/Documents/new'
}

@test "a folder means its content too, and no deny is added against it" {
	mkdir -p ~/sdk/{bin,lib}
	cp /usr/bin/true ~/sdk/bin/tool
	profile
	agenttrace allow -p t write ~/sdk
	agenttrace allow -p t read ~/Documents
	agenttrace allow -p t write ~/later/
	agenttrace allow -p t list ~/.config
	refuse '~/sdk/bin/tool'
	same "$(added)" 'exec ~/sdk/**,list ~/.config,read ~/Documents/**,write ~/later/**,write ~/sdk/**'
}

@test "--here keeps a rule to this project, and stores it outside" {
	touch ~/{one,two}
	before=$(snapshot)
	profile
	agenttrace allow -p t --here read ~/one
	confined cat ~/two || agenttrace allow --here --yes
	confined cat ~/one ~/two
	same "$(snapshot)" "$before"
	mkdir ../second && cd ../second
	same "$(attempts 'open("~/one")' 'open("~/two")')" "EACCES EACCES"
	cd ~
	run -2 agenttrace allow -p t --here read ~/one
	contains "$output" "no project"
}

@test "a new rule holds at once in the sessions that it is for, with its guards" {
	mkdir -p ~/lib/.git ../second
	echo seen >~/lib/file && echo hush >~/lib/.env
	profile
	script=': >up; until [ -e go ]; do sleep 0.02; done; cat ~/lib/file ~/lib/.env >out; true'
	(cd ../second && exec agenttrace run -p t -- sh -c "$script") 3>&- &
	other=$!
	start run sh -c "$script"
	soon test -e up -a -e ../second/up
	run -0 agenttrace allow -p t --here read ~/lib
	contains "$output" "running session"
	touch go ../second/go
	ends_with 0
	wait "$other"
	same "$(<out),$(<../second/out)" seen,
}

@test "so does a pack, with the guards that have come up since the session began" {
	profile
	start run sh -c ': >up; until [ -e go ]; do sleep 0.02; done; cat ~/.late'
	soon test -e up
	echo '. ~/.late' >~/.bashrc
	echo A_TOKEN=hush >~/.late
	agenttrace allow -p t use shell
	touch go
	ends_with 0
	same "$(<"$T/out")" A_TOKEN=xxxx
}

@test "so does a host; of a program it says that the session must be restarted" {
	needs_servers
	cp /usr/bin/true ~/tool
	profile
	start run sh -c ': >up; until [ -e go ]; do sleep 0.02; done; fetch-glibc a.test 8080; ~/tool'
	soon test -e up
	agenttrace allow -p t connect a.test:8080
	contains "$(agenttrace allow -p t exec ~/tool 2>&1)" 'restart the session for "exec ~/tool"'
	touch go
	ends_with 126
	same "$(<"$T/out")" "hello from 127.0.0.10"
	contains "$(<"$T/said")" "can be run in the next"
}

@test "a process that fails after a refusal is told what, and a command that cures it" {
	name=$'it\'s $(touch pwned) *'
	echo seen >~/"$name"
	profile
	confined sh -c 'cat "$0" 2>told; true' ~/"$name"
	same "$(grep -c '^agenttrace: .*refused' told)" 1
	eval "$(grep -o 'agenttrace allow.*' told)"
	same "$(confined cat ~/"$name")" seen
	[[ ! -e pwned ]]
	touch ~/"${name%\*}other"
	run -1 confined cat ~/"${name%\*}other"
}

@test "a guarded path or a repository is told with no ready-made rule, and a deny with its line" {
	profile 'deny read ~/Documents/**'
	mkdir -p ~/lib/.git && touch ~/lib/file
	confined sh -c 'cat ~/lib/file 2>repository; true'
	contains "$(<repository)" "lib/file. The user can review that with"
	confined sh -c 'cat ~/.ssh/id_ed25519 2>key; cat ~/Documents/diary 2>denied; true'
	contains "$(<key)" "(ssh keys). The user can review that with: agenttrace allow -s 2"
		contains "$(<denied)" "t.profile:10: deny read"
	mkdir -p ~/.pyenv/lib
	confined sh -c 'touch ~/.pyenv/lib/x 2>software; true'
	contains "$(<software)" "(installed software). The user can review that with"

}

@test "nothing is added for a success, a failure of its own, or a full-screen interface" {
	profile
	confined sh -c 'sh -c "read -r _ <~/Documents/diary; true" 2>fine; cat absent 2>own; true'
	finds_nothing agenttrace: fine own
	cat >screen.py <<-'END'
		import os, pty, subprocess, sys, tty
		outer, inner = pty.openpty()
		if sys.argv[1] == "raw": tty.setraw(inner)
		subprocess.run(["cat", os.path.expanduser("~/Documents/diary")], stderr=inner)
		os.write(inner, b"end")
		text = b""
		while not text.endswith(b"end"): text += os.read(outer, 999)
		print(b"agenttrace:" in text)
	END
	profile 'write /dev/pt*/**'
	same "$(confined python3 screen.py raw) $(confined python3 screen.py lines)" "False True"
}

@test "a refused process that lets go of its stderr does not keep its reader waiting" {
	profile
	mkfifo stay
	start run sh -c 'text=$(sh -c "read -r _ <~/Documents/diary; exec >&- 2>&-; read -r _ <stay" 2>&1 &); : >read; echo >stay'
	soon test -e read
	ends_with 0
}

@test "allow limit replaces the limit of its kind and scope, and a bad amount changes nothing" {
	profile 'limit memory 1G' 'limit processes 100' 'limit memory 2G'
	agenttrace allow -p t limit memory 8G
	agenttrace allow -p t --here limit memory 16G
	same "$(rules | grep limit | xargs -d '\n')" "limit processes 100 limit memory 8G in $P limit memory 16G"
	cp "$PROFILE" "$T/before"
	for words in 'memory 512' 'memory lots' 'processes 0' 'processes 1,000' 'cpu 2'; do
		# shellcheck disable=SC2086
		run -2 agenttrace allow -p t limit $words
		contains "$output" "hint: write"
	done
	cmp "$T/before" "$PROFILE"
	contains "$(agenttrace export -p t --format systemd)" MemoryMax=17179869184
	contains "$(agenttrace export -p t --format systemd --project ~/Documents)" MemoryMax=8589934592
}
