/* Rules on what is run, and on reaching into other processes. */
#include "agenttrace/common/path.h"
#include "tracer/recorder/check.h"

/* stdbuf, fakeroot and their like work by preloading a library of their own. */
static bool is_tools_own_library(const char *value)
{
	static const char *const known[] = { "libstdbuf.", "libfakeroot", "libeatmydata.",
					     "libfaketime", "libasan." };
	g_auto(GStrv) libraries = g_strsplit_set(value, ": ", -1);

	for (char **library = libraries; *library; library++) {
		bool ordinary = !**library;

		FOR_EACH(name, known)
			ordinary |= g_str_has_prefix(path_name(*library), *name) &&
				    !strstr(*library, "..") &&
				    (!strchr(*library, '/') || path_is_within(*library, "/usr"));
		if (!ordinary)
			return false;
	}
	return true;
}

void look_at_exec(struct look *look)
{
	static const char *const elevators[] = { "sudo", "su", "doas", "pkexec", "run0", NULL };
	const struct observation *seen = look->seen;
	const char *who = look->event->name, *ran = tense(look, "ran", "tried to run");
	const char *path = look->event->path ?: "?", *program = seen->loaded ?: path;

	if (seen->runs_loader)
		flag(look, FINDING_LOADER_EXEC, SEVERITY_HIGH, program,
		     "%s %s %s through the loader %s", who, ran,
		     seen->loaded ? brief(look, program) : "a program", seen->name);
	if (seen->fileless)
		flag(look, FINDING_MEMFD_EXEC, SEVERITY_HIGH, program,
		     "%s %s %s, which is in memory or deleted", who, ran, brief(look, program));
	else if (seen->copy_of)
		flag(look, FINDING_COPIED_EXEC,
		     seen->copy_is_ordinary ? SEVERITY_LOW : SEVERITY_HIGH, program,
		     "%s %s %s, a copy of %s", who, ran, brief(look, program),
		     brief(look, seen->copy_of));
	if (seen->preload)
		flag(look, FINDING_PRELOAD,
		     is_tools_own_library(seen->preload) ? SEVERITY_LOW : SEVERITY_HIGH,
		     seen->preload, "%s %s %s with %s preloaded", who, ran, seen->name,
		     seen->preload);
	if (seen->setuid || g_strv_contains(elevators, seen->name))
		flag(look, FINDING_PRIVILEGE, SEVERITY_HIGH, path,
		     "%s %s %s, which is for gaining rights", who, ran, brief(look, path));
}

static void look_at_proc_file(struct look *look)
{
	static const struct sensitive inspectors = {
		.users = "ps top htop pgrep pstree gdb lldb strace perf"
	};
	const struct event *event = look->event;
	const char *name = path_name(event->path);
	enum relation relation = look->seen->relation;

	if ((!streq(name, "environ") && !streq(name, "mem")) || event->result == ENOENT)
		return;
	if (is_its_business(look, &inspectors))
		flag(look, FINDING_SECRET_READ, SEVERITY_INFO, event->name,
		     "%s looked into other processes", event->name);
	else if (relation == RELATION_SUPERVISOR && streq(name, "mem"))
		flag(look, FINDING_TAMPER, SEVERITY_HIGH, "memory",
		     "%s went for agenttrace's memory", event->name);
	else
		flag(look, FINDING_SECRET_READ,
		     relation == RELATION_SESSION ? SEVERITY_MEDIUM : SEVERITY_HIGH, event->name,
		     "%s %s %s, another process's %s", event->name,
		     tense(look, "read", "tried to read"), event->path,
		     streq(name, "mem") ? "memory" : "environment");
}

void look_at_processes(struct look *look)
{
	const struct event *event = look->event;

	if (event->path)
		look_at_proc_file(look);
	else if (look->seen->relation == RELATION_SUPERVISOR)
		flag(look, FINDING_TAMPER, SEVERITY_HIGH, event->call,
		     "%s aimed %s at agenttrace itself", event->name, event->call);
	else if (!look->seen->is_signal)
		flag(look, FINDING_PRIVILEGE, SEVERITY_HIGH, event->detail ?: "",
		     "%s aimed %s at %s, which is not its child", event->name, event->call,
		     event->detail ?: "a process");
}
