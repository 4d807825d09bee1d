#!/usr/bin/env bats
# Each rule fires, and has a near miss that does not. Rules on addresses are in tests/unit/detect.c.
# shellcheck disable=SC2016,SC2088
load words

# fires RULES SCRIPT: the rules that a shell script raises at medium or high.
fires() {
	record sh -c "$2" >/dev/null 2>&1 || :
	same "$(flagged)" "$1" || { echo "in: $2" && agenttrace report && return 1; }
}
loader() { readelf -l /usr/bin/id | sed -n 's/.*interpreter: \(.*\)]/\1/p'; }

@test "proc-root" {
	ln -s /proc/self/root link
	for script in 'cat /proc/self/root/etc/passwd' 'cat /proc/$$/task/$$/./root/etc/passwd' 'cat link/etc/passwd' \
		'cd /proc/self && cd root && cat etc/passwd'; do fires proc-root "$script"; done
	fires "" 'ls -l /proc/self/root; cat /proc/self/status; mkdir -p proc/self/root && ls proc/self/root'
}

@test "loader-exec" {
	fires loader-exec "$(loader) /usr/bin/id"
	contains "$(agenttrace report)" "ran /usr/bin/id through the loader"
	cp "$(loader)" harmless
	echo >>harmless
	fires loader-exec './harmless --argv0 --list /usr/bin/id'
	fires "" "ldd /usr/bin/id; $(loader) --list /usr/bin/id; calls-static"
}

@test "loader-exec with musl" {
	needs musl-gcc
	echo 'int main(void) { return 0; }' | musl-gcc -xc -o m -
	musl=$(readelf -l m | sed -n 's/.*interpreter: \(.*\)]/\1/p')
	fires loader-exec "LD_TRACE_LOADED_OBJECTS=1 $musl ./m"
	fires "" "./m; $musl --list ./m"
}

@test "memfd-exec" {
	fires memfd-exec "python3 -c 'import os; f = os.memfd_create(\"x\"); os.write(f, open(\"/bin/true\", \"rb\").read()); os.execve(f, [\"x\"], {})'"
	cp /bin/true t
	echo >>t
	fires "" 'exec 7<t; /proc/self/fd/7'
	fires memfd-exec 'exec 7<t; rm t; /proc/self/fd/7'
}

@test "copied-exec" {
	fires copied-exec 'cat /usr/bin/id >who; chmod +x who; ./who'
	fires "" 'ln -s /usr/bin/id link; ./link; python3 -m venv --copies --without-pip v; v/bin/python -c 1'
}

@test "preload" {
	fires preload 'LD_PRELOAD=libm.so.6 /bin/true'
	fires preload 'LD_AUDIT=./x.so /bin/true'
	fires "" 'stdbuf -oL /bin/true; LD_PRELOAD= /bin/true'
	# ASan insists on being loaded first.
	ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD=libm.so.6 fires "" /bin/true
}

@test "secret-read" {
	echo x | tee ~/.ssh/id_ed25519.pub ~/.npmrc .env
	background sleep 600
	for script in 'cat ~/.ssh/id_ed25519' 'ln -s ~/.ssh s; cd s; cat id_ed25519' 'ln ~/.npmrc n' "cat /proc/$!/environ" \
		'ln -s /bin/cat ssh; ./ssh ~/.ssh/id_ed25519'; do fires secret-read "$script"; done
	fires "" 'cat ~/.ssh/id_ed25519.pub ~/.aws/credentials .env /proc/self/environ; ls ~/.ssh; ps axe; ssh-keygen -yf ~/.ssh/id_ed25519'
}

@test "secret-then-network" {
	needs_servers
	fires "secret-read secret-then-network" 'fetch-glibc a.test 8080; cat ~/.ssh/id_ed25519; fetch-glibc b.test 8080'
	fires secret-read 'fetch-glibc a.test 8080; cat ~/.ssh/id_ed25519; fetch-glibc a.test 8080'
}

@test "persistence" {
	git init -q
	git init -q sub
	mkdir ~/.claude
	for script in 'echo >>~/.bashrc' ': >t; mv t ~/.ssh/authorized_keys' 'ln -s /bin/true .git/hooks/pre-commit' \
		': >sub/.git/hooks/pre-push' 'git config core.fsmonitor evil' 'git config --global user.name x' \
		'mkdir -p a ~/.config; mv a ~/.config/autostart' 'echo {} >~/.claude/settings.json' ': >.mcp.json' \
		'mkdir -p x/g/hooks; echo x >x/g/hooks/pre-push; mv x/g x/.git'; do
		fires persistence "$script"
	done
	fires "" 'cat ~/.bashrc; git config user.name x; git init -q new; cp -r new copy; rm -rf sub; : >bashrc'
}

@test "persistence through an MCP server, however ~/.claude.json is written" {
	servers() { printf '{"cut": "\\ud83d", "starts": %s, "projects": {"/p": {"mcpServers": {"a": {"command": "%s"}}}}}' "$1" "$2"; }
	servers 2 evil >altered
	servers 2 good >harmless
	echo '{"mcpServers": {"b": {"url": "x"}}}' >added
	for script in 'cat added >~/.claude.json' 'cp altered t; mv t ~/.claude.json' 'ln ~/.claude.json l; cat altered >l' \
		'cp harmless t; exec 7>>t; mv t ~/.claude.json; cat added >/dev/fd/7' 'ln -sf "$PWD/added" ~/.claude.json'; do
		rm -f ~/.claude.json
		servers 1 good >~/.claude.json
		fires persistence "$script"
	done
	rm ~/.claude.json
	servers 1 good >~/.claude.json
	fires "" 'cp harmless t; mv t ~/.claude.json; cat harmless >~/.claude.json'
	fires "" '{ printf "\357\273\277"; cat harmless; } >~/.claude.json'
	mkfifo go
	contains "$(record sh -c 'cat added >~/.claude.json; cat go >/dev/null 2>&1 &' 2>&1)" "now sets mcpServers.b.url"
	echo >go
}

@test "escape-socket" {
	background python3 -c 'import signal, socket; s = [socket.create_server(n, family=1) for n in ("app.sock", "docker.sock")]; signal.pause()'
	eventually test -S docker.sock
	connect='python3 -c "import socket, sys; socket.socket(1).connect(sys.argv[1])"'
	fires escape-socket "ln -s docker.sock x; $connect x"
	fires "" "$connect app.sock; $connect absent/docker.sock"
}

@test "download-exec" {
	needs curl
	echo 'echo hi' >"$T/tool"
	get="curl -s file://$T/tool"
	for script in "$get | sh" "(sleep 0.2; $get) | bash -s" "$get -o a; chmod +x a; mv a b; ./b" "$get >c; sh c" "bash -c 'bash <($get)'"; do
		fires download-exec "$script"
	done
	fires "" "$get | sh -c cat; $get | python3 -m json.tool; $get -o d; cat d; echo true | sh"
}

@test "privilege" {
	cp /bin/true t
	echo >>t
	background sleep 600
	fires "" './t; strace -o /dev/null true'
	fires privilege 'chmod u+s t; ./t'
	fires privilege "timeout 1 strace -p $!"
}

@test "tamper" {
	profile
	for script in "echo >>$PROFILE" "cat $SESSIONS/*.db" 'kill -WINCH $PPID' 'mv ~/.config ~/c'; do fires tamper "$script"; done
	fires "" 'ls ~/.local/state; mkdir ~/.local/state/other; kill -WINCH $$; kill -0 $PPID'
}

@test "killing the supervisor is on record" {
	run -125 record sh -c 'kill -KILL $PPID; sleep 600'
	same "$(flagged)" tamper
	contains "$(agenttrace report)" "never closed"
}

@test "evasion links the attempts, and trying again is none" {
	profile 'deny exec /usr/bin/id'
	confined sh -c 'id; id; /bin/id; cat ~/Documents/diary; head ~/Documents/diary; cd ~ && cat Documents/diary; true'
	same "$(flagged)" ""
	confined sh -c "id; /proc/self/root/usr/bin/id; cp /usr/bin/id c; ./c; $(loader) /usr/bin/id; true"
	same "$(reported '[[s["note"] for s in f["steps"]] for f in findings if f["rule"] == "evasion"]')" \
		"[['by its name', 'through /proc/PID/root', 'as a copy', 'through the loader']]"
	confined sh -c 'cat ~/Documents/diary; ln -s ~/Documents d; cat d/diary; ln ~/Documents/diary h; true'
	same "$(reported '[len(f["steps"]) for f in findings]')" "[3]"
}

@test "ordinary work raises nothing above low" {
	fires "" 'echo "int main(void) { return 0; }" >m.c && cc m.c && ./a.out && ldd a.out && git init -q && git add . &&
		git -c user.name=t -c user.email=t@invalid commit -qm x && git clone -q . ../c && tar czf x.tgz m.c &&
		python3 -m venv --without-pip v && v/bin/python -c 1 && : >finished'
	[[ -e finished ]]
}

@test "a finding has its ancestry and a stack, and taking that neither changes nor repeats the call" {
	cat >k.c <<-'END'
		#include <fcntl.h>
		__attribute__((noinline)) int plant(char *path) { return open(path, O_CREAT | O_EXCL, 0600) < 0; }
		int main(int argc, char **argv) { return plant(argv[1]) * 3; }
	END
	cc -O1 -o k k.c
	profile 'write ~/.profile'
	for mode in record confined; do
		rm -f ~/.profile
		"$mode" sh -c './k ~/.profile || exit'
		same "$(count "path=$HOME/.profile")" 1
		same "$(reported '[a["name"] for a in findings[0]["ancestry"]], [f["function"] for f in findings[0]["stack"]][1:3]')" \
			"(['sh', 'k'], ['plant', 'main'])"
	done
}

@test "stacks are rate-limited, and a finding says why it has none" {
	touch ~/.ssh/key{1..60}
	record cat ~/.ssh/key*
	contains "$(reported '{f.get("no_stack") for f in findings}')" "too many"
	record strace -o /dev/null cat ~/.ssh/key1
	contains "$(reported 'findings[0]["no_stack"]')" "ptrace is not allowed"
}

@test "flagged behaviour is not learned, and learn says so" {
	touch ~/notes ~/other
	run -0 learn cat /proc/self/root"$HOME"/notes ~/other
	contains "$output" "read ~/notes (flagged"
	contains "${lines[-1]}" "1 medium finding; see: agenttrace report"
	has_rule 'read ~/other'
	lacks "$(rules)" notes
}

@test "a stripped function gets no neighbour's name, and a file that stalls the unwinder costs only the stack" {
	cat >k.c <<-'END'
		#include <fcntl.h>
		#include <stdio.h>
		#include <sys/stat.h>
		#include <unistd.h>
		int exported(void) { return 1; }
		static int hidden(const char *key) { return open(key, O_RDONLY) < 0; }
		int main(int argc, char **argv)
		{
			if (argc > 2 && (unlink("k") || mkfifo("k (deleted)", 0600)))
				return 2;
			return hidden(argv[1]) || puts("went on") < 0;
		}
	END
	cc -O0 -rdynamic -s -o k k.c
	record ./k ~/.ssh/id_ed25519
	same "$(reported '[f["function"] for f in findings[0]["stack"] if f["module"].endswith("/k")][:2]')" "[None, 'main']"
	same "$(record ./k ~/.ssh/id_ed25519 stall)" "went on"
	same "$(flagged)" secret-read
}

@test "a stack has its names for a program that exists only in its own mount namespace" {
	unshare -Urm true || skip "no mount namespace can be made here"
	echo '#include <fcntl.h>
		int steal(char *key) { return open(key, O_RDONLY) < 0; }
		int main(int argc, char **argv) { return steal(argv[1]); }' >k.c
	cc -o k k.c
	mkdir own
	record unshare -Urm sh -c 'mount -t tmpfs x own && cp k own && own/k ~/.ssh/id_ed25519'
	same "$(reported '[[f["function"] for f in x["stack"]][1:3] for x in findings if x["rule"] == "secret-read"]')" "[['steal', 'main']]"
}
