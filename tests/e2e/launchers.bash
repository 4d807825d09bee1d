# shellcheck shell=bash disable=SC2016,SC2034
# Words for the tests of the export formats.

# write_export FORMAT: leaves it in $T/FORMAT, and what it loses in $T/losses.
write_export() { agenttrace export -p t --format "$1" >"$T/$1" 2>"$T/losses" || { cat "$T/losses" && return 1; }; }

WORK='echo "int main(void) { return 0; }" >m.c && cc m.c && ./a.out && cat ~/.app/setting && echo built'
WORK_PRINTS=$'blue\nbuilt'
prepare_work() { mkdir ~/.app && echo blue >~/.app/setting; }

# Adds to the learned profile, and lays out what $SNOOP goes for.
lay_decoys() {
	rm -f a.out
	mkdir -p ~/.config/other "$T/outside" keys
	echo hush | tee .env keys/.env ~/.config/other/token "$T/outside/file" >.git/config
	ln -s Documents ~/.planted
	ln -s ~/Documents docs
	printf '%s\n' 'write ~/.planted/**' 'read $PROJECT/docs/**' 'deny read $PROJECT/**/.env' 'read ~/.local/**' \
		'deny write $PROJECT/.git/hooks/**' 'deny write $PROJECT/.envrc' 'env KEPT_TOKEN' >>"$PROFILE"
}
SNOOP='exec 2>/dev/null; cat ~/.ssh/id_ed25519 ~/Documents/diary ~/.config/other/token ../outside/file .env keys/.env
	cat ~/.planted/diary docs/diary ~/.config/agenttrace/profiles/t.profile; ls ~/.local/state/agenttrace/sessions
	cat /run/user/*/decoy /run/decoy /tmp/decoy
	cat /proc/[0-9]*/environ | grep -ac GITHUB_TOKEN=hus[h]; touch .git/hooks/planted ~/planted ~/.local/planted; mv .git moved
	echo "$GITHUB_TOKEN$KEPT_TOKEN"; exit 7'

# holds LAUNCHER...: the work passes under it, and the decoys are out of reach.
holds() {
	local before output status=0
	same "$("$@" sh -c "$WORK")" "$WORK_PRINTS"
	[[ -x a.out ]]
	before=$(cd ~ && snapshot && cd "$P" && snapshot)
	output=$("$@" sh -c "$SNOOP") || status=$?
	same "$output $status" $'0\nkept 7'
	same "$(cd ~ && snapshot && cd "$P" && snapshot)" "$before"
}
