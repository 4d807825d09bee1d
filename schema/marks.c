#include "agenttrace/schema/marks.h"

#include <fcntl.h>

static char *path_of(const char *state, enum mark kind, const char *key)
{
	static const char *const directories[] = {
		[MARK_POINTED_TO] = "pointed-to", [MARK_MADE] = "made"
	};
	g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);

	return g_build_filename(state, directories[kind], name, NULL);
}

bool mark_exists(const char *state, enum mark kind, const char *key)
{
	g_autofree char *path = path_of(state, kind, key);

	return access(path, F_OK) == 0;
}

int mark_make(const char *state, enum mark kind, const char *key)
{
	g_autofree char *path = path_of(state, kind, key);
	g_autofree char *directory = g_path_get_dirname(path);

	mkdir(directory, 0700);

	AUTO_CLOSE int fd = or_errno(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));

	return MIN(fd, 0);
}
