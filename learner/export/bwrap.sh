# shellcheck shell=sh disable=SC2154,SC2317
# Follows script.sh in the script that bwrap.c writes, which defines terminal_filter.

option() { printf '%s\0' "$@" >&8; }
system() { option --proc /proc --dev /dev --tmpfs /tmp; }
place() {
	case $1 in
	*bind) option "--$1" "$2" "$2" ;;
	private) option --tmpfs "$2" ;;
	folder) option --dir "$2" ;;
	link) capture readlink -- "$2" && option --symlink "$output" "$2" ;;
	mask) if [ -d "$2" ]; then option --tmpfs "$2" --remount-ro "$2"; else option --ro-bind /dev/null "$2"; fi ;;
	esac
}

prepare bwrap bubblewrap "$@"
exec 8>"$scratch/options"
option --unshare-all --die-with-parent --chdir "$here"
[ "$network" = no ] || option --share-net
lay_out
terminal_filter >"$scratch/filter"
exec 8<"$scratch/options" 9<"$scratch/filter"
rm -rf -- "$scratch"
scratch=''

# Ctrl-C reaches bwrap too, and would kill it before the command could handle it. So this shell and
# bwrap ignore it, and env restores the default for the command.
if within "$shown" /usr/bin/env && /usr/bin/env --default-signal=INT true 2>/dev/null; then
	trap '' INT QUIT
	set -- /usr/bin/env --default-signal=INT,QUIT -- "$@"
fi
set -- bwrap --args 8 --seccomp 9 -- "$@"

# The command can read bwrap's environment in /proc/1/environ, so unset these before bwrap starts.
withheld=$(variables withheld)
set -f
IFS=$newline
for name in $withheld; do set -- -u "$name" "$@"; done
finish env "$@"
