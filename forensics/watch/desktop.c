#include "forensics/watch/desktop.h"

#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"

enum {
	LONGEST_TEXT = 200,
};

/* PATH may lead through the project, where the session could have put one of its own. */
static char *find_notifier(const struct dirs *dirs)
{
	g_auto(GStrv) folders = g_strsplit(g_getenv("PATH") ?: "", ":", -1);

	for (char **folder = folders; *folder; folder++) {
		g_autofree char *path = g_build_filename(*folder, "notify-send", NULL);
		g_autofree char *real_folder =
			**folder == '/' ? path_resolve(*folder, NULL, NULL) : NULL;
		g_autofree char *real = real_folder ? path_resolve(path, NULL, NULL) : NULL;

		if (real && !path_is_within(*folder, dirs->project) &&
		    !path_is_within(real_folder, dirs->project) &&
		    !path_is_within(real, dirs->project) && access(real, X_OK) == 0)
			return g_steal_pointer(&real);
	}
	return NULL;
}

void desktop_notify(const struct dirs *dirs, const char *program, const char *wants)
{
	bool has_desktop = g_getenv("DISPLAY") || g_getenv("WAYLAND_DISPLAY") ||
			   g_getenv("DBUS_SESSION_BUS_ADDRESS");
	g_autofree char *notifier = has_desktop ? find_notifier(dirs) : NULL;

	if (!notifier)
		return;

	g_autofree char *line = g_strdup_printf("%s wants: %s", program, wants);
	g_autofree char *printable = text_printable(line);

	text_shorten(printable, LONGEST_TEXT);

	/* It reads backslashes as C does, and the desktop reads markup. */
	g_autofree char *markup = g_markup_escape_text(printable, -1);
	g_autoptr(GString) body = g_string_new(markup);

	g_string_replace(body, "\\", "\\\\", 0);
	g_spawn_async("/",
		      (char *[]){ notifier, "--app-name=agenttrace", "--",
				  "agenttrace has a question", body->str, NULL },
		      NULL, G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
		      NULL, NULL);
}
