# shellcheck shell=sh disable=SC2034,SC2154,SC2317
# Follows root.sh in the script for podman and docker.

launcher=${AGENTTRACE_ENGINE:-podman} unfit='*[,"]*'
bind() {
	case $1 in ro-bind) access=,readonly ;; *) access='' ;; esac
	option --mount "type=bind,source=$2,target=$3$access"
}
# Signalled just after the container starts, podman 4.3 exits and leaves it running.
stop() { "$launcher" kill --signal TERM "$(launch_name)" >/dev/null 2>&1 || kill "$launched" 2>/dev/null || :; }

prepare "$launcher" "${launcher##*/}" "$@"
option run --name "$(launch_name)" --rm --interactive --init
option --cap-drop ALL --security-opt no-new-privileges --workdir "$here"
# SELinux keeps a container from the user's files unless they are relabelled, which would change them.
option --security-opt label=disable
if [ -t 0 ] && [ -t 1 ]; then option --tty; fi
if [ "$network" = yes ]; then option --network host; else option --network none; fi
case ${launcher##*/} in
podman)
	option --http-proxy=false
	[ "$(id -u)" = 0 ] || option --userns keep-id
	;;
*)
	[ -n "${AGENTTRACE_IMAGE:-}" ] || die "$launcher needs an image: set AGENTTRACE_IMAGE"
	option --user "$(id -u):$(id -g)"
	;;
esac
IFS=$newline
for name in $(variables passed); do option --env "$name"; done
build_root
if [ -n "${AGENTTRACE_IMAGE:-}" ]; then option --entrypoint '' -- "$AGENTTRACE_IMAGE"; else option --rootfs -- "$root"; fi
eval "set -- $options \"\$@\""
finish attend "$launcher" "$@"
