#!/usr/bin/env bats
# The exported bubblewrap script.
# shellcheck disable=SC2016,SC2088
load words

@test "the learned work passes in another project, and the rest is out of reach" {
	needs_bwrap
	work='echo "int main(void) { return 0; }" >m.c && cc m.c && ./a.out && echo built'
	learn sh -c "$work"
	mkdir -p "$T/other/.git" "$T/other/sub"
	cd "$T/other/sub"
	same "$(exported sh -c "$work; : >../top")" built
	[[ -e a.out && -e ../top ]]
	for path in ~/.ssh ~/Documents "$P"; do fails exported test -e "$path"; done
}

@test "it passes the status on, and /tmp is private" {
	needs_bwrap
	profile 'symlink /lib*' 'write /tmp/**'
	outside=$(mktemp /tmp/outside.XXXXXX)
	run -9 exported sh -c "[ ! -e $outside ] && : >$outside.inside && exit 9"
	[[ ! -e $outside.inside ]]
	rm "$outside"
}

@test "denied paths are masked or read-only, and stay in place" {
	needs_bwrap
	mkdir -p $'a\nb/c'
	echo hush | tee .env $'a\nb/c/.env' .hidden.key >.git/config
	profile 'symlink /lib*' 'read ~/**' 'deny read ~/.ssh' 'read ~/.ssh/id_ed25519' 'deny read $PROJECT/**/.env' \
		'deny read $PROJECT/*.key' 'deny write $PROJECT/.git/hooks/**' 'deny write $PROJECT/.git/config'
	record true
	output=$(exported sh -c 'cat .env */c/.env .hidden.key ~/.ssh/id_ed25519; ls -A ~/.local/state/agenttrace
		touch .git/hooks/x; echo >.git/config; mv .git g; touch .git/fine; cat ~/Documents/diary')
	same "$output" hush
	[[ -e .git/fine && ! -e .git/hooks/x && ! -e g && $(<.git/config) == hush ]]
}

@test "no placeholder is left, and what was created in a denied place is named" {
	needs_bwrap
	profile 'symlink /lib*' 'write ~/.cache/app/**' 'write ~/.used/**' 'write ~/.a.json*' 'deny write $PROJECT/.envrc'
	exported sh -c ': >~/.used/kept'
	[[ -e ~/.used/kept && ! -e ~/.cache && ! -e ~/.a.json && ! -e .envrc ]]
	contains "$(exported touch .envrc 2>&1)" "the command created $P/.envrc"
}

@test "a planted link is not followed" {
	needs_bwrap
	profile 'symlink /lib*' 'write ~/.a.json*' 'write ~/.app/**' 'read $PROJECT/docs/**'
	ln -s .ssh/id_ed25519 ~/.a.json
	ln -s Documents ~/.app
	ln -s ~/Documents docs
	same "$(exported sh -c 'cat ~/.a.json ~/.app/diary docs/diary; echo end')" end
}

@test "secret-looking variables are withheld, from its init process too" {
	needs_bwrap
	profile 'symlink /lib*' 'env KEPT_*' 'deny env PLAIN'
	output=$(GITHUB_TOKEN=hush DB=pg://u:hush@h PLAIN=hush KEPT_TOKEN=kept EDITOR=vi \
		exported sh -c 'env; tr "\0" "\n" </proc/1/environ; true')
	lacks "$output" hush
	contains "$output" KEPT_TOKEN=kept
	contains "$output" EDITOR=vi
}

@test "the network is shared only if the profile has some" {
	needs_bwrap
	needs_servers
	profile 'symlink /lib*'
	fails exported python3 -c "$FETCH" 127.0.0.10 8080
	profile 'symlink /lib*' 'connect a.test:8080'
	same "$(exported python3 -c "$FETCH" a.test 8080)" "hello from 127.0.0.10"
}

@test "each lost rule is named, on stderr and in the script" {
	profile 'connect a.test:443' 'write ~/.a.json*' 'deny exec /usr/bin/id' 'read ~/notes'
	agenttrace export -p t --format bwrap >"$T/script" 2>"$T/losses"
	for rule in 'connect a.test:443' 'write ~/.a.json*' 'deny exec /usr/bin/id' 'exec /usr/**'; do
		contains "$(<"$T/losses")" "$rule"
		contains "$(<"$T/script")" "#     $rule"
	done
	lacks "$(<"$T/losses")" notes
	lacks "$(<"$T/losses")" warning
}

@test "it warns if the script lies where the command can rewrite it" {
	needs_bwrap
	profile 'symlink /lib*'
	contains "$(agenttrace export -p t --format bwrap 2>&1 >script)" "the command can rewrite $P/script"
	contains "$(sh script true 2>&1)" "can rewrite this script"
}

@test "names are data in the script" {
	needs_bwrap
	names=('a b' 'st*r' $'n\nl\n' $'\xff' $'\e[31m' "q'\"" '$(touch pwned)' '[a]' "b\\")
	for name in "${names[@]}"; do echo x >~/"$name"; done
	learn cat "${names[@]/#/$HOME/}"
	echo no | tee ~/stair ~/a
	same "$(exported sh -c 'cat ~/*' | tr -d '\n')" xxxxxxxxx
	[[ ! -e pwned ]]
	lacks "$(<"$T/bwrap.sh")" $'\e'
}

@test "the terminal resizes and takes Ctrl-C, but cannot be typed into" {
	needs_bwrap
	profile 'symlink /lib*'
	exported true
	cat >app.py <<-'END'
		import fcntl, os, signal, termios
		try:
		    fcntl.ioctl(0, termios.TIOCSTI, b"#")
		except OSError as error:
		    print(error)
		signal.signal(signal.SIGWINCH, lambda *a: print(*os.get_terminal_size()))
		signal.signal(signal.SIGINT, lambda *a: print("interrupted"))
		print("started")
		print("got", input())
	END
	terminal
	keys "sh $T/bwrap.sh python3 app.py" Enter
	shows ^started
	on_screen "Operation not permitted"
	tmux -S "$T/tmux" resize-window -x 90 -y 30
	shows "^90 30"
	keys C-c
	shows interrupted
	keys word Enter
	shows "^got word"
}

@test "a part of something guarded is there if a rule names it, and the rest is not" {
		needs_bwrap
	echo seen >~/.ssh/known_hosts
	profile 'symlink /lib*' 'symlink /bin' 'read ~/.ssh/known_hosts'
	same "$(exported sh -c 'cat ~/.ssh/known_hosts ~/.ssh/id_ed25519 2>/dev/null')" seen
}
