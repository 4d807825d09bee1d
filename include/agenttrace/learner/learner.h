/* From records to rules. */
#pragma once

#include "agenttrace/policy/decide.h"
#include "agenttrace/schema/record.h"

/* What a merge did, for the user. The lists hold lines of text. */
struct lesson {
	bool is_new;
	int rules;	     /* allowing rules in the profile now */
	GPtrArray *added;    /* rules */
	GPtrArray *left_out; /* "RULE: why" */
	GPtrArray *own_secrets;
	bool saw_sandbox;
};

#define AUTO_LESSON __attribute__((cleanup(lesson_clear)))
void lesson_clear(struct lesson *lesson);

/*
 * Adds to the profile at @path, or creates it, so that it allows what the session did and what the
 * next one will. Fails with -EPERM, and changes nothing, if that session wrote to the profile.
 */
int learn_from(struct record *record, const char *path, struct lesson *ret, struct error *err);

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

/*
 * Offers a rule for each of the session's refusals that the profile at @path still would refuse,
 * and adds the accepted ones, with the denials that they call for. @added gets a copy of each
 * struct rule, to rule_free().
 */
int allow_refusals(struct record *record, const char *path, offer_chooser *choose, void *data,
		   GPtrArray *added, struct error *err);
/* The same for one refusal. With @save false the profile is left alone. */
int allow_event(const struct session_info *session, const struct event *event,
		offer_chooser *choose, void *data, bool save, GPtrArray *added, struct error *err);
/* Adds @rule as it is. *@ret_caution says why it deserves thought, or is NULL. */
int allow_rule(const struct dirs *dirs, const struct profile *profile, const struct rule *rule,
	       GPtrArray *added, const char **ret_caution, struct error *err);

/*
 * The rule for an OP and a TARGET as a user types them, where a path may be relative or hold
 * symlinks. With @as_pattern its stars are wildcards, and it is abbreviated for a profile.
 */
int rule_from_arguments(const struct dirs *dirs, const char *op, const char *target,
			bool as_pattern, struct rule **ret, struct error *err);
