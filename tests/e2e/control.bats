#!/usr/bin/env bats
# why, allow, watch and run --ask.
# shellcheck disable=SC2016,SC2088
load words

@test "why names the deciding line, and exits 0 or 1" {
	ln -s ~/Documents/diary link
	cp /usr/bin/id copy
	profile 'deny exec /usr/bin/id' 'connect *.example.com:443' 'read ~/Documents/**'
	run -0 agenttrace why -p t read link
	same "$output" "allowed: read $HOME/Documents/diary"$'\n'"  $PROFILE:12: read ~/Documents/**"
	for target in id ./copy; do
		run -1 agenttrace why -p t exec "$target"
		contains "$output" "t.profile:10: deny exec"
	done
	run -0 agenttrace why -p t connect api.example.com:443
	run -1 agenttrace why -p t connect example.com:443
	run -1 agenttrace why -p t delete '~/Documents/diary'
	contains "$output" "no rule"
	run -1 agenttrace why -p t env GITHUB_TOKEN
	run -2 agenttrace why -p t raed link
}

@test "allow --yes adds widened rules, but not the sensitive ones, and keeps comments and order" {
	mkdir -p ~/.cache/app
	touch ~/notes
	profile '# mine' '# read ~/notes'
	cp "$PROFILE" "$T/before"
	work='cat ~/notes && : >~/.cache/app/$$'
	confined sh -c "cat ~/.ssh/id_ed25519; touch ~/.bashrc ~/.cache/app/1; $work; true"
	run -0 agenttrace allow --yes
	contains "$output" "needs a choice of its own: read ~/.ssh/id_ed25519"
	same "$(head -n 11 "$PROFILE")" "$(<"$T/before")"
	same "$(rules | tail -n 2)" $'write ~/.cache/app/**\nread ~/notes'
	confined sh -c "$work"
}

@test "allow asks about each rule, and a sensitive one can be chosen" {
	touch ~/{one,two}
	profile
	confined cat ~/one ~/two ~/.ssh/id_ed25519 || :
	run -0 agenttrace allow <<<$'n\ny\nyes'
	contains "$output" "careful, a secret: ssh keys"
	same "$(rules | tail -n +10)" $'read ~/.ssh/id_ed25519\nread ~/two'
}

@test "a refused lookup becomes a rule for port 443, and a refused connection one for its port" {
	needs_servers
	profile
	fails confined fetch-glibc a.test 8080
	agenttrace allow --yes
	has_rule 'connect a.test:443'
	fails confined fetch-glibc a.test 8080
	agenttrace allow --yes
	same "$(confined fetch-glibc a.test 8080)" "hello from 127.0.0.10"
}

@test "allow OP TARGET adds one rule, once, and not against a deny" {
	profile 'deny read ~/Documents/**'
	agenttrace allow -p t read ../home/'a b'
	agenttrace allow -p t read ~/'a b'
	agenttrace allow -p t connect Example.com:443
	same "$(rules | tail -n +11)" $'read "~/a b"\nconnect example.com:443'
	run -2 agenttrace allow -p t read ~/Documents/diary
	contains "$output" "t.profile:10"
}

@test "piped, watch prints plain lines as they happen, with reads folded" {
	mkfifo go
	profile
	confined sh -c 'touch made; cat ~/.ssh/id_ed25519; read -r _ <go' &
	eventually test -e made
	agenttrace watch >"$T/lines" 3>&- &
	eventually grep "FINDING high secret-read" "$T/lines"
	echo >go
	wait $!
	for text in 'exec    touch made' 'create  $PROJECT/made' 'REFUSED read    ~/.ssh/id_ed25519' ' reads, ' 'ended with status 0'; do
		contains "$(<"$T/lines")" "$text"
	done
	finds_nothing -E $'\e|libc' "$T/lines"
}

# asking SCRIPT [OPTION...]: runs it under --ask, once watch is there. Its output goes to $T/out.
asking() {
	terminal
	keys 'agenttrace watch' Enter
	shows 'waiting for the next'
	mkfifo go
	agenttrace run -p t --ask "${@:2}" -- sh -c "read -r _ <go; $1" >"$T/out" 2>"$T/err" 3>&- &
	shows 'Questions will be asked'
	echo >go
}
questions() { screen -S - | grep -c wants:; }
has_asked() { (($(questions) >= $1)) && screen | grep -v '^$' | tail -n 1 | grep -E '(s\)|it): *$'; }
# answer NUMBER KEY
answer() { eventually has_asked "$1" && keys "$2"; }

@test "once, this session, always and refuse each last as long as they say" {
	for name in o s a r; do echo "$name" >~/"$name"; done
	profile
	asking 'cd; cat o o s s a a r r; true'
	answer 1 o
	answer 2 r
	answer 3 s
	answer 4 a
	answer 5 r
	wait $!
	same "$(xargs <"$T/out") $(questions)" "o s s a a 5"
	lacks "$(<"$T/err")" wants
	same "$(confined sh -c 'cd; cat o s a r; true')" a
}

@test "a question shows the command line, and f allows the folder for the session" {
	mkdir ~/notes
	touch ~/notes/{a,b} ~/other
	profile
	asking 'cat ~/notes/a ~/notes/b && cat ~/other'
	shows "in: cat $HOME/notes/a"
	shows '\[f\] this folder.*read ~/notes/\*\*'
	answer 1 f
	shows 'wants: read .*/other'
	same "$(screen -S - | grep -c '\[f\]')" 1
	answer 2 o
	wait $!
	no_rule_matches notes
}

@test "a program that walks a tree is asked about once" {
	mkdir -p ~/tree/{a,b}
	echo word | tee ~/tree/{a,b}/{1,2} >~/tree/.env
	profile
	asking 'grep -rc word ~/tree --exclude .env | wc -l; cat ~/tree/a/1; true'
	answer 1 o
	answer 2 r
	wait $!
	same "$(<"$T/out") $(questions)" "4 2"
}

@test "others keep running, and one question serves all who wait" {
	echo x >~/f
	profile
	asking 'head ~/f & head ~/f & sleep 0.3; touch meanwhile; wait'
	eventually test -e meanwhile
	answer 1 o
	wait $!
	same "$(xargs <"$T/out") $(questions)" "x x 1"
}

@test "a host can be allowed once, lookup and connection" {
	needs_servers
	profile
	asking 'fetch-glibc a.test 8080'
	answer 1 o
	wait $!
	same "$(<"$T/out") $(questions)" "hello from 127.0.0.10 1"
}

@test "with nobody watching, or no answer in time, the call is refused; a deny is never asked" {
	echo x >~/f
	profile 'deny read ~/Documents/**'
	run -1 agenttrace run -p t --ask --ask-timeout 600 -- cat ~/f
	asking 'cat ~/Documents/diary ~/f; true' --ask-timeout 1
	wait $!
	same "$(<"$T/out")$(questions)" 1
}

@test "an exec is offered for the next run" {
	printf '#!/bin/sh\necho ran\n' >~/tool
	chmod +x ~/tool
	mkfifo stay
	profile
	asking '~/tool; read -r _ <stay'
	shows "cannot be allowed while the session runs"
	answer 1 a
	shows "saved to the profile"
	echo >stay
	wait $!
	same "$(<"$T/out")$(confined ~/tool)" ran
}

@test "the command can neither reach the control socket nor answer for itself" {
	# Built with the thread sanitizer, watch makes a temporary file as it starts.
	profile 'write ~/**' 'connect unix:/**' 'write /dev/**' 'write $SCRATCH/**'
	cat >reach.py <<-'END'
		import os, socket
		folder, name = os.path.split(open("socket").read().strip())
		os.chdir(folder)
		try:
		    socket.socket(1, 5).connect(name)
		    print("connected")
		except OSError as error:
		    print(error.strerror)
	END
	asking 'until [ -s socket ]; do sleep 0.05; done; python3 reach.py; agenttrace watch; echo a >"$(cat pane)"; true'
	tmux -S "$T/tmux" display -p '#{pane_tty}' >pane
	echo "$SESSIONS"/*-control >socket
	wait $!
	same "$(<"$T/out")" "Permission denied"
	contains "$(<"$T/err")" "a terminal outside the session"
	same "$(flagged) $(questions)" "tamper 0"
}
