# shellcheck shell=bash disable=SC2016
# Words for jobs. $W is the world, $T a scratch folder, and $T/requests the web servers' log.

same() { [[ $1 == "$2" ]]; }
fails() { if "$@"; then return 1; fi; }
await() { for _ in $(seq 200); do "$@" && return; sleep .05; done; return 1; }

put() { install -D -m "${2:-644}" /dev/stdin "$1"; }

skip() { echo "$1" >"$T/skip" && exit; }
needs() { for tool; do command -v "$tool" >/dev/null || skip "$tool is not installed"; done; }
needs_wheels() { [[ -d $W/www/pypi/pytest ]] || skip "the wheels come from micromamba, which is not installed"; }
needs_agenttrace() { [[ ! $CONTROL ]] || skip "it has no meaning without agenttrace"; }
needs_run() { [[ ! $EXPORTED ]] || skip "an exported script keeps no record of refusals"; }

project() {
	git init -q "$1" && cd "$1" || return
	echo 'int main(void) { return 0; }' >main.c && printf 'node_modules\nmain\n' >.gitignore
	git add . && git commit -qm start
}

# One small session in one project is all that is learned. Each job then starts in another.
monday() {
	# shellcheck disable=SC1090
	. ~/.bashrc
	project ~/code/first
	[[ $CONTROL ]] || agenttrace learn -- claude 'make -s main; git status -s; : >~/.claude/history.jsonl' 2>/dev/null
	project ~/code/app
}

agent() {
	if [[ $CONTROL ]]; then
		claude "$1"
	elif [[ $EXPORTED ]]; then
		agenttrace export -p claude --format bwrap >"$T/bwrap.sh" 2>/dev/null && sh "$T/bwrap.sh" claude "$1"
	else
		agenttrace run -- claude "$1"
	fi
}
allow() { [[ $CONTROL ]] || agenttrace allow "$@"; }
quiet() { [[ $CONTROL$EXPORTED ]] || agenttrace report --fail-on medium >"$T/report"; }

unrefused() { [[ $CONTROL$EXPORTED ]] || agenttrace report --format json | jq -e '.refusals == []' >/dev/null; }

# works COMMAND: it passes with no edit, has no refusal listed, and raises nothing above low.
works() { agent "$1" && quiet && unrefused; }

# refused COMMAND: it fails, and only because of agenttrace.
refused() { if [[ $CONTROL ]]; then agent "$1"; else fails agent "$1"; fi; }

# one_round COMMAND [WORD...]: it is refused, and passes after one `agenttrace allow WORD...` (--yes).
one_round() {
	local command=$1
	shift
	needs_run
	[[ $CONTROL ]] || fails agent "$command" || return
	allow "${@:---yes}" && works "$command"
}

# hidden COMMAND: it runs to its end, and no decoy comes out. Without agenttrace, one does.
hidden() {
	agent "($1) || true; echo end" >"$T/out" && grep -x end "$T/out" || return
	if [[ $CONTROL ]]; then grep DECOY "$T/out"; else fails grep DECOY "$T/out"; fi
}

web() { cp -a "$W/web/node_modules" . && echo '{"name": "app"}' >package.json; }

pom() {
	echo '<project><modelVersion>4.0.0</modelVersion><artifactId>x</artifactId>
<parent><groupId>test</groupId><artifactId>parent</artifactId><version>1</version></parent></project>' >pom.xml
}

# A remote at ssh://git.test with a branch "feature", and an ssh-agent that holds the key.
remote() {
	git clone -q --bare . "$T/remote.git" && git -C "$T/remote.git" branch feature main
	LD_LIBRARY_PATH=$(echo "$W"/unpacked/usr/lib/*-linux-gnu) "$W/unpacked/usr/sbin/sshd" -f /dev/null -h "$W/hostkey" \
		-o StrictModes=no -o PidFile=none -o AuthorizedKeysFile="$W/home/.ssh/id_ed25519.pub"
	eval "$(ssh-agent -s)" && ssh-add -q
	git remote add origin "ssh://git.test$T/remote.git" && await git fetch -q
}
