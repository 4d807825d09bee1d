/* From one thing that was used to the rule that should cover it, judged by what the thing is. */
#pragma once

#include "learner/widener.h"

struct widened {
	enum section section;
	enum rule_kind kind;
	char *glob;	      /* absolute, "host:port" or a pack; NULL if no rule is called for */
	const char *left_out; /* why it must not be added unasked; interned; may be NULL */
};

struct widened widen(struct widener *widener, const struct use *use, enum rule_kind need);

/* refused.c: the same for what was refused, which always calls for a rule. */
struct widened widen_refused(struct widener *widener, const struct use *use, enum rule_kind need);
/* What follows the keyword in the profile. */
char *widened_target(const struct widener *widener, const struct use *use,
		     const struct widened *rule);

struct widened widened_exact(enum section section, enum rule_kind kind, const char *path);
struct widened widened_tree(enum section section, enum rule_kind need, const char *directory);

/* Marks @rule as not to be added unasked. The reason is @why and @what, joined. */
struct widened widened_leave_out(struct widened rule, const char *why, const char *what);

/* peers.c */
struct widened widen_endpoint(const struct use *use, enum rule_kind need);
struct widened widen_socket(struct widener *widener, const struct use *use, enum rule_kind need);

/* temporary.c: the pattern for a name that will differ next time, or NULL if @use is none. */
char *widen_temporary_name(const struct widener *widener, const struct use *use);
