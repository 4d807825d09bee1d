/* From records to rules. */
#pragma once

#include "agenttrace/policy/decide.h"
#include "agenttrace/schema/record.h"

enum grant_kind {
	GRANT_PACK,
	GRANT_PACK_HOST, /* a login host or a registry */
	GRANT_PERSONAL,
	GRANT_OTHER_PROJECT,
	GRANT_NETWORK,
	GRANT_KIND_COUNT,
};

/* What a merge did, for the user. The lists hold lines of text. */
struct lesson {
	bool is_new;
	GPtrArray *grants[GRANT_KIND_COUNT]; /* the parts of added that deserve a look */
	GPtrArray *added;		     /* rules */
	GPtrArray *left_out;		     /* "RULE (why)" */
	GPtrArray *own_secrets;
	bool saw_sandbox;
};

#define AUTO_LESSON __attribute__((cleanup(lesson_clear)))
void lesson_clear(struct lesson *lesson);

/*
 * Adds to the profile at @path, or creates it, so that it allows what the session did and what the
 * next one will. Fails with -EPERM, and changes nothing, if that session wrote to the profile.
 * With @is_exact, an agent gets no toolchain that it did not use, and no host that it did not
 * reach.
 */
int learn_from(struct record *record, const char *path, bool is_exact, struct lesson *ret,
	       struct error *err);

/*
 * The profile to learn @argv under, which is not saved: the one at @path, if any, with the packs
 * and variables that the session could come to get.
 */
int learn_prepare(const char *path, const struct dirs *dirs, char *const *argv,
		  struct profile **ret, struct error *err);

/* Refusals that have one cure, or one cause. */
struct refusal {
	char *example; /* "read ~/notes" */
	bool has_others;
	int64_t calls;
	char *who;		 /* "cat, git: 3 calls" */
	const char *programs[4]; /* the first few of them; ends with NULL */
	char *rule;   /* what would allow them, widened as the learner would; NULL if nothing can */
	char *reason; /* what stands in the way, or why that rule needs thought; may be NULL */
};

struct refusals {
	GPtrArray *groups; /* those with a reason first */
	int64_t calls;
	int64_t probes; /* harmless ones, which are in no group and not among the calls */
	bool saw_sandbox;
};

#define AUTO_REFUSALS __attribute__((cleanup(refusals_clear)))
void refusals_clear(struct refusals *refusals);

int refusals_read(struct record *record, struct refusals *ret, struct error *err);
/* Its rule and its reason, as one line. */
char *refusal_advice(const struct refusal *refusal);

/* A rule that could be added, for the user to accept or not. */
struct offer {
	const char *rule;
	const char *who;     /* "cat: 3 calls" */
	const char *caution; /* why it needs a choice of its own, or NULL */
};

typedef bool offer_chooser(const struct offer *offer, void *data);

/* Where new rules go. */
struct allowing {
	const char *profile; /* its path */
	bool is_for_project; /* they hold only in this project */
	bool is_for_session; /* the profile is left alone */
	offer_chooser *choose;
	void *data;
	GPtrArray *added; /* gets a copy of each struct rule, to rule_free() */
};

/*
 * Offers a rule for each of the session's refusals that the profile still would refuse, and for
 * each variable that it withholds. Adds the accepted ones, with the rules that they call for.
 */
int allow_refusals(struct record *record, const struct allowing *allowing, struct error *err);
/* The same for one refusal. */
int allow_event(const struct session_info *session, const struct event *event,
		const struct allowing *allowing, struct error *err);
/* Adds @rule as it is. *@ret_caution says why it deserves thought, or is NULL. */
int allow_rule(const struct dirs *dirs, const struct rule *rule, const struct allowing *allowing,
	       const char **ret_caution, struct error *err);

/* live.c: puts @rules into force in a running session. */
int live_grant(const struct record *record, const GPtrArray *rules, struct error *err);
/*
 * In all that run under @profile. Returns how many, and names on stderr those that it cannot reach.
 */
int live_grant_to_all(const char *profile, const GPtrArray *rules);
/* For a rule that a running session cannot wholly take in, what stands in the way; else NULL. */
const char *live_fixed_at_start(const struct rule *rule);

/* migrate.c */
bool profile_needs_migration(const struct profile *profile);
/*
 * If the profile needs it, adds a line to @changes for each change, and sets *@ret_copy to the path
 * where the old one is kept.
 */
int profile_migrate(const char *path, const struct dirs *dirs, GPtrArray *changes, char **ret_copy,
		    struct error *err);

/*
 * The rule for an OP and a TARGET as a user types them, where a path may be relative or hold
 * symlinks. With @as_pattern its stars are wildcards, and it is abbreviated for a profile,
 * and a directory stands for its content too.
 */
int rule_from_arguments(const struct dirs *dirs, const char *op, const char *target,
			bool as_pattern, struct rule **ret, struct error *err);
/* The same for a credential, whose @source is a variable's name or a path. */
int credential_from_arguments(const struct dirs *dirs, const char *source, const char *endpoint,
			      struct rule **ret, struct error *err);
