/* Which packs a profile should use. */
#pragma once

#include "learner/widener.h"

/* Whether one of the programs or directories in the pack's "toolchain" line is on this machine. */
bool toolchain_is_installed(const struct pack *pack, const struct dirs *dirs);

/* The toolchain's pack that allows @kind of access to @path, or replaces that cache; or NULL. */
const struct pack *toolchain_covering(struct widener *w, enum rule_kind kind, const char *path);
/* The same, but only if it was that toolchain that @use was for. */
const struct pack *toolchain_for_use(struct widener *w, const struct use *use, enum rule_kind need);

/*
 * Adds "use" lines to @edit, and their packs to @chosen: those of the toolchains that the session
 * used. A coding @agent's next task can be anything, so unless @is_exact it gets all that are
 * installed.
 */
void toolchains_choose(const struct session_info *session, const struct usage *usage,
		       const struct pack *agent, bool is_exact, struct profile_edit *edit,
		       GPtrArray *chosen);
/* Adds the lines for @agent, which may be NULL, and for every toolchain that is installed. */
void toolchains_assume(const struct dirs *dirs, const struct pack *agent,
		       struct profile_edit *edit);
