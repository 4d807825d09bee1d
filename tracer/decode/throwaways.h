/*
 * A repository among the session's temporary files is its own business: a test may give it hooks.
 * That ends for good, in later sessions too, once something that is not temporary points there.
 * Any thread may call these.
 */
#pragma once

#include "agenttrace/common/dirs.h"

struct throwaways {
	const struct dirs *dirs;
	const char *private[2]; /* the command's TMPDIR and cache, free of symlinks; may be NULL */
	struct tmp_owners *tmp_owners; /* NULL without a profile, where all of /tmp counts */
};

/* The entry of a temporary directory that makes @path throwaway, to g_free(); or NULL. */
char *throwaway_entry(const struct throwaways *throwaways, const char *path);
bool is_throwaway(const struct throwaways *throwaways, const char *path);
/* Notes that something points into @entry. Returns -errno on failure. */
int throwaway_keep(const struct throwaways *throwaways, const char *entry);
