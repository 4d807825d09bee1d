#include "agenttrace/schema/event.h"

const char *const op_names[OP_COUNT] = {
	"read", "list", "write",   "create", "delete", "rename", "link",
	"attr", "exec", "connect", "listen", "dns",    "other",
};
const char *const verdict_names[VERDICT_COUNT] = { "allow", "deny", "would-deny" };
const char *const severity_names[SEVERITY_COUNT] = { "info", "low", "medium", "high" };

int name_index(const char *const *names, int count, const char *name)
{
	for (int i = 0; i < count; i++)
		if (streq(names[i], name))
			return i;
	return -1;
}

void session_info_clear(struct session_info *info)
{
	g_free(info->id);
	g_free(info->mode);
	g_strfreev(info->command);
	g_free(info->cwd);
	dirs_clear(&info->dirs);
	g_free(info->profile);
	g_strfreev(info->secret_variables);
	g_free(info->kernel);
	*info = (struct session_info){ 0 };
}

static char *shown_path(const struct dirs *dirs, const char *path)
{
	return dirs ? dirs_abbreviate(dirs, path) : g_strdup(path);
}

char *event_target(const struct dirs *dirs, const struct event *event)
{
	if (event->op == OP_DNS && event->host)
		return g_strdup(event->host);
	if (event->addr)
		return endpoint_format(event->host ?: event->addr, event->port);

	g_autofree char *path =
		event->path ? shown_path(dirs, event->path) : g_strdup(event->raw_path);
	g_autofree char *new_path = event->new_path ? shown_path(dirs, event->new_path) : NULL;

	if (event->op == OP_OTHER)
		return g_strstrip(g_strjoin(" ", event->call ?: "", path ?: event->detail, NULL));
	return g_strjoin(" -> ", path ?: event->detail ?: "?", new_path, NULL);
}

char *event_describe(const struct dirs *dirs, const struct event *event)
{
	g_autofree char *target = event_target(dirs, event);

	if (event->op == OP_OTHER)
		return g_steal_pointer(&target);
	return g_strconcat(event->op == OP_DNS ? "look up" : op_names[event->op], " ", target,
			   NULL);
}
