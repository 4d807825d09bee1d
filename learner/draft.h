/* The lines that are about to be added to a profile. */
#pragma once

#include "agenttrace/policy/decide.h"
#include "agenttrace/schema/tmp_owners.h"
#include "learner/widen.h"

struct proposal {
	enum section section;
	struct rule *rule;
	char *line;
	char *glob;	 /* absolute; NULL unless the rule is on paths */
	const char *why; /* interned; may be NULL */
	struct tally tally;
	GPtrArray *symlinks; /* chains, as in struct use */
	bool is_registry;
	bool dropped;
};

struct draft {
	struct widener *widener;
	const struct policy *policy; /* the profile as it stands */
	GPtrArray *proposals;
	GHashTable *by_line;
	GPtrArray *own_secrets;
	const char *command; /* the name of the one that is being learned, or NULL */
	const char *only_in; /* the project that the rules are for, as a pattern; or NULL */
	struct tmp_owners *tmp_owners;
	bool from_refusals; /* the user asked for these, even if they had commented them out */
};

struct draft *draft_new(struct widener *widener);
void draft_free(struct draft *draft);
typedef struct draft Draft;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)

/* @target is as a profile has it. Returns NULL if no rule can say that. */
struct proposal *draft_add(struct draft *draft, enum section section, enum rule_kind kind,
			   bool deny, const char *target, const char *why);
/* Proposes what the session used, and the profile neither allows nor denies. */
void draft_add_usage(struct draft *draft);
/* Proposes the hosts that the tools of @packs get their packages from. */
void draft_add_registries(struct draft *draft, const GPtrArray *packs);
/* Drops the proposals that others cover. */
void draft_reduce(struct draft *draft);
/* Adds the symlinks and the denials that the remaining proposals call for. */
void draft_complete(struct draft *draft);

/* Adds the proposals that @edit does not mention yet, and drops the others. */
void draft_apply(struct draft *draft, struct profile_edit *edit);

/* For implied_rules.c. */
struct decision draft_decide(const struct draft *draft, enum rule_kind kind, const char *path);
bool proposal_allows_paths(const struct proposal *proposal);
/* Those proposals, by their patterns. */
struct glob_index *draft_index_allowing(const struct draft *draft);
/*
 * Whether @glob is all of a shared temporary directory. An exported sandbox replaces that with an
 * empty one, so a file in it that the session needs must keep a rule of its own.
 */
bool draft_is_temporary_tree(const char *glob);
