/* Which hosts a toolchain gets its packages from, as the user has set it up. */
#pragma once

#include "agenttrace/common/dirs.h"
#include "agenttrace/schema/pack.h"

typedef void registry_visitor(const char *endpoint, const char *why, void *data);

/*
 * Visits "host:port" for each registry of the installed tools of @packs. It runs those that have to
 * be asked, outside any project, and never one that a session could have planted.
 */
void registries_each(const GPtrArray *packs, const struct dirs *dirs, registry_visitor *visit,
		     void *data);
