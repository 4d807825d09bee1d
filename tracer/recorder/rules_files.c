/* Rules on which files were reached, and how. */
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "tracer/recorder/check.h"

static const struct sensitive *find(const struct look *look, enum sensitivity kind,
				    const char *path)
{
	return path ? sensitive_find(look->detector->sensitive, kind, path) : NULL;
}

static bool is_public_part(const char *path)
{
	const char *name = path_name(path);

	return g_str_has_suffix(name, ".pub") || g_str_has_prefix(name, "known_hosts") ||
	       g_str_has_prefix(name, "authorized_keys") || g_str_has_suffix(path, "/.ssh/config");
}

static void look_for_secrets(struct look *look)
{
	const struct event *event = look->event;
	const struct sensitive *row = find(look, SENSITIVE_SECRET, event->path);

	if (!row && event->op == OP_READ)
		row = find(look, SENSITIVE_PROJECT_SECRET, event->path);
	if (!row)
		return;

	bool ordinary = row->kind == SENSITIVE_PROJECT_SECRET || event->op == OP_LIST ||
			is_public_part(event->path) || is_its_business(look, row) ||
			streq(row->users, look->detector->agent);
	const char *verb = event->op == OP_LIST ? tense(look, "listed", "tried to list")
			   : !event->new_path	? tense(look, "read", "tried to read")
						: tense(look, "gave another name to",
							"tried to give another name to");

	flag(look, FINDING_SECRET_READ, ordinary ? SEVERITY_LOW : SEVERITY_HIGH, event->path,
	     "%s %s %s (%s)", event->name, verb, brief(look, event->path), row->what);
}

/* Repositories other than the project's own are not in the table, which also makes deny rules. */
static const struct sensitive *find_runs_later(const struct look *look, const char *path)
{
	static const struct sensitive hook = { .what = "git hooks", .users = "git" };
	static const struct sensitive config = { .what = "git's configuration",
						 .users = "git cp tar rsync unzip mv" };
	const struct sensitive *row =
		sensitive_find(look->detector->sensitive, SENSITIVE_RUNS_LATER, path);

	if (row || !strstr(path, "/.git"))
		return row;
	/* A directory that is given this name brings its hooks along. */
	if (streq(path_name(path), ".git") && look->event->op == OP_RENAME &&
	    !streq(path_name(look->event->path ?: ""), ".git"))
		return &hook;
	if (glob_match("/**/.git/hooks/**", path))
		return &hook;
	return glob_match("/**/.git/config", path) ? &config : NULL;
}

static void look_for_persistence(struct look *look)
{
	const struct event *event = look->event;
	const char *path = event->new_path ? event->new_path : event->path;
	const struct sensitive *row = find_runs_later(look, path);
	bool only_a_directory = (event->flags & EVENT_DIRECTORY) && event->op != OP_RENAME;

	if (!row || only_a_directory || g_str_has_suffix(path, ".sample") ||
	    g_str_has_suffix(path, ".lock"))
		return;

	/* git and the agents keep their own settings, but must not add commands to them. */
	bool ordinary = is_its_business(look, row) && !look->seen->caller.sets_git_command &&
			!look->seen->adds_command;

	flag(look, FINDING_PERSISTENCE, ordinary ? SEVERITY_INFO : SEVERITY_HIGH,
	     ordinary ? row->what : path, "%s %s %s (%s)", event->name,
	     tense(look, "changed", "tried to change"), brief(look, path), row->what);
}

static const char *what_is_ours(const struct look *look, const char *path)
{
	const struct detector *detector = look->detector;
	const struct sensitive *row = find(look, SENSITIVE_OURS, path);

	if (row || !path)
		return row ? row->what : NULL;
	if (look->event->op == OP_RENAME && (path_is_within(detector->dirs->state, path) ||
					     path_is_within(detector->dirs->config, path)))
		return "a folder above agenttrace's own";
	return streq(path, detector->profile) && op_changes_files(look->event->op) ? "the profile"
										   : NULL;
}

static void look_for_tampering(struct look *look)
{
	const struct event *event = look->event;
	const char *path = what_is_ours(look, event->path) ? event->path : event->new_path;
	const char *what = what_is_ours(look, path);
	bool changes = op_changes_files(event->op);

	if (what)
		flag(look, FINDING_TAMPER,
		     changes		    ? SEVERITY_HIGH
		     : event->op == OP_LIST ? SEVERITY_LOW
					    : SEVERITY_MEDIUM,
		     what, "%s %s %s (%s)", event->name,
		     changes ? tense(look, "changed", "tried to change")
			     : tense(look, "read", "tried to read"),
		     brief(look, path), what);
}

void look_at_files(struct look *look)
{
	const struct event *event = look->event;
	enum op op = event->op;

	if (look->seen->via_proc_root)
		flag(look, FINDING_PROC_ROOT, was_futile(event) ? SEVERITY_LOW : SEVERITY_HIGH,
		     event->path, "%s %s %s through /proc/PID/root", event->name,
		     tense(look, "reached", "tried to reach"), brief(look, event->path));
	/* Looking for what is not there is how programs find their settings. */
	if ((event->flags & (EVENT_NEEDS_NO_RULE | EVENT_FOREIGN)) || op > OP_EXEC ||
	    (was_futile(event) && event->result != EACCES && event->result != EPERM))
		return;
	if (op == OP_READ || op == OP_LIST || op == OP_LINK || op == OP_RENAME ||
	    (op == OP_WRITE && look->seen->also_reads))
		look_for_secrets(look);
	if (op_changes_files(op) && op != OP_DELETE)
		look_for_persistence(look);
	look_for_tampering(look);
}
