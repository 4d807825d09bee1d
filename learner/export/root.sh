# shellcheck shell=sh disable=SC2154,SC2317
# Follows script.sh for launchers that take a root directory, and sort the mounts themselves.
# Their part defines bind, stop, and $unfit: a pattern for the paths that they would misread.

# option WORD...: keeps each in a variable of its own, so that no name is ever parsed.
count=0 options=''
option() {
	while [ $# -gt 0 ]; do
		count=$((count + 1))
		eval "word_$count=\$1" && shift
		options="$options \"\$word_$count\""
	done
}
check_fit() {
	# shellcheck disable=SC2254
	case $1 in / | $unfit | *[[:cntrl:]]*) die "$launcher cannot take the path $1: rename it, or export as bwrap" ;; esac
}

placed='' covered=''
system() { place private /tmp; }
place() { placed="$1 $2/./$placed"; }
# Sees the last thing placed first, and drops what a later mount covers.
build() {
	kind=${1%% *} path=${1#* }
	if within "$covered" "$path"; then return; fi
	mkdir -p -- "$root${path%/*}"
	case $kind in
	private) mkdir -p -- "$root$path" && chmod 1777 -- "$root$path" ;;
	folder) mkdir -p -- "$root$path" ;;
	link) cp -PT -- "$path" "$root$path" ;;
	*) mount_point "$kind" "$path" ;;
	esac
}
mount_point() {
	check_fit "$2"
	covered=$covered$2/./
	if [ -d "$2" ]; then
		empty=$scratch/folder && mkdir -p -- "$root$2"
	else
		empty=$scratch/file && : >"$root$2"
	fi
	if [ "$1" = mask ]; then bind ro-bind "$empty" "$2"; else bind "$1" "$2" "$2"; fi
}
build_root() {
	root=$scratch/root
	check_fit "$root"
	mkdir -- "$scratch/folder" "$root" "$root/dev" "$root/etc" "$root/proc" "$root/run" "$root/sys"
	: >"$scratch/file"
	lay_out
	each build "$placed"
}
# What stop knows this launch by.
launch_name() { echo "agenttrace-$$-${scratch##*.}"; }
# Unlike bwrap, these launchers outlive us, so they must be told of a signal that we get. A shell
# runs a trap only between commands or in wait, so the launcher goes in the background, where the
# shell would take its input away and have it ignore Ctrl-C.
attend() {
	{ command exec 9<&0; } 2>/dev/null || exec 9</dev/null
	if env --default-signal=INT true 2>/dev/null; then set -- env --default-signal=INT,QUIT "$@"; fi
	"$@" <&9 9<&- &
	launched=$! stopped='' ended=0
	trap '' INT QUIT
	trap 'stopped=129; stop' HUP
	trap 'stopped=143; stop' TERM
	wait "$launched" || ended=$?
	until wait; do :; done
	return "${stopped:-$ended}"
}
