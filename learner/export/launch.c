#include "learner/export/launch.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>

#include "agenttrace/common/files.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/project.h"
#include "agenttrace/policy/workspace.h"
#include "learner/export/copies.h"
#include "learner/export/mount_plan.h"
#include "learner/export/placeholders.h"
#include "learner/export/uncovered.h"

#define SCRATCH_NAME "agenttrace-launch-XXXXXX"

void plan_add_words(struct launch_plan *plan, const char *const *words)
{
	for (; *words; words++)
		g_ptr_array_add(plan->words, g_strdup(*words));
}

void plan_add_format(struct launch_plan *plan, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_ptr_array_add(plan->words, g_strdup_vprintf(format, args));
	va_end(args);
}

bool plan_shows_program(const struct launch_plan *plan, const char *path)
{
	g_autofree char *real = path_resolve(path, NULL, NULL);

	return real && mount_list_shows(plan->list, real) && !any_holds(plan->list->hidden, real);
}

char *plan_ask(const struct launch_plan *plan, const char *const *argv)
{
	g_autofree char *output = NULL;
	int status;

	if (plan->is_preview || !*argv ||
	    !g_spawn_sync(NULL, (char **)argv, plan->outer, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
			  &output, NULL, &status, NULL) ||
	    status != 0)
		return NULL;
	return g_steal_pointer(&output);
}

pid_t plan_ask_for_pid(const struct launch_plan *plan, const char *const *argv)
{
	g_autofree char *output = plan_ask(plan, argv);

	return output ? (pid_t)MAX(strtol(output, NULL, 10), 0) : 0;
}

static void plan_mounts(struct launch_plan *plan, struct mount_list *list)
{
	plan->list = list;
	plan->mounts = mount_list_in_order(plan->list);
	plan->here = getcwd(NULL, 0) ?: g_strdup("/");
	plan->words = g_ptr_array_new_with_free_func(g_free);
	plan->kept_fds = g_array_new(FALSE, FALSE, sizeof(int));
}

static void plan_clear(struct launch_plan *plan)
{
	for (guint i = 0; plan->kept_fds && i < plan->kept_fds->len; i++)
		close(g_array_index(plan->kept_fds, int, i));
	g_clear_pointer(&plan->kept_fds, g_array_unref);
	g_clear_pointer(&plan->words, g_ptr_array_unref);
	g_clear_pointer(&plan->mounts, g_array_unref);
	g_strfreev(plan->outer);
	g_strfreev(plan->inner);
	g_free(plan->scratch);
	g_free(plan->name);
	g_free(plan->here);
}

#define AUTO_PLAN __attribute__((cleanup(plan_clear)))

GPtrArray *launch_preview(const struct export_model *model, struct mount_list *list,
			  struct error *err)
{
	const struct launcher *launcher = model->format->launcher;
	AUTO_PLAN struct launch_plan plan = {
		model,
		.command = (char *[]){ "COMMAND", NULL },
		.name = g_strdup(SCRATCH_NAME),
		.scratch = g_strdup("/tmp/" SCRATCH_NAME),
		.outer = g_new0(char *, 1),
		.inner = g_new0(char *, 1),
		.is_preview = true,
	};

	plan_mounts(&plan, list);
	if (launcher->prepare(&plan, launcher->program, err) < 0)
		return NULL;
	return g_steal_pointer(&plan.words);
}

/* The user's TMPDIR may be one that the command can write, and /tmp itself never is. */
static int make_scratch(struct launch_plan *plan, struct mount_list *list, struct error *err)
{
	g_autofree char *usual = path_resolve(g_get_tmp_dir(), NULL, NULL);
	bool is_safe = usual && !mount_list_shows(list, usual);
	g_autofree char *scratch = g_build_filename(is_safe ? usual : "/tmp", SCRATCH_NAME, NULL);

	if (!g_mkdtemp(scratch))
		return error_errno(err, -errno, "cannot make the folder %s", scratch);
	plan->name = g_path_get_basename(scratch);
	plan->scratch = g_steal_pointer(&scratch);
	return copies_make(plan->model, list, plan->scratch, err);
}

static char *find_launcher(const struct export_model *model, struct error *err)
{
	const struct launcher *launcher = model->format->launcher;
	const char *other =
		launcher->program_variable ? g_getenv(launcher->program_variable) : NULL;
	const char *name = other && *other ? other : launcher->program;
	char *path =
		strchr(name, '/') ? g_strdup(name) : dirs_find_program(model->policy->dirs, name);

	if (!path) {
		error_set(err, -ENOENT, "%s is missing, so the command was not started", name);
		error_hint(err, -ENOENT, "install the package %s",
			   name == other ? name : launcher->package);
	}
	return path;
}

int launch_command(const struct export_model *model, char **command, struct error *err)
{
	static const int handled[] = { SIGCHLD, SIGHUP,	 SIGINT,  SIGQUIT, SIGTERM,
				       SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE };
	AUTO_PLAN struct launch_plan plan = { model, .command = command,
					      .outer = workspace_environment(model->policy) };
	g_autofree char *program = find_launcher(model, err);
	AUTO_CLOSE int cache = -1;
	sigset_t signals, mask;

	plan.inner = g_strdupv(plan.outer);
	if (!program ||
	    workspace_prepare(model->policy, FACT_SET_IN_EXPORT, &plan.inner, &cache, err) < 0)
		return -EINVAL;

	/* From here on there is something to clean up. */
	sigemptyset(&signals);
	FOR_EACH(signal, handled)
		sigaddset(&signals, *signal);
	sigprocmask(SIG_BLOCK, &signals, &mask);
	signal(SIGCHLD, SIG_DFL);

	struct placeholders *placeholders = placeholders_make(model);
	g_autoptr(MountList) list = NULL;
	int r = mount_plan_make(model, &list, err);

	if (r == 0) {
		struct uncovered *uncovered = uncovered_note(model, list);

		r = make_scratch(&plan, list, err);
		plan_mounts(&plan, list);
		r = r ?: model->format->launcher->prepare(&plan, program, err);
		r = r ?: launch_and_attend(&plan, program, &signals, &mask, err);
		uncovered_check(uncovered);
	}
	placeholders_remove(placeholders);
	if (plan.scratch)
		tree_remove(AT_FDCWD, plan.scratch);
	return r;
}
