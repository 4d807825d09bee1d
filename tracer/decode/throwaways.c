#include "tracer/decode/throwaways.h"

#include <fcntl.h>

#include "agenttrace/common/path.h"
#include "agenttrace/schema/tmp_owners.h"

/* An empty file, which is all that sessions need to share. */
static char *mark_of(const struct throwaways *throwaways, const char *entry)
{
	g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, entry, -1);

	return g_build_filename(throwaways->dirs->state, "pointed-to", name, NULL);
}

static bool is_kept(const struct throwaways *throwaways, const char *entry)
{
	g_autofree char *mark = mark_of(throwaways, entry);

	return access(mark, F_OK) == 0;
}

static char *entry_of(const struct throwaways *throwaways, const char *path)
{
	FOR_EACH(directory, throwaways->private) {
		const char *rest = path_after(path, *directory);

		if (rest)
			return *rest ? g_strndup(path, (size_t)(strchrnul(rest + 1, '/') - path))
				     : NULL;
	}
	if (!dirs_is_temporary(throwaways->dirs, path) ||
	    (throwaways->tmp_owners && !tmp_is_claimed_or_free(throwaways->tmp_owners, path)))
		return NULL;
	return dirs_scratch_entry(path);
}

char *throwaway_entry(const struct throwaways *throwaways, const char *path)
{
	const struct dirs *dirs = throwaways->dirs;
	g_autofree char *entry =
		path_is_within(path, dirs->project) ? NULL : entry_of(throwaways, path);

	/* A /tmp/.git would be the repository of all in /tmp. */
	if (!entry || g_ascii_strcasecmp(path_name(entry), ".git") == 0 ||
	    path_is_within(dirs->home, entry) || is_kept(throwaways, entry))
		return NULL;
	return g_steal_pointer(&entry);
}

bool is_throwaway(const struct throwaways *throwaways, const char *path)
{
	g_autofree char *entry = throwaway_entry(throwaways, path);

	return entry != NULL;
}

int throwaway_keep(const struct throwaways *throwaways, const char *entry)
{
	g_autofree char *mark = mark_of(throwaways, entry);
	g_autofree char *directory = g_path_get_dirname(mark);

	mkdir(directory, 0700);

	AUTO_CLOSE int fd = or_errno(open(mark, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));

	return MIN(fd, 0);
}
