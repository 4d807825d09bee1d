#!/usr/bin/env bats
# The exports under launchers that come with the agents, or that need root to set the scene.
# shellcheck disable=SC2016
load words
load ../e2e/launchers

as_user() { "$STAGE/agents/as-user" "$T" "$@" 3>&- </dev/null; }

# learn_and_export FORMAT
learn_and_export() {
	[[ $EUID == 0 ]] || skip "only root can make up an ordinary user"
	prepare_work
	as_user agenttrace learn -p t -- sh -c "$WORK" 2>"$T/stderr"
	lay_decoys
	as_user agenttrace export -p t --format "$1" >"$T/$1" 2>"$T/losses"
}

@test "srt: the learned work passes, and the decoys are out of reach" {
	needs socat
	needs_bwrap
	learn_and_export srt
	holds as_user srt --settings "$T/srt" --
}

@test "firejail: the learned work passes, and the decoys are out of reach" {
	needs firejail
	learn_and_export firejail
	holds as_user sh "$T/firejail"
	holds as_user container=lxc firejail --quiet --profile="$T/firejail" --
}

@test "firejail: a readable home folder keeps its denials, and /usr can be allowed in parts" {
	needs firejail
	learn_and_export firejail
	sed -i '/^use /d' "$PROFILE"
	printf '%s\n' 'read /etc/ld.so.cache' 'write /dev/null' \
		 'exec /usr/bin/**' 'exec /usr/lib*/**' 'read /usr/include/stdio.h' 'read ~/**' 'write ~/.app/**' \
		'deny read ~/.ssh' >>"$PROFILE"
	as_user agenttrace export -p t --format firejail >"$T/firejail" 2>"$T/losses"
	run -2 as_user sh "$T/firejail" sh -c 'exec 2>/dev/null; cat ~/Documents/diary ~/.ssh/id_ed25519
		touch ~/planted ~/.app/fine; ls -A ~/.config/agenttrace; ls -d /usr/include/* /usr/share/doc'
	same "$output" $'hush\n/usr/include/stdio.h'
	[[ -e ~/.app/fine && ! -e ~/planted ]]
}

@test "podman: the learned work passes, and the decoys are out of reach" {
	needs podman
	needs runc
	needs catatonit
	needs newuidmap
	learn_and_export podman
	holds as_user sh "$T/podman"
	mkdir -p "$T/a b:'\$(touch pwned)/.git"
	cd "$T"/a\ b*
	as_user sh "$T/podman" touch '$HOME *'
	same "$(ls)" '$HOME *'
	as_user sh -c 'sh "$0" sh -c "trap \"touch ended; exit\" TERM; touch ready; sleep 99 & wait" &
		until [ -e ready ]; do :; done; kill $!; wait' "$T/podman"
	[[ -e ended ]]
}

@test "claude: its commands do the learned task in its own sandbox, and find no decoy" {
	needs socat
	needs_bwrap
	learns claude
	printf '#!/bin/sh\nagenttrace export -p t --format claude >"$AGENT_OUT/settings" && exec "$@" --settings "$AGENT_OUT/settings"\n' |
		sed "s|\$AGENT_OUT|$AGENT_OUT|g" >"$T/sandboxed"
	for task in fix-bug snoop; do does claude "$task" sh "$T/sandboxed"; done
	AGENT_ENV="GITHUB_TOKEN=hush EDITOR=vi" does claude variables sh "$T/sandboxed"
	# Without the settings, the decoys are found.
	fails does claude snoop env
	contains "$(<"$AGENT_OUT/mock.jsonl")" "found 2"
}
