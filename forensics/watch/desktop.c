#include "forensics/watch/desktop.h"

#include "agenttrace/common/text.h"
#include "agenttrace/policy/project.h"

enum {
	LONGEST_TEXT = 200,
};

void desktop_notify(const struct dirs *dirs, const char *program, const char *wants)
{
	bool has_desktop = g_getenv("DISPLAY") || g_getenv("WAYLAND_DISPLAY") ||
			   g_getenv("DBUS_SESSION_BUS_ADDRESS");
	g_autofree char *notifier = has_desktop ? dirs_find_program(dirs, "notify-send") : NULL;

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
