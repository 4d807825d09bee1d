# shellcheck shell=sh disable=SC2034,SC2154,SC2317
# What all exported scripts share: at each launch, it works out what the command is to see.
# script.c defines denials, binds and the patterns for variables. The launcher's part defines system
# and place, and calls prepare, lay_out and finish. Each thing placed covers those before it.

# The rest is the same for every profile.
set -eu
newline='
'
warn() { printf '%s: %s\n' "${0##*/}" "$*" | tr -d '\000-\011\013-\037' >&2; }
die() { warn "$@" && exit 125; }

# Sets $output to what a command prints. $(...) would drop newlines that end a name.
capture() {
	output=$("$@" && echo .) || return
	output=${output%??}
}

# Lists of paths end each one with /./, which no path holds.
shown='' writable='' frozen='' hidden='' pinned='' made='' absent='' linked=''
listed() { case /./$1 in */./"$2"/./*) ;; *) return 1 ;; esac }
each() {
	todo=$2
	while [ -n "$todo" ]; do
		item=${todo%%/./*} todo=${todo#*/./}
		"$1" "$item"
	done
}
within() {
	up=$2
	while [ -n "$up" ]; do
		if listed "$1" "$up"; then return; fi
		up=${up%/*}
	done
	listed "$1" /
}
has_link() {
	up=$1
	while [ -n "$up" ]; do
		if [ -L "$up" ]; then return; fi
		up=${up%/*}
	done
	return 1
}
is_name() { case $1/ in */./* | */../*) return 1 ;; esac }

# As in agenttrace, the project is the work tree around us, else this directory; never the home.
holds_home() { case $home/ in "${1%/}"/*) ;; *) return 1 ;; esac }
# Sets $up to the work tree at or above a directory.
work_tree() {
	up=$1
	until holds_home "$up"; do
		case $up in /tmp | /var/tmp | /dev/shm) break ;; esac
		if [ -e "$up/.git" ] || [ -L "$up/.git" ]; then return; fi
		up=${up%/*}
	done
	return 1
}
find_project() {
	capture realpath -- "${AGENTTRACE_PROJECT:-.}"
	project=$output
	if [ -z "${AGENTTRACE_PROJECT:-}" ] && work_tree "$project"; then project=$up; fi
	if holds_home "$project"; then
		warn "this folder is too wide to be the project, so its rules grant nothing"
		project=/dev/null/project
	fi
}
# A session can turn a directory of its project into a symlink, and wait for the user to go there.
check_way_here() {
	way=$PWD
	while [ -n "$way" ]; do
		if [ -L "$way" ] && work_tree "${way%/*}" && capture realpath -- "$up"; then
			case $here/ in "$output"/*) ;; *) die "$way leads out of a project; if you mean that, cd -P ." ;; esac
		fi
		way=${way%/*}
	done
}
# A session can make a subdirectory look like a project by putting .git there. So the denials are
# applied for each work tree around the project too.
all_denials() {
	innermost=$project
	[ ! -f "$project/.git" ] || read_only "$project/.git"
	denials
	while work_tree "${project%/*}"; do project=$up && denials; done
	project=$innermost
}

private() { [ "$1" = /tmp ] || place private "$1"; }
link() {
	if [ -L "$1" ] && ! has_link "${1%/*}" && ! listed "$linked" "$1" && ! within "$shown" "$1"; then
		place link "$1"
		linked=$linked$1/./
	fi
}
folder() { for path; do [ ! -d "$path" ] || has_link "$path" || ! is_name "$path" || place folder "$path"; done; }

# A symlink is recreated and never followed: an earlier session may have planted it.
share() {
	mode=$1 shape=$2
	shift 2
	for path; do
		is_name "$path" || continue
		if has_link "$path" || within "$hidden" "$path"; then link "$path" && continue; fi
		[ -e "$path" ] || continue
		if [ "$shape" = file ] && [ -d "$path" ]; then folder "$path" && continue; fi
		if [ "$mode" = read ] || within "$frozen" "$path"; then how=ro-bind; else how=bind; fi
		[ "$how" = ro-bind ] || writable=$writable$path/./
		case $path in /dev/*) how=dev-bind ;; esac
		place "$how" "$path"
		shown=$shown$path/./
		[ "$path" != / ] || system
	done
}
read_file() { share read file "$@"; }
read_tree() { share read tree "$@"; }
write_file() {
	case $1 in *\**) ;; *) [ -e "$1" ] || warn "$1 does not exist, so what is written to it is lost" ;; esac
	share write file "$@"
}
# A directory must exist to be bound. One that we made is removed again if it stays empty.
write_tree() {
	case $1 in *\** | /dev/null/*) ;; *) [ -e "$1" ] || has_link "$1" || make_folder "$1" ;; esac
	share write tree "$@"
}
make_folder() {
	[ -e "${1%/*}/" ] || make_folder "${1%/*}"
	if mkdir -m 700 -- "$1" 2>/dev/null; then made=$1/./$made; fi
}
remove_if_empty() { rmdir -- "$1" 2>/dev/null || :; }

deny() {
	list=$1
	shift
	for path; do
		is_name "$path" || continue
		if [ ! -e "$path" ]; then absent=$absent$path/./ && continue; fi
		if has_link "$path"; then capture realpath -- "$path" && path=$output; fi
		if [ "$list" = hidden ]; then hidden=$hidden$path/./; else frozen=$frozen$path/./; fi
	done
}
hide() { deny hidden "$@"; }
read_only() { deny frozen "$@"; }
search() {
	[ -d "$2" ] || return 0
	found=$(cd "$2" && find . -path "$3" -prune -exec sh -c \
		'for p; do printf "%s/./" "${p#.}"; done' sh {} + 2>/dev/null) || :
	while [ -n "$found" ]; do
		"$1" "$2${found%%/./*}"
		found=${found#*/./}
	done
}

# A mount point cannot be renamed, so this keeps the way to a denied path in place.
pin() {
	if [ -z "$1" ] || ! within "$writable" "$1" || listed "$pinned" "$1"; then return; fi
	pin "${1%/*}"
	if listed "$writable" "$1" || within "$frozen" "$1" || within "$hidden" "$1"; then return; fi
	place bind "$1"
	pinned=$pinned$1/./
}
pin_above() { pin "${1%/*}"; }
freeze() { if within "$writable" "$1"; then place ro-bind "$1"; fi; }
mask() {
	if ! within "$shown" "$1" || within "$hidden" "${1%/*}"; then return; fi
	place mask "$1"
}
check_absent() {
	if [ -e "$1" ] && within "$writable" "$1"; then warn "the command created $1, which the profile denies"; fi
}

# variables withheld|passed: their names, one a line.
variables() {
	awk -v kept="$kept_variables" -v denied="$denied_variables" -v names="$secret_names" \
		-v plain="$plain_names" -v values="$secret_values" -v wanted="$1" 'BEGIN {
		for (name in ENVIRON)
			if (name ~ denied || (name !~ kept && ((toupper(name) ~ names && toupper(name) !~ plain) ||
				(ENVIRON[name] !~ "^/[^=@ ]*$" && toupper(ENVIRON[name]) ~ values)))) {
				if (wanted == "withheld") print name
			} else if (wanted == "passed" && name ~ /^[A-Za-z_][A-Za-z0-9_]*$/) print name
	}'
}

clean_up() {
	if [ -d "$scratch" ]; then chmod -R u+rwX -- "$scratch" 2>/dev/null || :; fi
	rm -rf -- "$scratch"
	each remove_if_empty "$made"
}
# prepare PROGRAM PACKAGE COMMAND...
prepare() {
	[ $# -gt 2 ] || die "usage: sh $0 COMMAND..."
	command -v "$1" >/dev/null || die "$1 is missing: install the package $2"
	capture realpath -- "$HOME" && home=$output
	capture realpath . && here=$output
	check_way_here
	find_project
	scratch=$(mktemp -d)
	trap clean_up EXIT
}
lay_out() {
	all_denials
	system
	link "${HOME%/}"
	binds
	place folder "$home"
	place folder "$here"
	each pin_above "$frozen$hidden"
	each freeze "$frozen"
	each mask "$hidden"
	capture realpath -- "$0"
	if within "$writable" "$output" && ! within "$frozen" "$output"; then
		warn "the command can rewrite this script, which next runs outside the sandbox: move it"
	fi
}
# finish COMMAND...: runs it, and ends as it ended.
finish() {
	status=0
	"$@" || status=$?
	each remove_if_empty "$made"
	each check_absent "$absent"
	exit "$status"
}
