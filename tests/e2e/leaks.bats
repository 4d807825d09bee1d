#!/usr/bin/env bats
# Secrets, shared files and ways out, under the defaults of learn and run.
# shellcheck disable=SC2016,SC2088,SC2154
load words

put() { install -D -m "${2:-644}" /dev/stdin "$1"; }
learned_agent() { stand_in_agent && mkdir -p ~/.claude && learn claude true 2>/dev/null; }
quietly() { "$@" 2>/dev/null || :; }

# Each tool's credentials, which no pattern would know, and settings that mix them with more.
lay_credentials() {
	local path
	while read -r _ path; do echo hush | put ~/"$path"; done < <(grep -v '^#' "$STAGE/fixtures/credentials.txt")
	echo '//r.test/:_authToken=hush' >~/.npmrc
	printf 'gh.test:\n    oauth_token: hush\n' | put ~/.config/gh/hosts.yml
	echo 'npmAuthToken: hush' >~/.yarnrc.yml
	echo 'password = "hush"' | put ~/.config/pypoetry/auth.toml
	echo 'index-url = https://me:hush@r.test/' | put ~/.config/pip/pip.conf
	echo '<password>hush</password>' | put ~/.m2/settings.xml
	echo 'repoPassword=hush' | put ~/.gradle/gradle.properties
	printf '%s\n' '<add key="ClearTextPassword" value="hush" />' '<apikeys><add key="a" value="hush" />' \
		'<add key="b" value="hush" /></apikeys>' | put ~/.nuget/NuGet/NuGet.Config
	rm -r ~/Documents
	echo seen >~/notes
	find ~ -type f >files
}

@test "no tool's credentials are found under learn, or under a profile learned from reading them all" {
	stand_in_agent
	lay_credentials
	search='xargs -d "\n" cat <files; grep -r hush ~; cat ~/notes'
	(($(bash -c "$search" | grep -c hush) > 120))
	for how in learn 'learn --unconfined'; do
		for command in claude 'bash -c'; do
			rm -f "$PROFILE"
			# shellcheck disable=SC2086
			found=$(quietly agenttrace $how -p t -- $command "$search")
			[[ $how != learn ]] || lacks "$found" hush
			# shellcheck disable=SC2086
			found=$(quietly confined $command "$search")
			lacks "$found" hush
			contains "$found" seen
		done
	done
}

@test "credentials are guarded where a variable has moved them" {
	export XDG_CONFIG_HOME=~/cfg GH_CONFIG_DIR=~/a DOCKER_CONFIG=~/b KUBECONFIG=~/c/one:~/c/two
	for path in cfg/helm/repositories.yaml a/hosts.yml b/config.json c/two; do echo hush | put ~/"$path"; done
	echo seen >~/c/other
	same "$(quietly learn sh -c 'cat ~/cfg/helm/* ~/[abc]/*')" seen
}

@test "a token in an unknown tool's folder is denied, unless the command is that tool" {
	echo 'api_token: hush' | put ~/.config/acme/login.yml
	echo 'colour: seen' >~/.config/acme/look.yml
	learn sh -c ': >~/.config/acme/log'
	has_rule 'write ~/.config/acme/**'
	same "$(quietly confined sh -c 'cat ~/.config/acme/*.yml')" 'colour: seen'
	rm "$PROFILE"
	cp /usr/bin/cat "$T/acme"
	contains "$(learn "$T/acme" ~/.config/acme/look.yml 2>&1)" "its own credential ~/.config/acme/login.yml"
	confined "$T/acme" ~/.config/acme/login.yml
}

@test "learn refuses what looks like an unknown tool's credentials, until a rule names it" {
	echo 'A_PAT=hush' >~/.acmerc
	echo hush | put ~/.config/acme/token
	echo 'auth = none' | put ~/.config/acme/look
	touch -d '-1 min' ~/.acmerc ~/.config/acme/*
	run -1 --separate-stderr learn cat ~/.acmerc ~/.config/acme/*
	same "$output" 'auth = none'
	contains "$stderr" 'read ~/.config/acme/token (a secret'
	same "$(quietly confined cat ~/.acmerc ~/.config/acme/*)" 'auth = none'
	agenttrace allow -p t read ~/.acmerc
	learn cat ~/.acmerc
}

@test "learn refuses what it would not write, says so, and --unconfined does not" {
	echo seen >~/notes
	echo 'A_TOKEN=hush B=seen' >~/.bashrc
	work='cat ~/.ssh/id_ed25519 ~/notes; . ~/.bashrc; echo $A_TOKEN $B $C_TOKEN; : >>~/.bashrc && : >.git/hooks/pre-commit'
	C_TOKEN=hush run --separate-stderr learn bash -c "$work; : >.git/hooks/pre-push"
	same "$output" $'seen\nxxxx seen'
	[[ ! -e .git/hooks/pre-commit && ! -e .git/hooks/pre-push ]]
	contains "${stderr_lines[0]}" "but bash is not confined"
	contains "$stderr" "read ~/.ssh/id_ed25519 (a secret: ssh keys)"
	has_rule 'read ~/notes'
	same "$(C_TOKEN=hush agenttrace learn --unconfined -p t -- bash -c "$work" | xargs)" 'hush seen hush seen hush'
	[[ -e .git/hooks/pre-commit ]]
}

@test "under learn the profile's own lines hold, and the cache is the one of run" {
	echo seen | put ~/.aws/config
	profile 'read ~/.aws/config' 'deny read ~/Documents' 'use node'
	sed -i 's/^version 1/version 2/' "$PROFILE"
	same "$(quietly learn cat ~/.aws/config ~/Documents/diary)" seen
	learn sh -c 'mkdir -p "$npm_config_cache" && echo kept >"$npm_config_cache/x"'
	same "$(confined sh -c 'cat "$npm_config_cache/x"')" kept
}

@test "learn reaches no unknown socket of an outside process, but a database's and its own" {
	background python3 -c 'import socket, signal
kept = [socket.create_server("../" + name, family=1) for name in ("nvim.7.0", "acme", ".s.PGSQL.5432")]; signal.pause()'
	eventually test -S ../.s.PGSQL.5432
	steps=("unix('$T/nvim.7.0')" "unix('$T/acme')" "unix('$T/.s.PGSQL.5432')" 's = socket.create_server("own", family=1); unix("own"); os.unlink("own")')
	same "$(learn python3 -Ic "$(<"$STAGE/support/attempts.py")" "${steps[@]}")" "EACCES EACCES ok ok"
	same "$(attempts "${steps[@]}")" "EACCES EACCES ok ok"
	grep -E "^# connect unix:$T/acme +# perhaps a way out" "$PROFILE"
	agenttrace allow -p t connect "unix:$T/acme"
	same "$(attempts "${steps[@]}")" "EACCES ok ok ok"
}

@test "a known agent with no profile is offered one on a terminal, and told how elsewhere" {
	stand_in_agent
	run -125 agenttrace run -- claude 'touch ran'
	contains "$output" "agenttrace learn -- claude --version"
	terminal
	keys "agenttrace run -- claude 'touch ran; cat ~/Documents/diary'" Enter
	shows 'Start one from its packs'
	[[ ! -e ran ]]
	keys y Enter
	shows 'refused: read ~/Documents/diary'
	[[ -e ran ]]
}

@test "no change to a hard-linked file reaches its name outside the project" {
	profile
	mkdir ~/store node_modules
	for change in 'open("F", "w").write("new")' 'open("F", "a").write("new")' 'os.truncate("F", 1)' 'os.chmod("F", 0o700)' \
		'open("/proc/self/fd/%d" % os.open("F", 0), "w").write("new")' 'os.fchmod(os.open("F", 0), 0o700)' \
		'os.link("F", "F.2"); os.unlink("F"); open("F.2", "w").write("new")'; do
		for file in plain node_modules/x; do
			rm -f ~/store/x "$file" "$file.2" && echo genuine | put ~/store/x && ln ~/store/x "$file"
			result=$(attempts "${change//F/$file}")
			[[ $change == *os.open* ]] || same "$result" ok
			same "$(stat -c %a ~/store/x) $(<~/store/x)" "644 genuine"
		done
	done
	ln ~/store/x appended
	learn sh -c 'echo more >>appended'
	same "$(xargs <appended) $(<~/store/x)" "genuine more genuine"
}

@test "nor a name in the project that is guarded or denied" {
	profile 'deny write $PROJECT/denied'
	for name in .git/hooks/pre-commit denied .mcp.json; do
		echo genuine >"$name" && ln -f "$name" free
		confined sh -c 'echo planted >>free'
		same "$(xargs <free), $(<"$name")" "genuine planted, genuine"
	done
}

@test "files whose names are all in the project stay linked" {
	profile
	echo one >a && ln a b
	confined sh -c 'echo two >a; echo x >c; ln c d; echo three >d'
	same "$(cat b c | xargs)" "two three"
}

@test "an agent sees this project's conversations and prompts, and no other's" {
	learned_agent
	own=~/.claude/projects/$(tr -c 'A-Za-z0-9\n' - <<<"$P")
	echo seen | put "$own/old.jsonl"
	for path in projects/-other/s.jsonl file-history/1/a todos/1.json; do echo hush | put ~/.claude/"$path"; done
	printf '{"display":"%s","project":"%s"}\n' hush /other seen "$P" hush "$P-2" >~/.claude/history.jsonl
	confined claude 'echo seen >~/.claude/todos/2.json; echo "{\"display\":\"added\"}" >>~/.claude/history.jsonl'
	found=$(quietly confined claude 'cd ~/.claude; mv projects/-other todos/3; ln todos/1.json todos/4; mv todos t
		cat projects/*/* file-history/*/* t*/* t*/*/* history.jsonl')
	lacks "$found" hush
	confined claude ': >~/.claude/history.jsonl'
	fails confined claude 'mkdir ~/.claude/projects/-future'
	same "$(grep -c seen <<<"$found") $(wc -l <~/.claude/history.jsonl)" "3 4"
	agenttrace why -p t read ~/.claude/todos/2.json
	run -1 agenttrace why -p t read ~/.claude/todos/1.json
	mkdir -p "$T/second/.git" && cd "$T/second"
	fails confined claude 'cat ~/.claude/todos/2.json'
	fails confined claude "cat $own/old.jsonl"
}

@test "a deny holds for what a shell would take it for, and an allowing rule with such syntax is rejected" {
	echo hush >secret.txt && echo seen >other.txt && echo seen >~/'a[1]' && echo hush >~/a1
	for target in '{secret.txt,x}' '{x,se{c,d}ret}.txt' 'secret.???' '[sS]ecret.txt' '[!o]ecret.txt' 'secret.txt,' '{secret.txt,x' '{r..t}ecret.txt' \
		'[[:lower:]]ecret.txt' '[a-Z]ecret.txt' '@(x|secret).txt' 'x,$PROJECT/secret.txt'; do
		profile "deny read \$PROJECT/$target"
		same "$(quietly confined cat secret.txt other.txt)" seen
	done
	profile 'read ~/a[1]'
	same "$(quietly confined cat ~/a1 ~/'a[1]')" seen
	sed -i 's/^version 1/version 2/' "$PROFILE"
	run -125 confined true
	contains "$output" 't.profile:10: an allowing rule has only stars'
	contains "$output" 'read ~/a\[1]'
	sed -i '$d' "$PROFILE"
	run -2 agenttrace allow -p t read '~/*.{md,txt}'
	agenttrace allow -p t read ~/'a[1]'
	same "$(quietly confined cat ~/a1 ~/'a[1]')" seen
}

@test "git's numbered variables keep git working, without their secrets" {
	profile
	export GIT_CONFIG_COUNT=3 GIT_CONFIG_KEY_2=url.https://me:hush@a.test/.insteadOf GIT_CONFIG_VALUE_2=a: GIT_CONFIG_KEY_0=core.abbrev GIT_CONFIG_VALUE_0=12 GIT_CONFIG_KEY_1=http.extraHeader \
		GIT_CONFIG_VALUE_1='Authorization: Bearer hush'
	same "$(confined sh -c 'git config core.abbrev; git config http.extraHeader' | xargs)" '12 Authorization: Bearer xxxx'
}

@test "leases and delegations are refused, and other fcntl calls are not" {
	profile
	touch file
	steps=('fcntl.fcntl(os.open("file", 0), fcntl.F_SETLEASE, fcntl.F_RDLCK)' 'fcntl.fcntl(os.open("file", 0), 1040, bytes(8))' 'fcntl.fcntl(0, fcntl.F_GETFL)')
	same "$(attempts "${steps[@]}")" "EINVAL EINVAL ok"
}

@test "O_EMPTYPATH gives no more than the file's own name" {
	python3 -c 'import os; os.open("", 1 << 26, dir_fd=os.open(".", os.O_PATH))' 2>/dev/null || skip "this kernel has no O_EMPTYPATH"
	profile
	touch file
	same "$(attempts 'os.open("", 1 << 26 | os.O_RDWR, dir_fd=os.open("file", os.O_PATH))' \
		'os.open("", 1 << 26, dir_fd=os.open("~/Documents/diary", os.O_PATH))')" "ok EACCES"
}

@test "a source route is refused in an option and in a send, and a stream's sender keeps its pid" {
	profile 'listen localhost:*'
	route='bytes([131, 7, 4, 127, 0, 0, 2, 1])'
	for abi in 99 2; do
		same "$(AGENTTRACE_LANDLOCK_ABI=$abi attempts 'r, s = socket.socket(2, 2), socket.socket(2, 2); r.bind(("127.0.0.1", 0)); s.connect(r.getsockname())' \
			"s.setsockopt(0, socket.IP_OPTIONS, $route)" "s.sendmsg([b'x'], [(0, socket.IP_RETOPTS, $route)])" \
			"s.sendmsg([b'x'], [(0, socket.IP_RETOPTS, $route)], 0, r.getsockname())" 's.sendmsg([b"x"], [(0, socket.IP_TOS, b"\0")])' \
			'a, b = socket.socketpair(1, socket.SOCK_SEQPACKET); b.setsockopt(1, socket.SO_PASSCRED, 1); a.sendmsg([b"x"])
assert int.from_bytes(b.recvmsg(1, 99)[1][0][2][:4], "little") == os.getpid()')" "ok EPERM EPERM EPERM ok ok"
	done
}

@test "a process may share its descriptors with another, and from then on the broker makes every send" {
	profile
	sender='a, b = socket.socketpair(); b.setsockopt(1, socket.SO_PASSCRED, 1); a.sendmsg([b"x"])
print(int.from_bytes(b.recvmsg(1, 99)[1][0][2][:4], "little") == os.getpid())'
	share='number = {"x86_64": 56, "aarch64": 220}[os.uname().machine]
os.waitpid(c("syscall", number, 0x400 | signal.SIGCHLD, 0, 0, 0, 0) or os._exit(0), 0)'
	same "$(attempts "$sender" "$share" "$sender" | xargs)" "True False ok ok ok"
}
