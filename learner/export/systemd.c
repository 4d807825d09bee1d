/* A transient service of the user's own systemd. */
#include <inttypes.h>

#include "agenttrace/policy/project.h"
#include "learner/export/caveats.h"
#include "learner/export/root.h"

#define PROPERTY "--property="

static void add_bind(struct launch_plan *plan, const char *source, const char *target,
		     bool is_writable)
{
	plan_add_format(plan, PROPERTY "Bind%sPaths=%s:%s", is_writable ? "" : "ReadOnly", source,
			target);
}

static char *find_systemctl(const struct launch_plan *plan)
{
	return dirs_find_program(plan->model->policy->dirs, "systemctl");
}

static void add_limits(struct launch_plan *plan)
{
	const struct policy *policy = plan->model->policy;
	const struct rule *memory = policy->limits[RESOURCE_MEMORY];
	const struct rule *processes = policy->limits[RESOURCE_PROCESSES];

	if (memory) {
		plan_add_format(plan, PROPERTY "MemoryMax=%" PRIu64, memory->amount);
		/* By default, the whole service is stopped when one of its processes is killed. */
		PLAN_ADD(plan, PROPERTY "MemorySwapMax=0", PROPERTY "OOMPolicy=continue");
	}
	if (processes)
		plan_add_format(plan, PROPERTY "TasksMax=%" PRIu64, processes->amount);
	/* This also takes clone3 away, which can start a process in another cgroup, read-only or
	 * not. */
	if (policy_has_limits(policy))
		PLAN_ADD(plan, PROPERTY "RestrictNamespaces=~cgroup");
}

/* A service starts with the manager's variables, which may hold secrets too. */
static int add_variables(struct launch_plan *plan, struct error *err)
{
	g_autofree char *systemctl = find_systemctl(plan);
	g_autofree char *inherited =
		plan_ask(plan, (const char *[]){ systemctl, "--user", "show-environment", NULL });
	g_auto(GStrv) lines = g_strsplit(inherited ?: "", "\n", -1);

	if (!inherited && !plan->is_preview) {
		error_set(err, -ENOENT, "there is no service manager for this user");
		return error_hint(err, -ENOENT, "log in without su, or export as bwrap");
	}
	root_add_variables(plan, "--setenv");
	for (char **line = lines; *line; line++) {
		char *name = g_strdelimit(*line, "=", '\0');

		if (export_model_is_identifier(name) && !g_environ_getenv(plan->inner, name))
			plan_add_format(plan, PROPERTY "UnsetEnvironment=%s", name);
	}
	return 0;
}

/* The manager expands variables in all but the first word, unless each dollar sign is doubled. */
static void add_command(struct launch_plan *plan, char *const *words, bool *is_first)
{
	for (; *words; words++, *is_first = false) {
		GString *word = g_string_new(*words);

		if (!*is_first)
			g_string_replace(word, "$", "$$", 0);
		g_ptr_array_add(plan->words, g_string_free(word, FALSE));
	}
}

/* With a root directory, systemd looks only in the system's directories, and not on PATH. */
static char *find_program(const struct launch_plan *plan, struct error *err)
{
	const char *name = *plan->command;
	g_autofree char *found = plan->is_preview || strchr(name, '/')
					 ? g_strdup(name)
					 : g_find_program_in_path(name);

	if (found)
		return plan->is_preview ? g_steal_pointer(&found)
					: g_canonicalize_filename(found, plan->here);
	error_set(err, -ENOENT, "%s: command not found", name);
	error_hint(err, -ENOENT, "check its spelling and PATH, or give its path");
	return NULL;
}

static int prepare(struct launch_plan *plan, const char *program, struct error *err)
{
	static const struct rooted rooted = { "systemd", "[ :%\"'\\\\[:cntrl:]]", NULL, add_bind };
	g_autofree char *command = find_program(plan, err);
	g_auto(GStrv) checks = NULL;
	bool is_first = true;

	plan_add_format(plan, "--unit=%s", plan->name);
	PLAN_ADD(plan, "--user", "--quiet", "--wait", "--collect", "--pty", "--pipe");

	g_autofree char *root = command ? root_build(plan, &rooted, err) : NULL;

	if (!root || add_variables(plan, err) < 0 ||
	    root_checks(plan, !plan->model->uses_network, &checks, err) < 0)
		return -EINVAL;
	plan_add_format(plan, PROPERTY "RootDirectory=%s", root);
	plan_add_format(plan, PROPERTY "WorkingDirectory=%s", plan->here);
	PLAN_ADD(plan, PROPERTY "PrivateUsers=yes", PROPERTY "MountAPIVFS=yes",
		 PROPERTY "PrivateDevices=yes", PROPERTY "PrivateIPC=yes",
		 PROPERTY "ProtectControlGroups=yes", PROPERTY "ProtectKernelTunables=yes",
		 PROPERTY "NoNewPrivileges=yes", PROPERTY "CapabilityBoundingSet=");
	if (!plan->model->uses_network)
		PLAN_ADD(plan, PROPERTY "PrivateNetwork=yes");
	add_limits(plan);
	PLAN_ADD(plan, "--");
	add_command(plan, checks, &is_first);
	add_command(plan, (char *[]){ command, NULL }, &is_first);
	add_command(plan, plan->command + 1, &is_first);
	return 0;
}

static pid_t find_command(const struct launch_plan *plan, const char *program, pid_t launcher)
{
	g_autofree char *systemctl = find_systemctl(plan);

	return plan_ask_for_pid(plan,
				(const char *[]){ systemctl, "--user", "show", "--property=MainPID",
						  "--value", plan->name, NULL });
}

static const struct launcher systemd = { "systemd-run", "systemd",    NULL,
					 prepare,	find_command, .hides_signals = true };

const struct format format_systemd = {
	.name = "systemd",
	.write = script_write,
	.launcher = &systemd,
	.has_comments = true,
	.unsupported = { &unsupported_by_scripts, &unsupported_by_mounts,
			 &unsupported_by_shared_network },
	.general_caveats = { CAVEAT_LOST, CAVEAT_SOCKETS,
			     "/sys can be read, and /dev/shm is shared",
			     "Your other processes can be seen and signalled" },
};
