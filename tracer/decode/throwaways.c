#include "tracer/decode/throwaways.h"

#include "agenttrace/common/path.h"
#include "agenttrace/schema/marks.h"
#include "agenttrace/schema/tmp_owners.h"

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
	    path_is_within(dirs->home, entry) || mark_exists(dirs->state, MARK_POINTED_TO, entry))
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
	return mark_make(throwaways->dirs->state, MARK_POINTED_TO, entry);
}
