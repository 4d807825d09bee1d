/* The scripts for launchers that take a root directory: podman and systemd. They share root.sh. */
#include "learner/export/script.h"

EMBED(root_runtime, "learner/export/root.sh");
EMBED(podman_runtime, "learner/export/podman.sh");
EMBED(systemd_runtime, "learner/export/systemd.sh");

static int write_script(const struct export_model *model, GString *out, const char *launcher,
			const char *part)
{
	script_begin(out, model, launcher);
	script_append_part(out, root_runtime);
	script_append_part(out, part);
	return 0;
}

static int write_podman(const struct export_model *model, GString *out, struct error *err)
{
	return write_script(model, out, "podman", podman_runtime);
}

static int write_systemd(const struct export_model *model, GString *out, struct error *err)
{
	return write_script(model, out, "systemd", systemd_runtime);
}

const struct format format_podman = {
	.name = "podman",
	.write = write_podman,
	.unsupported = { &unsupported_by_scripts, &unsupported_by_mounts,
			 &unsupported_by_shared_network },
	.general_warnings = { WARNING_SOCKETS, "Most of /sys can be read." },
};

const struct format format_systemd = {
	.name = "systemd",
	.write = write_systemd,
	.unsupported = { &unsupported_by_scripts, &unsupported_by_mounts,
			 &unsupported_by_shared_network },
	.general_warnings = { WARNING_SOCKETS, "/sys can be read, and /dev/shm is shared.",
			      "Your other processes can be seen and signalled." },
};
