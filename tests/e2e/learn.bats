#!/usr/bin/env bats
# From a session to a profile.
# shellcheck disable=SC2016,SC2088
load words

@test "it says that it does not confine, and what to do next" {
	run -3 learn sh -c 'echo x >out; exit 3'
	contains "${lines[0]}" "not confined"
	contains "${lines[-2]}" "next: agenttrace run -p t -- sh -c"
	contains "${lines[-1]}" "no findings"
	grep -E '^write +\$PROJECT/\*\* +# sh: 1 call$' "$PROFILE"
	lacks "$(cat "$PROFILE")" "$P"
}

@test "the profile is named after the command, past a launcher" {
	agenttrace learn -- env A=b nice -n 1 true
	[[ -f ${PROFILE%/*}/true.profile ]]
}

@test "the home folder and /etc stay exact" {
	echo x >~/notes
	learn sh -c 'cat ~/notes /etc/passwd; ls ~; echo x >~/out'
	for rule in 'read ~/notes' 'read /etc/passwd' 'list ~' 'write ~/out'; do has_rule "$rule"; done
	no_rule_matches '^(read|write|exec) (~|/etc|/)/?\*\*'
}

@test "started in the home folder, it does not take that for the project" {
	cd ~
	echo x >notes
	contains "$(learn cat notes 2>&1)" "too wide"
	has_rule 'read ~/notes'
	lacks "$(rules)" PROJECT
}

@test "state folders, installed software and temporary names are widened" {
	mkdir -p ~/.config/app ~/sdk/{bin,lib}
	cp /usr/bin/true ~/sdk/bin/tool
	echo 0 >~/.a.json
	echo 0 >~/list
	learn sh -c ': >~/.config/app/7; ~/sdk/bin/tool; : >~/sdk/lib/cache; mktemp; sed -i s/0/1/ ~/list
		mkdir ~/.a.json.lock; : >~/.a.json.$$; mv ~/.a.json.$$ ~/.a.json; rmdir ~/.a.json.lock'
	for rule in 'write ~/.config/app/**' 'exec ~/sdk/**' 'write $SCRATCH/**' 'write ~/.a.json*' 'write ~/sed*'; do
		has_rule "$rule"
	done
	lacks "$(rules)" 'write ~/sdk'
}

@test "a name pattern never takes in a bystander" {
	: >~/sediment
	echo 0 >~/list
	learn sed -i s/0/1/ ~/list
	lacks "$(rules)" '~/sed*'
}

@test "a folder that was read whole becomes a tree, and one read in part does not" {
	mkdir -p ~/all/sub ~/some
	touch ~/all/{,sub/}{1..9} ~/some/{1..20}
	learn sh -c 'grep -r x ~/all; cat ~/some/1*'
	has_rule 'read ~/all/**'
	has_rule 'read ~/some/10'
}

# bats test_tags=arm64
@test "interpreters and each hop of a link are added" {
	mkdir ~/{a,b}
	cp /usr/bin/dash ~/a/real
	ln -s ../a/real ~/b/hop
	ln -s b/hop ~/shell
	echo "#!$HOME/shell" >script
	chmod +x script
	learn ./script
	for rule in 'exec ~/a/real' 'symlink ~/shell' 'symlink ~/b/hop'; do has_rule "$rule"; done
}

@test "calls that were bound to fail become no rules" {
	learn sh -c 'mkdir ~/Documents; rmdir ~/Documents; cat ~/absent; touch /etc/x; true'
	finds_nothing -E 'Documents|absent|/etc/x' "$PROFILE"
}

@test "secrets, start-up files and ways out are written commented out, with the reason" {
	background python3 -c 'import socket, signal; s = socket.socket(1); s.bind("../docker.sock"); s.listen()
r = socket.socket(1); r.bind("../redis.sock"); r.listen()
t = socket.socket(1); t.bind("../plain.sock"); t.listen(); signal.pause()'
	eventually test -S ../plain.sock
	run -0 agenttrace learn --unconfined -p t -- sh -c 'cat ~/.ssh/id_ed25519; echo >>~/.bashrc; for s in docker plain redis; do
		python3 -c "import socket; socket.socket(1).connect(\"../$s.sock\")"; done'
	contains "$output" "read ~/.ssh/id_ed25519 (a secret: ssh keys)"
	grep -E '^# write ~/.bashrc +# it runs code later' "$PROFILE"
	grep -E "^# connect unix:$T/docker.sock +# a way out" "$PROFILE"
	grep -E "^# connect unix:$T/plain.sock +# perhaps a way out" "$PROFILE"
	no_rule_matches '\.ssh/|bashrc|docker|plain'
	has_rule "connect unix:$T/redis.sock"
}

@test "a secret behind a linked folder is still one" {
	mv ~/.ssh ~/keys
	ln -s keys ~/.ssh
	agenttrace learn --unconfined -p t -- cat ~/keys/id_ed25519
	lacks "$(rules)" keys
}

@test "a widened tree needs no denials, as the guards hold in it" {
	mkdir ~/.cargo
	echo hush >~/.cargo/credentials.toml
	learn sh -c ': >~/.cargo/notes; : >out'
	has_rule 'write ~/.cargo/**'
	no_rule_matches deny
	same "$(attempts "open('$HOME/.cargo/more', 'w')" "open('$HOME/.cargo/credentials.toml')" \
		"os.mkdir('$HOME/.cargo/bin')" 'open("more", "w")' 'open(".git/hooks/x", "w")' 'open(".envrc", "w")' | xargs)" \
		"ok EACCES EACCES ok EACCES EACCES"
}

@test "an agent keeps its own credentials, by name, and no others" {
	mkdir ~/.claude ~/.codex
	touch ~/.claude/.credentials.json ~/.codex/auth.json
	cp /usr/bin/cat "$T/claude"
	ANTHROPIC_API_KEY=x GITHUB_TOKEN=y run -1 learn "$T/claude" ~/.claude/.credentials.json ~/.codex/auth.json
	contains "$output" "its own credential ~/.claude/.credentials.json"
	contains "$output" 'its own credential $ANTHROPIC_API_KEY'
	has_rule 'use claude'
	same "$(ANTHROPIC_API_KEY=x GITHUB_TOKEN=y confined sh -c 'echo "$ANTHROPIC_API_KEY-$GITHUB_TOKEN"')" x-
	confined cat ~/.claude/.credentials.json
	run -1 confined cat ~/.codex/auth.json
}

@test "hosts are learned by name, and its own servers need no rule" {
	needs_servers
	learn sh -c 'python3 -c "$0" a.test 8080; python3 -c "$0" 127.0.0.1 9; python3 -c "import socket as s
server = s.create_server((\"127.0.0.1\", 0)); s.create_connection(server.getsockname())"' "$FETCH"
	same "$(rules | grep -E '^(connect|listen)' | sort)" $'connect a.test:8080\nlisten localhost:*'
}

@test "learning again adds, and keeps the user's edits" {
	touch ~/{one,two,three,four}
	learn cat ~/one ~/three
	sed -i 's,^read *~/three,# &,; s/$/\r/' "$PROFILE"
	printf 'deny read ~/four  # mine\r\n' >>"$PROFILE"
	cp "$PROFILE" "$T/before"
	run -0 agenttrace learn --unconfined -p t -- cat ~/{one,two,three,four}
	contains "$output" $'added 1 rule to ~/.config/agenttrace/profiles/t.profile:\nagenttrace:   read ~/two\n'
	same "$(grep -v '~/two.*'$'\r' "$PROFILE")" "$(cat "$T/before")"
	contains "$(learn cat ~/two 2>&1)" "nothing to add"
}

@test "many at once lose nothing" {
	for i in {1..12}; do
		touch ~/"f$i"
		learn cat ~/"f$i" &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid"; done
	same "$(rules | grep -c '^read ~/f')" 12
}

@test "it refuses to merge if the command wrote to the profile" {
	learn true
	touch ~/one
	for attack in "echo 'write ~/**' >>$PROFILE" "cp $PROFILE n && mv n $PROFILE" "ln $PROFILE l && echo >>l"; do
		fails learn sh -c "$attack"
		run -125 agenttrace learn --unconfined -p t -- sh -c "cat ~/one; $attack"
		contains "$output" "the command itself changed the profile"
	done
	lacks "$(rules)" '~/one'
}

@test "a bad profile is found before the command runs" {
	profile 'raed ~/x'
	run -125 learn touch ran
	contains "$output" "t.profile:10: unknown rule"
	[[ ! -e ran ]]
}

@test "it learns from stored sessions" {
	touch ~/{one,two}
	record cat ~/one
	first=$(newest_record)
	record cat ~/two
	agenttrace learn -p t --from "$first" "$(newest_record)"
	has_rule 'read ~/one'
	has_rule 'read ~/two'
}

@test "a name cannot smuggle in a rule or a wildcard" {
	touch ~/'*' ~/$'x\nwrite ' ~/'a "b" #c'
	learn cat ~/'*' ~/$'x\nwrite ' ~/'a "b" #c'
	grep -F 'read    ~/\*' "$PROFILE"
	grep -F 'read    "~/x\nwrite "' "$PROFILE"
	contains "$(learn cat ~/'a "b" #c' 2>&1)" "nothing to add"
}
