#!/usr/bin/env bats
# Packs: choosing them, binding them to a launch, and what they open and keep closed.
# shellcheck disable=SC2016,SC2088,SC2154
load words
load sessions

uses() { profile && printf '%s\n' 'version 2' "exec $STAGE/bin/**" "${@/#/use }" >"$PROFILE"; }
put() { install -D -m "${2:-644}" /dev/stdin "$1"; }
own_pack() { put ~/.config/agenttrace/packs/"$1".pack; }

# tool NAME TEXT: a program on PATH that prints TEXT, and notes where it was run.
tool() { printf '#!/bin/sh\npwd >>%s\necho "%s"\n' "$T/$1.ran" "$2" | put "${3:-$HOME/.local/bin}/$1" 755; }

@test "packs lists and prints them, and an unknown one is an error that names the right one" {
	run -0 agenttrace packs
	contains "$output" "node      Node.js"
	contains "$(agenttrace packs rust)" 'where CARGO_HOME'
	uses core npm
	run -125 confined true
	contains "$output" 't.profile:4: there is no pack "npm"'
	contains "$output" "npm is in the pack node"
}

@test "an agent gets the installed toolchains and their registries, on one screen" {
	stand_in_agent
	tool npm https://me:hush@mirror.test:8443/npm/
	tool cargo ''
	echo 'registry = "sparse+http://crates.test/"' | put ~/.cargo/config.toml
	echo x >~/notes
	mkdir -p ~/lib/.git && echo x >~/lib/file
	run -0 learn claude 'cat ~/notes ~/lib/file'
	for rule in 'use claude' 'use node' 'use rust' 'connect mirror.test:8443' 'connect crates.test:80'; do has_rule "$rule"; done
	contains "$(grep 'hosts that they open' <<<"$output")" "mirror.test:8443"
	contains "$output" $'your own files:\nagenttrace:   read ~/notes'
	contains "$output" $'other projects:\nagenttrace:   read ~/lib/file'
	same "$(<"$T/npm.ran")" /
	finds_nothing hush "$PROFILE"
	(($(wc -l <"$PROFILE") <= 40))
}

@test "a program in a project is never run to ask for a registry" {
	stand_in_agent
	mkdir -p ~/other/.git
	tool npm https://planted.test/ "$P/node_modules/.bin"
	tool npm https://planted.test/ ~/other/bin
	tool npm https://mirror.test/
	PATH=$P/node_modules/.bin:~/other/bin:$PATH learn claude true
	has_rule 'connect mirror.test:443'
	no_rule_matches planted
}

@test "with --exact, and for other commands, only the toolchains that were used" {
	stand_in_agent
	tool npm https://mirror.test/
	printf '#!/bin/sh\nmkdir -p "${CARGO_HOME:-$HOME/.cargo}/registry/$1"\n' | put ~/.local/bin/cargo 755
	agenttrace learn --exact -p t -- claude 'cargo a'
	same "$(rules | grep -E '^(use|connect)' | xargs)" "use claude use rust"
	rm "$PROFILE"
	learn cargo b
	same "$(rules | grep -E '^(use|connect)' | xargs)" "use core use rust"
	confined cargo c
	[[ ! -e ~/.cargo/registry/c ]]
}

@test "a pack that was commented out is not added back" {
	stand_in_agent
	learn claude true
	sed -i 's/^use *git/# &/' "$PROFILE"
	learn claude true
	no_rule_matches '^use git'
	has_rule 'use python'
}

@test "a pack follows this launch's variables, and its guards hold in both places" {
	uses rust
	for home in ~/.cargo ~/moved; do
		echo hush | put "$home/credentials.toml"
		printf '#!/bin/sh\necho ran\n' | put "$home/bin/tool" 755
	done
	same "$(confined ~/.cargo/bin/tool)" ran
	run -126 confined ~/moved/bin/tool
	same "$(CARGO_HOME=~/moved confined ~/moved/bin/tool)" ran
	echo 'read ~/**' >>"$PROFILE"
	same "$(CARGO_HOME=~/moved confined sh -c 'cat ~/.cargo/cred* ~/moved/cred*; echo end')" end
	run -1 agenttrace why -p t read ~/.cargo/credentials.toml
	contains "$output" "pack rust, line "
}

@test "a variable that names the home folder, or a planted link, opens nothing" {
	uses python coding
	ln -s ~/Documents .venv
	for place in ~ / "$P/.venv"; do
		VIRTUAL_ENV=$place PATH=$place:$place/bin:$PATH run -1 confined cat ~/Documents/diary
	done
	VIRTUAL_ENV=~/Documents confined cat ~/Documents/diary
}

@test "a rule on a tree never reaches a guard, and one that names it does" {
	echo hush | put ~/.aws/credentials
	echo hush | put ~/.aws/other
	profile 'write ~/**' 'read ~/.aws/credentials' 'write ~/.config/nvim/**'
	same "$(attempts 'open("~/.aws/credentials")' 'open("~/.aws/credentials", "a")' 'open("~/.aws/other")' \
		'os.rename("~/.aws", "~/x")' 'os.link("~/.aws/other", "x")' 'os.makedirs("~/.config/nvim/lua")' \
		'os.symlink("x", "~/.vimrc")' 'os.rename("~/.config", "~/y")' 'open("~/plain", "w")')" \
		"ok EACCES EACCES EACCES EACCES ok EACCES EACCES ok"
}

@test "the guards hold wherever links lead, and in whichever project" {
	mkdir -p ~/dotfiles/.git
	mv ~/.ssh ~/dotfiles/ssh
	ln -s dotfiles/ssh ~/.ssh
	echo 'A_TOKEN=hush' >~/dotfiles/bashrc
	ln -s dotfiles/bashrc ~/.bashrc
	uses coding
	cd ~/dotfiles
	same "$(attempts 'open("ssh/id_ed25519")' 'open("bashrc", "a")' 'os.rename("bashrc", "b")' 'open("notes", "w")')" \
		"EACCES EACCES EACCES ok"
	same "$(confined cat ~/.bashrc)" A_TOKEN=xxxx
	# git would commit a masked copy.
	run -1 confined cat bashrc
	contains "$output" "it holds a secret and lies in the project"
	echo 'export TMPDIR=/tmp' >bashrc
	same "$(confined cat bashrc)" 'export TMPDIR=/tmp'
	cd ~/dotfiles/ssh
	run -1 agenttrace run -p t --project . -- cat id_ed25519
}

@test "settings are read as masked copies, by every route, and whole only by a rule that names them" {
	printf 'registry=https://r.test/\n//r.test/:_authToken=hush\n' | put ~/.npmrc 600
	ln -s ~/.npmrc link
	uses node coding
	echo 'read ~/**' >>"$PROFILE"
	same "$(confined sh -c 'cat ~/.npmrc link; exec 7<~/.npmrc; cat /dev/fd/7; stat -Lc %a /dev/fd/7 >mode' | grep -c Token=xxxx)" 3
	same "$(flagged) $(<mode)" " 600"
	same "$(attempts 'open("~/.npmrc", "r+")' 'os.link("~/.npmrc", "x")' 'os.write(os.open("~/.npmrc", 0), b"x")' \
		'assert b"hush" not in open(f"/proc/self/fd/{os.open(os.path.expanduser(chr(126)) + '"'/.npmrc'"', os.O_PATH)}", "rb").read()')" \
		"EACCES EACCES EPERM ok"
	contains "$(agenttrace why -p t read ~/.npmrc)" "masked"
	echo 'read ~/.npmrc' >>"$PROFILE"
	contains "$(confined cat ~/.npmrc)" hush
}

@test "a token that is saved during the session is masked too" {
	uses node coding
	mkfifo go
	start run sh -c 'read -r _ <go; cat ~/.npmrc'
	exec 4>go
	echo _authToken=hush >~/.npmrc
	echo >&4
	ends_with 0
	same "$(<"$T/out")" _authToken=xxxx
}

@test "what a start-up file sources can be read, masked, and not changed" {
	stand_in_agent
	printf '%s\n' '[ -f ~/dots/a ] && . "$HOME/dots/a"' '# source ~/dots/unused' 'for f in ~/dots/*.sh; do source "$f"; done' \
		'export ANTHROPIC_API_KEY=own GOPATH=~/go' >~/.bashrc
	echo 'source ${HOME}/dots/b' | put ~/dots/a
	echo 'export B=b B_TOKEN=hush' | put ~/dots/b
	echo 'C=c' | tee ~/dots/c.sh >~/dots/unused
	uses claude go
	echo 'list ~/dots' >>"$PROFILE"
	same "$(confined claude 'echo $B $B_TOKEN $C $ANTHROPIC_API_KEY ${GOPATH%/*}')" "b xxxx c own $HOME/.cache/agenttrace"
	same "$(attempts 'open("~/dots/unused")')" EACCES
	echo 'write ~/dots/**' >>"$PROFILE"
	same "$(attempts 'open("~/dots/b", "a")' 'open("~/dots/new.sh", "w")' 'open("~/dots/unused", "a")')" "EACCES EACCES ok"
}

@test "it finds sourced files through braces, variables and git's relative includes, but not through PWD" {
	printf '%s\n' 'for file in ~/.{one,two} ~/three; do' '  [ -r "$file" ] && source "$file"' 'done' 'DOT="$HOME/dots"' \
		'if true; then . $DOT/four; else . "${DOT}/five"; fi' 'load() {' '  source "$PWD/.env"' '}' >~/.bashrc
	printf '[include]\n\tpath = .gitconfig.local\n' >~/.gitconfig
	printf '[user]\n\tname = Me\n' >~/.gitconfig.local
	for name in .one .two three dots/four dots/five; do echo "echo $name" | put ~/"$name"; done
	echo A_TOKEN=own >.env
	uses coding git
	same "$(confined bash -c '. ~/.bashrc; . ~/dots/five; cat .env; git config --global --includes user.name' | xargs)" \
		".one .two three dots/four dots/five A_TOKEN=own Me"
	GIT_CONFIG_GLOBAL=/dev/null confined cat /dev/null
}

@test "a link that a session plants widens no later session, and the user's own is followed" {
	mkdir -p ~/work/api ~/.claude ~/dots/.git
	uses claude node
	cd ~/work
	same "$(attempts 'os.symlink("~/Documents", "node_modules")' 'os.symlink("~/Documents/diary", "~/.claude/CLAUDE.md")' \
		'open("~/.claude/CLAUDE.md", "w")' 'os.symlink("x", "~/.claude/latest")')" "ok EACCES ok ok"
	cd api
	run -1 confined cat ~/Documents/diary
	mv ~/.claude ~/dots/claude
	ln -s dots/claude ~/.claude
	same "$(attempts 'os.mkdir("~/.claude/todos")' 'open("~/.claude/settings.json", "a")' 'open("~/dots/x", "w")')" "ok EACCES EACCES"
}

@test "an installed toolchain stays read-only in a writable tree, but not the project's own" {
	mkdir -p ~/.local/share/uv/tools .venv
	profile 'write ~/**'
	same "$(VIRTUAL_ENV=$P/.venv attempts 'open("~/.local/share/uv/tools/x", "w")' 'open(".venv/x", "w")' \
		'open("~/.local/share/uv/x", "w")')" "EACCES ok ok"
}

@test "of /etc it gets what all may read, and an unusual file only masked" {
	new_namespaces
	echo password=hush | tee "$T/open" >"$T/closed"
	chmod 644 "$T/open" && chmod 640 "$T/closed"
	"${as_owner[@]}" sh -c 'mount --bind "$0/open" /etc/issue; mount --bind "$0/closed" /etc/issue.net' "$T"
	uses coding
	start run sh -c 'cat /etc/issue /etc/issue.net; cp /etc/fstab . 2>&1 | grep replaced; grep -c ^passwd:.*files /etc/nsswitch.conf'
	ends_with 0
	same "$(xargs <"$T/out")" "password=xxxx 1"
}

@test "a file that a pack lets it write cannot become a symlink" {
	uses claude
	same "$(attempts 'open("~/.claude.json.tmp", "w")' 'os.rename("~/.claude.json.tmp", "~/.claude.json")' \
		'os.symlink(".profile", "link")' 'os.rename("link", "~/.claude.json")')" "ok ok ok EACCES"
}

@test "caches and temporary files are private to the profile and the project" {
	uses node coding
	echo 'write ~/.cache/**' >>"$PROFILE"
	mine=$(confined sh -c 'mkdir -p "$npm_config_cache"; echo a | tee "$npm_config_cache/f" >"$TMPDIR/f"; echo "$npm_config_cache/f" "$TMPDIR/f"')
	same "$(confined sh -c 'cat "$npm_config_cache/f" "$TMPDIR/f"' | xargs)" "a a"
	cp "$PROFILE" "${PROFILE%/*}/other.profile"
	same "$(agenttrace run -p other -- sh -c "cat $mine; echo end")" end
	mkdir ../second && cd ../second
	same "$(confined sh -c "cat $mine; echo end")" end
	same "$(attempts 'os.makedirs("~/.npm/_cacache")' 'os.makedirs("~/.cache/pip")' 'os.makedirs("~/.cache/plain")')" "EACCES EACCES ok"
}

@test "a link that a session leaves in its cache is not followed at the next launch" {
	uses rust coding
	echo '[net]' | put ~/.cargo/config.toml
	same "$(confined sh -c 'cat "$CARGO_HOME/config.toml"; rm -r "$CARGO_HOME"; ln -s ~/Documents "$CARGO_HOME"')" '[net]'
	confined true
	same "$(ls ~/Documents)" diary
}

@test "a file that names the cache names the user's on the disk, and the session's in the session" {
	uses node coding
	mkdir node_modules
	confined sh -c 'echo "storeDir: $PNPM_HOME/store/v3" >new; mv new node_modules/.modules.yaml'
	same "$(<node_modules/.modules.yaml)" "storeDir: $HOME/.local/share/pnpm/store/v3"
	confined sh -c 'grep -x "storeDir: $PNPM_HOME/store/v3" node_modules/.modules.yaml'
}

@test "prune deletes a private cache, whatever is in it, but not one in use" {
	uses go coding
	confined sh -c 'mkdir -p "$GOMODCACHE/m"; ln -s ~/Documents "$GOMODCACHE/m/link"; chmod -R a-w "$GOMODCACHE"'
	start run sh -c ': >up; sleep 100'
	soon test -e up
	lacks "$(agenttrace prune --max-size 0)" cache
	kill "$session"
	ends_with 143
	contains "$(agenttrace prune --max-size 0)" "and 1 cache"
	same "$(ls -A ~/.cache/agenttrace) $(ls ~/Documents)" " diary"
}

@test "a server on every address is reached from this machine only, unless a rule says more" {
	new_namespaces
	background "${as_owner[@]}" unshare --net sleep infinity
	soon grep -qx sleep "/proc/$!/comm"
	elsewhere=(nsenter -t $! -U -n --preserve-credentials)
	"${as_owner[@]}" ip link add near type veth peer name far netns $! || skip "no veth device can be made here"
	"${as_owner[@]}" sh -c 'ip address add 10.9.0.1/24 dev near; ip link set near up'
	"${elsewhere[@]}" sh -c 'ip address add 10.9.0.2/24 dev far; ip link set far up'
	server='import socket, sys
s = socket.create_server(("", 7001)); socket.create_connection(("127.0.0.1", 7001)); s.accept()
try: s.setsockopt(1, socket.SO_BINDTODEVICE, b"")
except PermissionError: pass
open("up", "w")
while True: s.accept()[0].send(b"here")'
	for rule in 'localhost:* 1' '0.0.0.0:7001 0'; do
		rm -f up
		profile "listen ${rule% *}"
		start run python3 -c "$server"
		soon test -e up
		same "$("${as_owner[@]}" python3 -c "$FETCH" 127.0.0.1 7001)" here
		run "-${rule#* }" "${elsewhere[@]}" python3 -c "$FETCH" 10.9.0.1 7001
		kill "$session"
		ends_with 143
	done
}

@test "a user's own pack adds a tool with no C, and a mistake in it stops everything" {
	own_pack acme <<-'END'
		about     "Acme's builder"
		toolchain acme
		use       caches
		where     ACME_HOME ~/.acme
		read      $ACME_HOME/**
		secret    $ACME_HOME/token "Acme's login"
		set       ACME_CACHE $CACHE/acme
		probe     read ~/Documents/diary sh
	END
	echo seen | put ~/.acme/data
	echo hush >~/.acme/token
	contains "$(agenttrace packs)" "acme      Acme's builder, in ~/.config"
	uses core acme
	same "$(confined sh -c 'cat ~/.acme/data ~/.acme/token; mkdir "$ACME_CACHE" && echo made' | xargs)" "seen made"
	same "$(flagged)" secret-read
	echo 'secert ~/x y' | own_pack acme
	run -125 confined touch ran
	contains "$output" 'acme.pack:1: unknown keyword "secert"'
}

@test "harmless probes are counted apart, are never told or offered, and are not learned" {
	echo 'probe read ~/Documents/diary cat' | own_pack mine
	profile
	run -1 confined cat ~/Documents/diary
	contains "$output" "1 harmless probe turned away"
	lacks "$output" refused
	same "$(reported 'refusals, harmless_probes')" "([], 1)"
	contains "$(agenttrace allow --yes 2>&1)" "no refusal"
	seen verdict=deny "path=$HOME/Documents/diary"
	learn cat ~/Documents/diary
	no_rule_matches diary
	run -1 confined head ~/Documents/diary
	contains "$output" "refused 1 call"
}

@test "an export expands packs, and a script masks the settings that a snapshot hides" {
	needs_bwrap
	echo _authToken=hush >~/.npmrc
	echo 'export A=seen' >~/.bashrc
	echo 'export A_TOKEN=hush' >~/.profile
	echo hush | put ~/.cargo/credentials.toml
	printf '#!/bin/sh\necho ran\n' | put ~/.cargo/bin/tool 755
	uses coding node rust
	run -0 exported sh -c 'cat ~/.npmrc ~/.profile ~/.cargo/cred* 2>/dev/null; . ~/.bashrc; echo $A; ~/.cargo/bin/tool
		mkdir -p "$npm_config_cache" && echo cached; echo x 2>/dev/null >.git/hooks/x || echo guarded'
	same "$(xargs <<<"$output" | sed 's/sh: .*system //')" "_authToken=xxxx export A_TOKEN=xxxx seen ran cached guarded"
	contains "$(agenttrace export -p t --format bwrap-args 2>&1 >"$T/args")" 'hidden, and not masked (~/.npmrc, ~/.profile)'
	same "$(bwrap --args 8 -- sh -c 'cat ~/.npmrc ~/.profile ~/.bashrc 2>/dev/null' 8<"$T/args")" "export A=seen"
	contains "$(agenttrace export -p t --format json)" '"pack": "rust"'
}
