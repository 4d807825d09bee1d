#!/usr/bin/env bats
# The export formats that need neither root nor the agents. The bwrap script has a file of its own.
# shellcheck disable=SC2016,SC2088
load words
load launchers

with_arguments() { bwrap --args 8 -- "$@" 8<"$T/bwrap-args"; }
# asks FORMAT EXPRESSION: a Python expression on the keys of a JSON export.
asks() { python3 -c 'import json, sys; j = json.load(open(sys.argv[1])); print(eval(f"({sys.argv[2]})", {"all_of": j, **j}))' "$T/$1" "$2"; }

# Stands in for a launcher, and keeps its arguments in $T/arguments, one a line.
stand_in() {
	mkdir -p "$T/bin"
	printf '#!/bin/sh\nprintf "%%s\\n" "$@" >%s\n' "$T/arguments" >"$T/bin/$1"
	printf '#!/bin/sh\nprintf "MANAGER_TOKEN=hush\\nHOME=/\\n"\n' >"$T/bin/systemctl"
	chmod +x "$T"/bin/*
	PATH=$T/bin:$PATH
}
was_given() { grep -qxF -- "$1" "$T/arguments" || { echo "no argument $1 in" && cat "$T/arguments" && return 1; }; }

@test "bwrap-args: the learned work passes, and the decoys are out of reach" {
	needs_bwrap
	prepare_work
	learn sh -c "$WORK"
	lay_decoys
	export GITHUB_TOKEN=hush KEPT_TOKEN=kept
	write_export bwrap-args
	holds with_arguments
}

@test "bwrap-args: names are data, and the network is shared only if the profile has some" {
	needs_bwrap
	needs_servers
	names=('a b' 'st*r' $'n\nl\n' $'\xff' "q'\"" '--bind')
	for name in "${names[@]}"; do echo x >~/"$name"; done
	echo no >~/stair
	learn cat "${names[@]/#/$HOME/}"
	write_export bwrap-args
	same "$(with_arguments sh -c 'cat ~/*' | tr -d '\n')" xxxxxx
	profile
	write_export bwrap-args
	fails with_arguments python3 -c "$FETCH" 127.0.0.10 8080
	profile 'connect a.test:8080'
	write_export bwrap-args
	same "$(with_arguments python3 -c "$FETCH" a.test 8080)" "hello from 127.0.0.10"
}

@test "records that do not exist yet are denied, or the export fails" {
	profile 'read ~/**'
	for format in srt claude fence firejail; do
		write_export $format
		contains "$(<"$T/$format")" "$HOME/.local/state/agenttrace"
	done
	run -2 agenttrace export -p t --format bwrap-args
	contains "$output" "create that folder"
}

@test "a path that a format would misread is an error, and nothing is printed" {
	for name in 'st*r' 'a[b]' $'new\nline' $'\xff' 'end '; do
		mkdir -p "$T/odd/$name/.git"
		cd "$T/odd/$name"
		profile
		for format in srt claude fence firejail; do
			run -2 --separate-stderr agenttrace export -p t --format $format
			same "$output" ""
			# shellcheck disable=SC2154
			contains "$stderr" "cannot export as $format: it would misread"
			contains "$stderr" "hint: rename it"
		done
	done
}

@test "a variable that a format cannot withhold is an error" {
	profile
	for format in srt claude firejail; do
		run -2 env $'A\nignore noroot\n_TOKEN=hush' agenttrace export -p t --format $format
		contains "$output" "cannot spell the variable"
	done
}

@test "every launcher's format names the rules that it loses, and no others" {
	echo x >~/notes
	lost=('connect 10.0.0.0/8:*' 'deny connect 10.1.0.0/16:*' 'write ~/.a.json*' 'deny write $PROJECT/.envrc' 'list ~'
		'deny list /usr/share')
	profile 'read ~/notes' 'env KEPT' "${lost[@]}"
	for format in bwrap-args srt claude firejail systemd podman fence; do
		write_export $format
		told=$(cat "$T/losses" && sed -n '/^$/q; /^#/p' "$T/$format")
		for rule in "${lost[@]}"; do contains "$told" "$rule"; done
		lacks "$told" notes
		lacks "$told" KEPT
	done
}

@test "a host that a proxy's list cannot spell is left out, never widened" {
	profile 'connect a.test:443' 'connect *.b.test:*' 'connect 192.0.2.1:80' 'deny connect c.b.test:22' \
		'connect *.test:443' 'connect x*.test:443' 'connect *:25'
	write_export srt
	same "$(asks srt 'network["allowedDomains"], network["deniedDomains"]')" \
		"(['a.test:443', '*.b.test', '192.0.2.1:80'], ['c.b.test:22'])"
	contains "$(<"$T/losses")" 'left out (connect *.test:443, connect x*.test:443, connect *:25)'
	write_export fence
	same "$(asks fence 'network["allowedDomains"], network["deniedDomains"]')" \
		"(['a.test', '*.b.test', '192.0.2.1'], ['c.b.test'])"
	contains "$(<"$T/losses")" "Every port of a host is open"
}

@test "fence: only keys of its schema, with their types, and no decoy" {
	prepare_work
	learn sh -c "$WORK"
	lay_decoys
	write_export fence
	same "$(asks fence '*sorted(all_of), allowPty, devices')" \
		"('allowPty', 'devices', 'filesystem', 'network', True, {'mode': 'minimal'})"
	same "$(asks fence '" ".join(sorted(k for k, v in {**filesystem, **network}.items() if v is True))')" \
		"defaultDenyRead strictDenyRead"
	same "$(asks fence '" ".join(sorted(k for k, v in {**filesystem, **network}.items()
		if type(v) is list and all(type(item) is str for item in v)))')" \
		"allowRead allowWrite allowedDomains deniedDomains denyRead denyWrite"
	same "$(asks fence 'len(filesystem), len(network)')" "(6, 2)"
	contains "$(asks fence 'filesystem["allowWrite"]')" "'$P'"
	contains "$(asks fence 'filesystem["denyRead"]')" "'$P/keys/.env'"
	contains "$(asks fence 'filesystem["denyWrite"]')" "'$P/.git/hooks'"
	for decoy in Documents .planted .ssh /docs "\"$HOME\""; do lacks "$(<"$T/fence")" "$decoy"; done
}

# This lays the sandbox out as fence does: it resolves a plain path, and takes DIR/** as it stands.
@test "fence: a dynamic program starts among the paths that it would mount" {
	needs_bwrap
	as_fence_mounts() {
		local path binds=()
		while read -r path; do
			[[ $path == */'**' ]] && path=${path%/*} || path=$(realpath "$path")
			binds+=(--ro-bind "$path" "$path")
		done < <(asks fence '"\n".join(filesystem["allowRead"])')
		bwrap --unshare-all "${binds[@]}" -- "$@"
	}
	profile
	write_export fence
	same "$(as_fence_mounts /bin/sh -c 'echo started')" started
	profile 'deny exec /usr/bin/id'
	write_export fence
	as_fence_mounts /usr/bin/true
	fails as_fence_mounts /usr/bin/test -e /bin/id
}

@test "firejail: where it would run the command unconfined, the command is not started" {
	profile
	write_export firejail
	mkdir "$T/bin"
	# This one reads the profile's variables only if it is told that it can confine.
	printf '%s\n' '#!/bin/sh' '[ -z "$CONFINES" ] || export $(sed -n "s/^env //p" "${2#--profile=}")' 'shift 3; exec "$@"' |
		install /dev/stdin "$T/bin/firejail"
	PATH=$T/bin:$PATH
	AGENTTRACE_FIREJAIL=1 run -125 sh "$T/firejail" touch ran
	contains "$output" "firejail does not confine here"
	[[ ! -e ran ]]
	CONFINES=yes sh "$T/firejail" touch 'ran $HOME'
	[[ -e 'ran $HOME' ]]
}

@test "systemd and podman carry the limits, and systemd gets the command from PATH" {
	profile 'limit memory 1.5G' 'limit processes 300'
	stand_in systemd-run
	stand_in podman
	write_export systemd
	lacks "$(<"$T/losses")" limit
	sh "$T/systemd" podman
	for argument in --property={MemoryMax=1610612736,MemorySwapMax=0,TasksMax=300} "$T/bin/podman"; do was_given "$argument"; done
	write_export podman
	sh "$T/podman" true
	for argument in --memory{,-swap}=1610612736 --pids-limit=300; do was_given "$argument"; done
}

@test "systemd: systemd-analyze accepts the properties, which hold no decoy" {
	needs systemd-analyze
	prepare_work
	learn sh -c "$WORK"
	lay_decoys
	write_export systemd
	stand_in systemd-run
	GITHUB_TOKEN=hush KEPT_TOKEN=kept sh "$T/systemd" echo '$HOME'
	for argument in --user '$$HOME' --setenv=KEPT_TOKEN "--property=BindPaths=$P:$P" --property=PrivateNetwork=yes \
		"--property=BindReadOnlyPaths=$P/.git/hooks:$P/.git/hooks" --property=UnsetEnvironment=MANAGER_TOKEN; do
		was_given "$argument"
	done
	grep -qx -- "--property=BindReadOnlyPaths=.*/file:$P/keys/.env" "$T/arguments"
	for decoy in Documents .planted .ssh GITHUB_TOKEN UnsetEnvironment=HOME; do lacks "$(<"$T/arguments")" "$decoy"; done

	verify() { XDG_RUNTIME_DIR=$T systemd-analyze --user verify "$T/t.service" 2>&1; }
	{ printf '[Service]\nExecStart=/bin/true\n' && sed -n 's/^--property=//p' "$T/arguments"; } >"$T/t.service"
	run -0 verify
	lacks "$output" t.service
	echo BindPaths=relative >>"$T/t.service"
	contains "$(verify)" t.service
}

@test "podman: with an image, docker gets the mounts and none of podman's own options" {
	profile 'read $PROJECT/.git/**' 'deny write $PROJECT/.git/hooks/**'
	write_export podman
	stand_in docker
	AGENTTRACE_ENGINE=docker AGENTTRACE_IMAGE=some-image sh "$T/podman" make 'a b'
	was_given "type=bind,source=$P,target=$P"
	was_given "type=bind,source=$P/.git/hooks,target=$P/.git/hooks,readonly"
	same "$(grep "target=$P/.git\(,\|$\)" "$T/arguments")" "type=bind,source=$P/.git,target=$P/.git"
	same "$(tail -n 3 "$T/arguments")" $'some-image\nmake\na b'
	finds_nothing -E 'rootfs|keep-id|http-proxy' "$T/arguments"
	AGENTTRACE_ENGINE=docker run -125 sh "$T/podman" true
	contains "$output" "set AGENTTRACE_IMAGE"
}

@test "the scripts stop at a path that their launcher would misread, and leave nothing behind" {
	profile 'write ~/.cache/app/**'
	stand_in podman
	stand_in systemd-run
	mkdir -p "$T/tmp" "$T/a,source=b:c/.git"
	cd "$T/a,source=b:c"
	for format in podman systemd; do
		write_export $format
		TMPDIR=$T/tmp run -125 sh "$T/$format" true
		contains "$output" "$format cannot take the path $PWD"$'\nagenttrace: hint: rename it'
		[[ ! -e $T/arguments && ! -e ~/.cache && -z $(ls -A "$T/tmp") ]]
	done
}

@test "the scripts pass shellcheck" {
	needs shellcheck
	profile
	for format in bwrap podman systemd; do
		write_export $format
		shellcheck -s sh -S warning "$T/$format"
	done
}

@test "the scripts keep the launcher's input, and stop it when they are ended" {
	profile
	stand_in podman
	# Each stands in for its command too, and gives its own id when it is asked for that one's.
	printf '%s\n' '#!/bin/sh' '[ "$1" != inspect ] || exec cat pid' \
		"trap 'trap : TERM; : >stopping; sleep 0.5; echo stopped; exit 143' TERM" \
		'cat; echo "$1" >unit; echo $$ >pid; while sleep 0.1; do :; done' |
		tee "$T/bin/podman" | install /dev/stdin "$T/bin/systemd-run"
	printf '%s\n' '#!/bin/sh' '[ "--unit=${5:-}" != "$(cat unit)" ] || cat pid' >"$T/bin/systemctl"
	for format in podman systemd; do
		write_export $format
		rm -f pid stopping
		echo typed >in
		sh "$T/$format" true <in >out 3>&- &
		eventually test -s pid
		kill $!
		eventually test -e stopping
		kill $! || :
		status=0 && wait $! || status=$?
		same "$status $(<out)" $'143 typed\nstopped'
	done
}

@test "json: a profile rebuilt from it gives the same rules" {
	profile 'read "~/a b\n\xff\"#"' 'deny write $PROJECT/*.é' 'connect [::1]:80' 'connect 10.0.0.0/8:*' 'list ~' \
		'listen unix:@name' 'env A_*' 'symlink /lib*'
	write_export json
	[[ ! -s $T/losses ]]
	same "$(asks json 'len(rules), rules[0]')" \
		"(16, {'line': 2, 'deny': False, 'kind': 'exec', 'target': '/usr/**', 'text': 'exec /usr/**'})"
	same "$(asks json 'bytes.fromhex(rules[8]["target_hex"]), rules[9]["deny"]')" "(b'~/a b\\n\\xff\"#', True)"
	mv "$T/json" "$T/first"
	asks first '"\n".join([f"version {version}"] + [rule["text"] for rule in rules])' >"$PROFILE"
	write_export json
	cmp "$T/first" "$T/json"
}
