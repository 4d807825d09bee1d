/* Before and after a session: finding the command, reserving its record, and ending as it did. */
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "agenttrace/common/helpers.h"
#include "agenttrace/policy/workspace.h"
#include "agenttrace/schema/record.h"
#include "tracer/launch/launch.h"

enum {
	FEWEST_DESCRIPTORS = 96,
};

static const char *const mode_names[] = { "record", "learn", "learn", "run", "dry-run" };

static int find_program(const char *name, char **ret, struct error *err)
{
	bool is_path = strchr(name, '/');

	*ret = is_path ? g_strdup(name) : g_find_program_in_path(name);
	if (!*ret) {
		error_set(err, 0, "%s: command not found", name);
		return error_hint(err, EXIT_NOT_FOUND,
				  "check its spelling and PATH, or give its path");
	}

	int r = g_file_test(*ret, G_FILE_TEST_IS_DIR) ? -EISDIR : or_errno(access(*ret, X_OK));

	if (r == 0)
		return 0;
	error_errno(err, r, "cannot run %s", name);
	return r == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static void describe_session(const struct trace_options *options, struct session_info *info)
{
	const struct dirs *dirs = options->dirs;
	struct utsname system;

	uname(&system);
	info->mode = g_strdup(mode_names[options->mode]);
	info->command = g_strdupv(options->command);
	info->cwd = getcwd(NULL, 0);
	info->dirs = (struct dirs){ g_strdup(dirs->home), g_strdup(dirs->project),
				    g_strdup(dirs->state), g_strdup(dirs->config) };
	info->profile = g_strdup(options->profile);
	info->kernel = g_strdup_printf("%s %s", system.release, system.machine);
	info->keeps_copies = !options->keep_nothing;
	info->began = g_get_real_time();
}

static int check_descriptor_limit(struct error *err)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) < 0 ||
	    (files.rlim_cur >= FEWEST_DESCRIPTORS / 2 && files.rlim_max >= FEWEST_DESCRIPTORS))
		return 0;
	error_set(err, 0, "cannot supervise with a limit of %ju open files",
		  (uintmax_t)files.rlim_cur);
	return error_hint(err, EXIT_TROUBLE,
			  "raise it with ulimit -n; each live process of the command takes one");
}

static bool find_helpers(struct launch *launch, struct error *err)
{
	for (enum helper helper = 0; helper < HELPER_COUNT; helper++) {
		launch->helpers[helper] = helper_find(helper, err);
		if (!launch->helpers[helper])
			return false;
	}
	return true;
}

static int prepare_limits(struct launch *launch, struct error *err)
{
	const struct policy *policy = launch->options->policy;

	if (launch->options->mode != TRACE_RUN || !policy_has_limits(policy) ||
	    limited_open(policy->limits, policy->dirs, &launch->limited, err) == 0)
		return 0;

	g_autofree char *cure = g_strdup(err->hint);

	error_prefix(err, 0, "cannot hold the limits in %s: ", policy->profile->path);
	return error_hint(err, EXIT_TROUBLE,
			  "%s. `agenttrace doctor` checks that. Or take the limit lines out", cure);
}

int trace_command(const struct trace_options *options, struct trace_outcome *ret, struct error *err)
{
	struct launch launch = { .options = options,
				 .limited = NOT_LIMITED,
				 .environment = trace_mode_refuses(options->mode)
							? workspace_environment(options->policy)
							: g_get_environ() };
	int status = check_descriptor_limit(err)
			     ?: find_program(options->command[0], &launch.program, err);
	AUTO_CLOSE int cache = -1;

	*ret = (struct trace_outcome){ 0 };
	if (status == 0 && !find_helpers(&launch, err))
		status = EXIT_TROUBLE;
	status = status ?: prepare_limits(&launch, err);
	if (status == 0 && options->policy &&
	    workspace_prepare(options->policy,
			      options->mode == TRACE_LEARN ? FACT_SET_TO_LEARN : FACT_SET,
			      &launch.environment, &cache, err) < 0)
		status = EXIT_TROUBLE;
	if (status == 0 && network_prepare(options, &launch.environment, &launch.network, err) < 0)
		status = EXIT_TROUBLE;
	if (status == 0 && records_reserve(&launch.record, &launch.info.id, err) < 0)
		status = EXIT_TROUBLE;
	if (status == 0) {
		describe_session(options, &launch.info);
		status = foreground_run(&launch, ret, err);
	}
	limited_close(&launch.limited);
	session_info_clear(&launch.info);
	network_clear(&launch.network);
	g_strfreev(launch.environment);
	FOR_EACH(helper, launch.helpers)
		g_free(*helper);
	g_free(launch.record);
	g_free(launch.program);
	return status;
}

int trace_exit_status(const struct trace_outcome *outcome)
{
	FOR_EACH(helper, outcome->helpers)
		if (*helper > 0)
			waitpid(*helper, NULL, 0);
	if (!WIFSIGNALED(outcome->status))
		return WEXITSTATUS(outcome->status);

	/* A shell leaves a loop on Ctrl-C only if its child really died of the signal. */
	int fatal = WTERMSIG(outcome->status);
	sigset_t none;

	prctl(PR_SET_DUMPABLE, 0);
	signal(fatal, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	raise(fatal);
	return 128 + fatal;
}
