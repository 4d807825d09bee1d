#include "tracer/judge/own_state.h"

#include <fcntl.h>

#include "agenttrace/common/files.h"
#include "agenttrace/schema/marks.h"

/* NULL, with errno set, if there is no such file. */
static char *key_of(const struct dirs *dirs, const char *entry)
{
	g_autofree char *identity = file_identity(AT_FDCWD, entry, NULL);

	/* The number of a device can change at a restart. */
	return identity ? g_strconcat(dirs->project ?: "", strchr(identity, ' '), NULL) : NULL;
}

bool own_state_is_claimed_or_free(const struct dirs *dirs, const char *entry)
{
	g_autofree char *key = key_of(dirs, entry);

	return key ? mark_exists(dirs->state, MARK_MADE, key) : errno == ENOENT;
}

void own_state_claim(const struct dirs *dirs, const char *entry)
{
	g_autofree char *key = key_of(dirs, entry);

	if (key)
		mark_make(dirs->state, MARK_MADE, key);
}
