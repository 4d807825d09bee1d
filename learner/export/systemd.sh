# shellcheck shell=sh disable=SC2034,SC2154,SC2317
# Follows root.sh in the script for systemd-run.

launcher=systemd unfit='*[\ :%\"'\''\\]*'
property() { for setting; do option "--property=$setting"; done; }
bind() { if [ "$1" = ro-bind ]; then property "BindReadOnlyPaths=$2:$3"; else property "BindPaths=$2:$3"; fi; }
stop() { systemctl --user --no-block stop "$(launch_name)" || :; }

prepare systemd-run systemd "$@"
check_fit "$here"
option "--unit=$(launch_name)" --user --quiet --wait --collect --pty --pipe
build_root
property "RootDirectory=$root" "WorkingDirectory=$here" PrivateUsers=yes MountAPIVFS=yes PrivateDevices=yes \
	PrivateIPC=yes ProtectControlGroups=yes ProtectKernelTunables=yes NoNewPrivileges=yes CapabilityBoundingSet=
[ "$network" = yes ] || property PrivateNetwork=yes

# A service starts with the manager's variables, which may hold secrets too.
passed=$(variables passed)
for name in $passed; do option "--setenv=$name"; done
inherited=$(systemctl --user show-environment) || die "there is no service manager for this user: log in, or export as bwrap"
for name in $(printf '%s\n' "$inherited" | sed -n 's/^\([A-Za-z_][A-Za-z0-9_]*\)=.*/\1/p'); do
	case $newline$passed$newline in *"$newline$name$newline"*) ;; *) property "UnsetEnvironment=$name" ;; esac
done

# The manager expands variables in a command's arguments, unless each dollar sign is doubled.
double_dollars() { printf '%s\n' "$1" | sed 's/\$/$$/g'; }
option -- "$1"
shift
for argument; do capture double_dollars "$argument" && option "$output"; done
eval "set -- $options"
finish attend systemd-run "$@"
