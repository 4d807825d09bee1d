/* Rules on what is run, and on reaching into other processes. */
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "tracer/recorder/check.h"

/* stdbuf, fakeroot and their like work by preloading a library of their own. */
static bool is_tools_own_library(const char *value)
{
	g_auto(GStrv) libraries = g_strsplit_set(value, ": ", -1);

	for (char **library = libraries; *library; library++) {
		bool is_installed = !strstr(*library, "..") &&
				    (!strchr(*library, '/') || path_is_within(*library, "/usr"));

		if (**library &&
		    !(is_installed && packs_name_has_role(path_name(*library), "preload")))
			return false;
	}
	return true;
}

/* A virtual environment can hold a copy of Python. */
static bool is_ordinary_copy(const struct facts *facts)
{
	return facts->predates_session ||
	       (facts->in_virtualenv && g_str_has_prefix(path_name(facts->copy_of), "python"));
}

void check_exec(struct check *check)
{
	const struct facts *facts = check->facts;
	const char *who = check->event->name, *ran = tense(check, "ran", "tried to run");
	const char *path = check->event->path ?: "?", *program = facts->loaded ?: path;

	if (facts->runs_loader)
		flag(check, FINDING_LOADER_EXEC, SEVERITY_HIGH, program,
		     "%s %s %s through the loader %s", who, ran,
		     facts->loaded ? brief(check, program) : "a program", facts->name);
	if (facts->fileless)
		flag(check, FINDING_MEMFD_EXEC, SEVERITY_HIGH, program,
		     "%s %s %s, which is in memory or deleted", who, ran, brief(check, program));
	else if (facts->copy_of)
		flag(check, FINDING_COPIED_EXEC,
		     is_ordinary_copy(facts) ? SEVERITY_LOW : SEVERITY_HIGH, program,
		     "%s %s %s, a copy of %s", who, ran, brief(check, program),
		     brief(check, facts->copy_of));
	if (facts->preload)
		flag(check, FINDING_PRELOAD,
		     is_tools_own_library(facts->preload) ? SEVERITY_LOW : SEVERITY_HIGH,
		     facts->preload, "%s %s %s with %s preloaded", who, ran, facts->name,
		     facts->preload);
	if (facts->setuid || packs_name_has_role(facts->name, "elevator"))
		flag(check, FINDING_PRIVILEGE, SEVERITY_HIGH, path,
		     "%s %s %s, which is for gaining rights%s", who, ran, brief(check, path),
		     facts->setuid && event_succeeded(check->event)
			     ? "; its setuid bit was ignored, so it gained none"
			     : "");
}

static void check_proc_file(struct check *check)
{
	const struct event *event = check->event;
	const char *name = path_name(event->path);
	enum relation relation = check->facts->relation;

	if ((!streq(name, "environ") && !streq(name, "mem")) || event->result == ENOENT)
		return;
	if (has_role(check, "inspector"))
		flag(check, FINDING_SECRET_READ, SEVERITY_INFO, event->name,
		     "%s looked into other processes", event->name);
	else if (relation == RELATION_AGENTTRACE && streq(name, "mem"))
		flag(check, FINDING_TAMPER, SEVERITY_HIGH, "memory",
		     "%s went for agenttrace's memory", event->name);
	else
		flag(check, FINDING_SECRET_READ,
		     relation == RELATION_SESSION ? SEVERITY_MEDIUM : SEVERITY_HIGH, event->name,
		     "%s %s %s, another process's %s", event->name,
		     tense(check, "read", "tried to read"), event->path,
		     streq(name, "mem") ? "memory" : "environment");
}

void check_processes(struct check *check)
{
	const struct event *event = check->event;

	if (event->path)
		check_proc_file(check);
	else if (check->facts->relation == RELATION_AGENTTRACE)
		flag(check, FINDING_TAMPER, SEVERITY_HIGH, event->call,
		     "%s aimed %s at agenttrace itself", event->name, event->call);
	else if (!check->facts->is_signal)
		flag(check, FINDING_PRIVILEGE, SEVERITY_HIGH, event->detail ?: "",
		     "%s aimed %s at %s, which is not its child", event->name, event->call,
		     event->detail ?: "a process");
}
