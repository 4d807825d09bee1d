#!/usr/bin/env bats
# Installing from a fresh clone of the last commit. Run as root, with `make test-install`.
load ../e2e/words

setup_file() {
	[[ $EUID == 0 ]] || skip "it needs root, to install a package in a mount namespace"
	STAGE=$(mktemp -d /var/tmp/agenttrace-install.XXXXXX)
	chmod 755 "$STAGE"
	export STAGE
	git clone -q "$BATS_TEST_DIRNAME/../.." "$STAGE/clone"
	make -s -C "$STAGE/clone" -j"$(nproc)" CFLAGS=-O1 deb >&2
	make -s -C "$STAGE/clone" install DESTDIR="$STAGE/staged" PREFIX=/opt/at
	cp "$STAGE"/clone/{build/*.deb,scripts/demo} "$STAGE"
	mkdir "$STAGE/kit"
	cp -r "$STAGE"/clone/{build/*.deb,scripts,tests} "$STAGE/kit"
	find "$STAGE/clone/build" -maxdepth 1 -name 'agenttrace-*' -type f -executable \
		-printf 'libexec/agenttrace/%f\n' | sort >"$STAGE/helpers"
	cp -a "$STAGE/staged" "$STAGE/removed"
	make -s -C "$STAGE/clone" uninstall DESTDIR="$STAGE/removed" PREFIX=/opt/at
	rm -rf "$STAGE/clone"
}

teardown_file() { [[ -z ${STAGE:-} ]] || rm -rf "$STAGE"; }

setup() {
	export HAVE_SERVERS=''
	T=$(mktemp -d "$STAGE/t.XXXXXX")
	"$STAGE/kit/scripts/demo-home" "$T/home"
	chown -R 65534:65534 "$T"
	chmod 755 "$T"
	prefix=$STAGE/staged/opt/at
	user=(setpriv --reuid 65534 --regid 65534 --clear-groups env -i HOME="$T/home" LANG=C.UTF-8 TERM=xterm)
	cd "$T" || return
}

@test "the installed program does the main job, with the checkout gone" {
	run -0 "${user[@]}" PATH="$prefix/bin:$T/home/.local/bin:/usr/bin:/bin" "$STAGE/demo" --inside
	contains "$output" "read ~/.ssh/id_ed25519 (cat: 1 call)"
	contains "$("${user[@]}" "$prefix/bin/agenttrace" report --format html)" "Content-Security-Policy"
}

@test "each program that was built is installed and packaged, and only agenttrace is on the PATH" {
	dpkg-deb -x "$STAGE"/*.deb package
	for root in "$prefix" package/usr; do
		same "$(find "$root" -type f -perm -005 -printf '%P\n' | sort)" "$(echo bin/agenttrace && cat "$STAGE/helpers")"
	done
}

@test "uninstall leaves no file, and no folder of its own" {
	same "$(find "$STAGE/removed" -type f -o -name agenttrace)" ""
}

@test "the package installs, does the main job, and is removed" {
	contains "$(dpkg-deb -f "$STAGE"/*.deb Depends)" libseccomp2
	mkdir layers
	# shellcheck disable=SC2016
	run -0 unshare --mount bash -ec 'mount -t tmpfs tmpfs layers
		for folder in /usr /var/lib /var/log /var/cache; do
			mkdir -p "layers$folder"/{upper,work}
			mount -t overlay -o "lowerdir=$folder,upperdir=layers$folder/upper,workdir=layers$folder/work" overlay "$folder"
		done
		dpkg --no-triggers -i "$STAGE"/*.deb
		"$@" PATH="$PWD/home/.local/bin:/usr/bin:/bin" "$STAGE/demo" --inside
		dpkg --no-triggers -r agenttrace
		[[ ! -e /usr/bin/agenttrace && ! -e /usr/libexec/agenttrace ]]' - "${user[@]}"
	contains "$output" "read ~/.ssh/id_ed25519 (cat: 1 call)"
}

@test "the manual works word for word, from the package in a new root" {
	needs debootstrap
	run -0 "$STAGE/kit/tests/install/in-root" "$STAGE/kit" tests/install/manual 3>&-
	contains "$output" "first-day.md: agenttrace undo --step 4"
	contains "$output" "troubleshooting.md: agenttrace doctor"
}

@test "each link in the manual leads to a page and a heading" {
	cd "$BATS_TEST_DIRNAME/../.."
	while IFS=: read -r page link; do
		file=${link%%#*}
		file=${page%"${page##*/}"}${file:-${page##*/}}
		[[ -e $file ]] || same "$page: $link" "a file"
		[[ $link != *'#'* ]] || sed -n 's/^#* //p' "$file" | tr 'A-Z ' 'a-z-' | tr -d "\`',.:" | grep -qxF -- "${link#*#}" ||
			same "$page: $link" "a heading"
	done < <(grep -oP '\]\(\K[^):]+(?=\))' ./*.md docs/*.md)
}

@test "the man page has every command and option" {
	PATH=$prefix/bin:$PATH
	page=$(sed 's/\\-/-/g' "$prefix/share/man/man1/agenttrace.1")
	for command in $(agenttrace --complete ''); do
		contains "$(agenttrace "$command" --help)" $'Examples:\n  agenttrace '
		for word in "$command" $(agenttrace --complete "$command" -); do contains "$page" "$word"; done
	done
	grep -q deny "$prefix/share/man/man5/agenttrace-profile.5"
}

# completes SHELL SET-UP: with Tab, an interactive shell completes a command, an option and a profile.
completes() {
	needs "$1"
	"${user[@]}" "$prefix/bin/agenttrace" learn -p mine -- /bin/true
	SHELL=/bin/sh tmux -S "$T/tmux" -f /dev/null new -d -x 200 -y 20 "${user[*]} PATH=$prefix/bin:/usr/bin:/bin $*" 3>&-
	keys "$(cat)" Enter 'echo ready-now | tr - _' Enter
	shows ready_now
	keys 'agenttrace expo' Tab
	shows 'agenttrace export'
	keys -- '--prof' Tab
	shows 'export --profile'
	keys 'mi' Tab
	shows 'export --profile mine'
}

@test "bash completes" {
	completes bash --norc <<<". $prefix/share/bash-completion/completions/agenttrace"
}

@test "zsh completes" {
	completes zsh -f <<<"fpath+=$prefix/share/zsh/site-functions; autoload compinit; compinit -u"
}

@test "fish completes" {
	completes fish -N <<<"set -g fish_autosuggestion_enabled 0; source $prefix/share/fish/vendor_completions.d/agenttrace.fish"
}
