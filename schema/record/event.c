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
