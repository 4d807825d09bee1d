/* podman, which needs no image when it is given a root directory; and docker, which does. */
#include <inttypes.h>

#include "agenttrace/common/path.h"
#include "learner/export/caveats.h"
#include "learner/export/root.h"

static void add_bind(struct launch_plan *plan, const char *source, const char *target,
		     bool is_writable)
{
	PLAN_ADD(plan, "--mount");
	plan_add_format(plan, "type=bind,source=%s,target=%s%s", source, target,
			is_writable ? "" : ",readonly");
}

static void add_limits(struct launch_plan *plan)
{
	const struct rule *memory = plan->model->policy->limits[RESOURCE_MEMORY];
	const struct rule *processes = plan->model->policy->limits[RESOURCE_PROCESSES];

	if (memory) {
		plan_add_format(plan, "--memory=%" PRIu64, memory->amount);
		/* This one counts memory and swap together. */
		plan_add_format(plan, "--memory-swap=%" PRIu64, memory->amount);
	}
	if (processes)
		plan_add_format(plan, "--pids-limit=%" PRIu64, processes->amount);
}

static int prepare(struct launch_plan *plan, const char *program, struct error *err)
{
	const struct rooted rooted = { path_name(program), "[,\"[:cntrl:]]", "/etc/hostname",
				       add_bind };
	const char *image = g_environ_getenv(plan->outer, "AGENTTRACE_IMAGE");
	bool is_podman = streq(rooted.name, "podman"), has_image = image && *image;
	g_auto(GStrv) checks = NULL;

	if (!is_podman && !has_image) {
		error_set(err, -EINVAL, "%s needs an image", rooted.name);
		return error_hint(err, -EINVAL, "set AGENTTRACE_IMAGE");
	}
	PLAN_ADD(plan, "run", "--name", plan->name, "--rm", "--interactive", "--init", "--cap-drop",
		 "ALL", "--security-opt", "no-new-privileges", "--workdir", plan->here, "--network",
		 plan->model->uses_network ? "host" : "none");
	/* SELinux keeps a container from the user's files unless they are relabelled, which changes
	 * them. */
	PLAN_ADD(plan, "--security-opt", "label=disable");
	if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		PLAN_ADD(plan, "--tty");
	if (is_podman)
		PLAN_ADD(plan, "--http-proxy=false");
	if (!is_podman)
		plan_add_format(plan, "--user=%u:%u", getuid(), getgid());
	else if (getuid() != 0)
		PLAN_ADD(plan, "--userns=keep-id");
	add_limits(plan);
	root_add_variables(plan, "--env");

	g_autofree char *root = root_build(plan, &rooted, err);

	if (!root || root_checks(plan, false, &checks, err) < 0)
		return -EINVAL;
	PLAN_ADD(plan, has_image ? "--entrypoint=" : "--rootfs", "--", has_image ? image : root);
	plan_add_words(plan, (const char *const *)checks);
	plan_add_words(plan, (const char *const *)plan->command);
	return 0;
}

/* That is the container's init, which passes signals on. */
static pid_t find_command(const struct launch_plan *plan, const char *program, pid_t launcher)
{
	return plan_ask_for_pid(plan,
				(const char *[]){ program, "inspect", "--format={{.State.Pid}}",
						  plan->name, NULL });
}

static const struct launcher podman = { "podman", "podman", "AGENTTRACE_ENGINE", prepare,
					find_command };

const struct format format_podman = {
	.name = "podman",
	.write = script_write,
	.launcher = &podman,
	.has_comments = true,
	.unsupported = { &unsupported_by_scripts, &unsupported_by_mounts,
			 &unsupported_by_shared_network },
	.general_caveats = { CAVEAT_LOST, CAVEAT_SOCKETS, "Most of /sys can be read" },
};
