/* The session that a command means when none is named. */
#include "agenttrace/common/path.h"
#include "agenttrace/policy/project.h"
#include "cli/cli.h"

enum {
	LOOK_MICROSECONDS = 20000,
};

/* Outside git, a project is the folder that its session started in, with all below it. */
static bool is_of_this_project(const struct session_info *session, const struct dirs *dirs,
			       const char *here)
{
	g_autofree char *git = g_build_filename(dirs->project ?: "/", ".git", NULL);

	if (!session->dirs.project)
		return streq(session->cwd, here);
	return streq(session->dirs.project, dirs->project) || streq(session->cwd, here) ||
	       (path_is_within(here, session->dirs.project) &&
		!g_file_test(git, G_FILE_TEST_EXISTS));
}

static int explain_absence(bool has_others, struct error *err)
{
	if (has_others) {
		error_set(err, -ENOENT, "no session ran in this project");
		return error_hint(err, -ENOENT, "name one; `agenttrace sessions` lists their ids");
	}
	error_set(err, -ENOENT, "there are no sessions yet");
	return error_hint(err, -ENOENT, "record one with: agenttrace record -- COMMAND");
}

int cli_open_newest(session_test *is_wanted, bool may_fall_back, struct record **ret,
		    struct error *err)
{
	g_autoptr(GPtrArray) paths = records_list();
	g_autofree char *here = getcwd(NULL, 0);
	g_autoptr(Record) elsewhere = NULL;
	AUTO_DIRS struct dirs dirs = { 0 };

	if (here)
		dirs_find(NULL, &dirs, err);
	for (guint i = paths->len; i-- > 0;) {
		g_autoptr(Record) record = NULL;

		if (!records_is_named_as_one(paths->pdata[i]))
			continue;

		int r = record_open(paths->pdata[i], &record, err);

		/* It may be the one that is meant, and an older one must not pass for it. */
		if (r < 0 && !is_wanted && !elsewhere)
			return r;
		if (r < 0 || (is_wanted && !is_wanted(record_info(record))))
			continue;
		if (here && is_of_this_project(record_info(record), &dirs, here)) {
			*ret = g_steal_pointer(&record);
			return 0;
		}
		if (!elsewhere)
			elsewhere = g_steal_pointer(&record);
	}
	if (!elsewhere || !may_fall_back)
		return explain_absence(elsewhere, err);
	*ret = g_steal_pointer(&elsewhere);
	return 0;
}

static bool is_running(const struct session_info *session)
{
	return session->running;
}

int cli_open_running(const char *session, struct record **ret, struct error *err)
{
	if (session)
		return cli_open_record(session, ret, err);
	if (cli_open_newest(is_running, true, ret, err) == 0)
		return 0;
	if (!isatty(STDOUT_FILENO))
		return cli_open_newest(NULL, true, ret, err);
	say("no session is running; waiting for the next");
	while (cli_open_newest(is_running, true, ret, err) < 0)
		g_usleep(LOOK_MICROSECONDS);
	return 0;
}
