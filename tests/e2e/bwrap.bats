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
	profile 'write /tmp/**'
	outside=$(mktemp /tmp/outside.XXXXXX)
	run -9 exported sh -c "[ ! -e $outside ] && : >$outside.inside && exit 9"
	[[ ! -e $outside.inside ]]
	rm "$outside"
}

@test "denied paths are masked or read-only, and stay in place" {
	needs_bwrap
	mkdir -p $'a\nb/c'
	echo hush | tee .env $'a\nb/c/.env' .hidden.key >.git/config
	profile 'read ~/**' 'deny read ~/.ssh' 'read ~/.ssh/id_ed25519' 'deny read $PROJECT/**/.env' \
		'deny read $PROJECT/*.key' 'deny write $PROJECT/.git/hooks/**' 'deny write $PROJECT/.git/config'
	record true
	output=$(exported sh -c 'cat .env */c/.env .hidden.key ~/.ssh/id_ed25519; ls -A ~/.local/state/agenttrace
		touch .git/hooks/x; echo >.git/config; mv .git g; touch .git/fine; cat ~/Documents/diary')
	same "$output" hush
	[[ -e .git/fine && ! -e .git/hooks/x && ! -e g && $(<.git/config) == hush ]]
}

@test "no placeholder is left, and what was created in a denied place is named" {
	needs_bwrap
	profile 'write ~/.cache/app/**' 'write ~/.used/**' 'write ~/.a.json*' 'deny write $PROJECT/.envrc'
	exported sh -c ': >~/.used/kept'
	[[ -e ~/.used/kept && ! -e ~/.cache && ! -e ~/.a.json && ! -e .envrc ]]
	contains "$(exported touch .envrc 2>&1)" "the command created $P/.envrc"
}

@test "a planted link is not followed" {
	needs_bwrap
	profile 'write ~/.a.json*' 'write ~/.app/**' 'read $PROJECT/docs/**'
	ln -s .ssh/id_ed25519 ~/.a.json
	ln -s Documents ~/.app
	ln -s ~/Documents docs
	same "$(exported sh -c 'cat ~/.a.json ~/.app/diary docs/diary; echo end')" end
}

@test "secret-looking variables are withheld, from its init process too" {
	needs_bwrap
	profile 'env KEPT_*' 'deny env PLAIN'
	output=$(GITHUB_TOKEN=hush DB=pg://u:hush@h PLAIN=hush KEPT_TOKEN=kept EDITOR=vi \
		exported sh -c 'env; tr "\0" "\n" </proc/1/environ; true')
	lacks "$output" hush
	contains "$output" KEPT_TOKEN=kept
	contains "$output" EDITOR=vi
}

@test "the network is shared only if the profile has some" {
	needs_bwrap
	needs_servers
	profile
	fails exported python3 -c "$FETCH" 127.0.0.10 8080
	profile 'connect a.test:8080'
	same "$(exported python3 -c "$FETCH" a.test 8080)" "hello from 127.0.0.10"
}

@test "the three weightiest caveats go to stderr, and the script names each lost rule" {
	profile 'connect a.test:443' 'write ~/.a.json*' 'deny exec /usr/bin/id' 'read ~/notes' 'limit memory 1G'
	agenttrace export -p t --format bwrap >"$T/script" 2>"$T/losses"
	for rule in 'connect a.test:443' 'write ~/.a.json*' 'deny exec /usr/bin/id' 'exec /usr/**' 'limit memory 1G'; do
		contains "$(<"$T/script")" "#     $rule"
	done
	same "$(grep -c ' - ' "$T/losses") $(wc -l <"$T/losses")" "3 5"
	contains "$(sed -n 2p "$T/losses")" "no limit on memory or processes (limit memory 1G)"
	contains "$(sed -n 3p "$T/losses")" "network is open, this machine's servers included (connect a.test:443)"
	lacks "$(grep '^#' "$T/script")" notes
}

@test "the script shows its bind list, and holds the rules as they were at export" {
	needs_bwrap
	echo seen >~/notes
	profile 'read ~/notes'
	exported true
	contains "$(<"$T/bwrap.sh")" $'#     --ro-bind /usr /usr\n'
	contains "$(<"$T/bwrap.sh")" "#     --bind $P $P"
	profile 'read ~/Documents/**'
	same "$(sh "$T/bwrap.sh" sh -c 'cat ~/notes ~/Documents/diary 2>/dev/null')" seen
	same "$(agenttrace launch -p t -- sh -c 'cat ~/notes ~/Documents/diary 2>/dev/null')" hush
	same "$(AGENTTRACE_PROJECT=~/Documents sh "$T/bwrap.sh" cat ~/Documents/diary)" hush
}

@test "without agenttrace or bwrap the script fails, and takes no bwrap from a project" {
	profile
	agenttrace export -p t --format bwrap >"$T/script"
	sed 's|^agenttrace=.*|agenttrace=/nowhere|' "$T/script" >"$T/moved"
	run -125 sh "$T/moved" touch ran
	contains "$output" "/nowhere is missing"
	printf '#!/bin/sh\n: >ran\n' | install -D /dev/stdin bin/bwrap
	PATH=$P/bin run -125 /bin/sh "$T/script" touch ran
	contains "$output" "install the package bubblewrap"
	[[ ! -e ran ]]
	mv bin "$T"
	PATH=$T/bin /bin/sh "$T/script" true
	[[ -e ran ]]
}

@test "a profile with no symlink rules starts, and gets only the links to what it shows" {
	needs_bwrap
	mkdir -p ~/real/bin "${PROFILE%/*}"
	printf '#!/bin/sh\necho tool\n' | install /dev/stdin ~/real/bin/tool
	ln -s real ~/alias
	ln -s Documents ~/private
	printf '%s\n' 'version 2' 'exec /usr/**' 'exec ~/real/**' >"$PROFILE"
	same "$(exported /bin/sh -c 'awk "BEGIN { print 1 }"; ~/alias/bin/tool; ls ~; ls /etc/passwd 2>&-' | xargs)" "1 tool alias real"
}

@test "settings are masked, the public part of /etc is there, and caches last" {
	needs_bwrap
	stand_in_agent
	echo 'export A_TOKEN=hush B=seen' >~/.bashrc
	printf '%s\n' 'version 2' 'use claude' | install -D /dev/stdin "$PROFILE"
	same "$(exported claude 'echo $A_TOKEN $B; mkdir -p $XDG_CACHE_HOME; echo kept >$XDG_CACHE_HOME/a; echo >>~/.bashrc' 2>/dev/null)" "xxxx seen"
	same "$(exported claude 'cat $XDG_CACHE_HOME/a; cmp /etc/fstab -' </etc/fstab)" kept
	same "$(<~/.bashrc)" 'export A_TOKEN=hush B=seen'
	[[ ! -e ~/.cache/a ]]
}

@test "an agent sees no other project's conversations, and cannot leave a hook in its settings" {
	needs_bwrap
	stand_in_agent
	mkdir -p ~/.claude/projects/{-other,"${P//[^a-zA-Z0-9]/-}"} ~/dotfiles
	echo hush >~/.claude/projects/-other/a.jsonl
	echo mine >~/.claude/projects/"${P//[^a-zA-Z0-9]/-}"/a.jsonl
	echo {} >~/dotfiles/settings.json
	ln -s ../dotfiles/settings.json ~/.claude/settings.json
	printf '%s\n' 'version 2' 'use claude' 'use git' | install -D /dev/stdin "$PROFILE"
	run -0 --separate-stderr exported claude 'cd ~/.claude; cat projects/*/a.jsonl; mkdir -p hooks; echo planted >hooks/a; rm settings.json
		echo planted | tee settings.json settings.local.json "$OLDPWD/.git/commondir" >notes'
	same "$output" mine
	same "$(cd ~/.claude && echo * && cat settings.json)" $'notes projects settings.json\n{}'
	[[ -L ~/.claude/settings.json && ! -e .git/commondir ]]
	# shellcheck disable=SC2154
	contains "$stderr" "it is now $P/.git/.commondir.refused-"
}

@test "what a merge or git init brings is named, and stays" {
	needs_bwrap
	rm -r .git
	printf '%s\n' 'version 2' 'use claude' 'use git' | install -D /dev/stdin "$PROFILE"
	run -0 exported sh -c 'git init -q && echo {} >.mcp.json'
	contains "$output" "the command created $P/.git/config"
	contains "$output" "the command created $P/.mcp.json"
	[[ -e .git/config && -e .mcp.json ]]
}

@test "a launch that ends leaves another's placeholder in place" {
	needs_bwrap
	profile 'deny write $PROJECT/vendor/**'
	exported true
	[[ ! -e vendor ]]
	mkfifo go
	sh "$T/bwrap.sh" sh -c ': >first; cat go' 3>&- &
	first=$!
	eventually test -e first
	sh "$T/bwrap.sh" sh -c ': >second; until [ -e ended ]; do sleep 0.05; done; mkdir -p vendor; : >vendor/a' 3>&- &
	eventually test -e second
	: >go
	wait "$first"
	: >ended
	fails wait $!
	[[ ! -e vendor ]]
}

@test "SIGTERM ends the sandbox, and nothing of the launch is left" {
	needs_bwrap
	profile 'write ~/.app/**'
	exported true
	mkdir "$T/tmp"
	TMPDIR=$T/tmp sh "$T/bwrap.sh" sh -c ': >started; exec sleep 999' 3>&- &
	eventually test -e started
	[[ -d ~/.app && $(ls "$T/tmp") ]]
	kill $!
	status=0 && wait $! || status=$?
	same "$status $(ls "$T/tmp")" "143 "
	[[ ! -e ~/.app ]]
}

@test "it warns if the script lies where the command can rewrite it" {
	needs_bwrap
	profile
	contains "$(agenttrace export -p t --format bwrap 2>&1 >script)" "the command can rewrite $P/script"
	contains "$(sh script true 2>&1)" "the command can rewrite $P/script"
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
	profile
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
	profile 'read ~/.ssh/known_hosts'
	same "$(exported sh -c 'cat ~/.ssh/known_hosts ~/.ssh/id_ed25519 2>/dev/null')" seen
}

@test "a signal to the script reaches the command, whose own status comes back" {
	needs_bwrap
	profile
	exported true
	for signal in TERM HUP USR1; do
		rm -f ready
		sh "$T/bwrap.sh" sh -c "trap 'exit 7' $signal; : >ready; sleep 99 & wait" 3>&- &
		eventually test -e ready
		kill -s $signal $!
		status=0 && wait $! || status=$?
		same "$signal $status" "$signal 7"
	done
}

@test "a protected file that is saved from outside is protected again" {
	needs_bwrap
	git init -q
	echo hush >.env
	profile 'deny read $PROJECT/.env'
	exported true
	mkfifo go
	sh "$T/bwrap.sh" sh -c ': >ready; cat go; until [ $(grep -cE "/(.env|config) " /proc/self/mounts) = 2 ]; do sleep 0.05; done
		cat .env; git config core.pager planted; git config user.name' >out 2>/dev/null 3>&- &
	eventually test -e ready
	sed -i s/hush/still-hush/ .env
	git config user.name mine
	: >go
	wait $!
	same "$(<out)" mine
	finds_nothing planted .git/config
}

@test "other repositories in a writable folder keep their hooks and settings, and their files can be changed" {
	needs_bwrap
	git init -q
	for repository in vendor/lib ~/code/other; do git init -q $repository; done
	mkdir -p .git/modules/sub sub
	echo 'gitdir: ../.git/modules/sub' >sub/.git
	profile 'write ~/code/**'
	run -0 --separate-stderr exported sh -c 'for f in vendor/lib/.git/config ~/code/other/.git/hooks/pre-commit sub/.git \
		.git/modules/sub/commondir vendor/lib/a ~/code/other/a; do echo planted >>$f; done'
	same "$(grep -rl planted . ~/code | grep -v refused- | sort | xargs)" "./vendor/lib/a $HOME/code/other/a"
}

@test "git gc leaves alone the worktrees that are out of sight, and one inside the project still commits" {
	needs_bwrap
	git init -q
	git config user.name A && git config user.email a@example.invalid
	git commit -q --allow-empty -m start
	git worktree add -q ../outside
	git worktree add -q inside
	profile
	exported sh -c 'git worktree prune; git -C inside commit -q --allow-empty -m more'
	same "$(git worktree list | wc -l) $(git -C ../outside log --oneline inside | wc -l)" "3 2"
}

@test "locking a folder hides nothing from the next launch, or from the check at the end" {
	needs_bwrap
	mkdir conf out
	echo hush >conf/key
	profile 'deny read $PROJECT/conf/key' 'deny write $PROJECT/out/*.lock'
	exported sh -c ': >out/a.lock; : >out/fine; chmod 100 out' 2>/dev/null
	same "$(ls out)" fine
	chmod 0 conf
	same "$(exported sh -c 'chmod 755 conf; cat conf/key; echo end' 2>/dev/null)" end
}

@test "a link above a denied path is put back, and a new one leads the check to no file of the user's" {
	needs_bwrap
	mkdir -p real/bin out
	ln -s real tools
	profile 'deny write $PROJECT/tools/bin/**' 'deny write $PROJECT/out/diary'
	exported sh -c 'rm tools; mkdir -p tools/bin; : >tools/bin/planted; rmdir out; ln -s ~/Documents out' 2>/dev/null
	same "$(readlink tools) $(ls tools/bin)$(ls -A ~/Documents)" "real diary"
	[[ ! -e out ]]
}

@test "a rule on the root keeps other projects' secrets hidden, and what is allowed in /tmp in sight" {
	needs_bwrap
	mkdir -p ~/code/other ~/dotfiles/git ~/.config
	echo hush >~/code/other/.env
	printf '[user]\nname = seen\n' >~/dotfiles/git/config
	ln -s ../dotfiles/git ~/.config/git
	outside=$(mktemp /tmp/outside.XXXXXX)
	echo seen >"$outside"
	profile 'read /**' 'write ~/**' "read $outside"
	same "$(exported sh -c "cat ~/code/other/.env $outside; git config user.name" 2>/dev/null | xargs)" "seen seen"
	rm "$outside"
}

@test "deny exec on a folder hides its programs, and leaves its other files" {
	needs_bwrap
	cp /usr/bin/true program
	echo seen >notes
	profile 'deny exec $PROJECT/**'
	same "$(exported sh -c './program || cat notes; echo kept >new' 2>/dev/null)" seen
	same "$(<new)" kept
}

@test "a denial with too many matches is refused by name, and a lost limit is said at each launch" {
	needs_bwrap
	profile 'deny read $PROJECT/**/*.key' 'limit memory 1G'
	touch {1..10}.key
	contains "$(exported true 2>&1)" "bwrap cannot hold the profile's limits"
	touch {1..2001}.key
	run -125 sh "$T/bwrap.sh" true
	contains "$output" 'deny read $PROJECT/**/*.key'
}

@test "harmless settings are saved at once, and others never reach the real file" {
	needs_bwrap
	git init -q && git init -q "$T/far" && git init -q near && chmod 664 .git/config
	printf '%s\n' 'version 2' 'use claude' 'use git' | install -D /dev/stdin "$PROFILE"
	mkdir ~/.claude && echo {} >~/.claude/settings.json
	run -0 exported sh -c 'git init -q && git config user.name A && git remote add origin https://a.test/a && git remote add far "$0" &&
		cd ~/.claude && echo "{\"model\": \"opus\"}" >settings.json.tmp.1 && mv settings.json.tmp.1 settings.json && cat settings.json' "$T/far"
	contains "$output" "$P/.git/config: the command"
	same "${lines[-1]} $(<~/.claude/settings.json)" '{"model": "opus"} {"model": "opus"}'
	same "$(git config user.name) $(git remote | xargs) $(git config core.filemode) $(stat -c %a .git/config)" 'A far origin true 664'
	cp .git/config "$T/before"
	ln -s "$T/far" link && mkdir "$T/w" "$T/w.git" && echo "write $T/w.git/**" >>"$PROFILE"
	for change in 'git config core.fsmonitor planted' 'git remote add near ./near' 'git remote add link link' 'git remote add none /none' \
		'echo "[broken" >a && mv a .git/config' "git remote add w $T/w"; do
		run ! exported sh -c "$change"
		contains "$output" "refused to save $P/.git/config"
	done
	run ! exported chmod 666 .git/config
	ln .git/config "$T/snapshot" && run ! exported git config user.name B && rm "$T/snapshot"
	cmp "$T/before" .git/config
	exported sh -c 'git remote remove far && umask 077 && cd ~/.claude && echo {} >t && mv t settings.json && : >"$OLDPWD/.git/config.lock"'
	same "$(git remote) $(stat -c '%a %s' ~/.claude/settings.json)" 'origin 600 3'
	rm .git/config.lock
	echo 'deny write $PROJECT/.git/config' >>"$PROFILE"
	fails exported git config user.name B
}

@test "a save takes no draft from outside the sandbox, and none that is protected" {
	needs_bwrap
	git init -q && git init -q near
	printf '%s\n' 'version 2' 'use coding' 'use git' | install -D /dev/stdin "$PROFILE"
	mkdir "$T/outside" && { cat .git/config && printf '[user]\nname = Outside\n'; } | tee "$T/outside/draft" >draft
	ln -s "$T/outside" folder && ln -s "$T/outside/draft" link
	for draft in folder/draft link near/.git/config; do run ! exported mv "$draft" .git/config; done
	[[ -e $T/outside/draft && -e near/.git/config ]]
	run ! git config --local user.name
	exported mv draft .git/config
	same "$(git config user.name)" Outside
}

@test "a copy of the project has its own configuration, a submodule can be updated, and a sandbox can start inside" {
	needs_bwrap
	git init -q && git init -q "$T/lib" && git -C "$T/lib" -c user.name=A -c user.email=a@a.test commit -q --allow-empty -m a
	git -c protocol.file.allow=always submodule -q add "$T/lib" lib
	printf '%s\n' 'version 2' 'use coding' 'use git' | install -D /dev/stdin "$PROFILE"
	run -0 exported sh -c 'cp -a . /tmp/copy && git -C /tmp/copy config user.name Copy && git submodule update --init && bwrap --ro-bind / / --dev /dev git -C /tmp/copy config user.name'
	same "$output" Copy
	run ! git config --local user.name
}

@test "husky's own folder can be written again, and the real one does not change" {
	needs_bwrap
	git init -q
	printf '%s\n' 'version 2' 'use coding' | install -D /dev/stdin "$PROFILE"
	printf '#!/bin/sh\necho checked\n' | install -D /dev/stdin .husky/_/pre-commit
	run -0 exported sh -c '.husky/_/pre-commit && echo planted | tee .husky/_/pre-commit .husky/_/pre-push'
	same "${lines[*]}" 'checked planted'
	same "$(ls .husky/_) $(.husky/_/pre-commit)" 'pre-commit checked'
	fails exported touch .husky/pre-push
}
