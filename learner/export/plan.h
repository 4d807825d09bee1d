/* The step that all exports share: what to grant and deny, and what the target cannot say. */
#pragma once

#include "agenttrace/policy.h"

/* Things that a profile can say, and that a target may be unable to. */
enum feature {
	FEATURE_EXEC, /* readable, yet not runnable */
	FEATURE_DENY_EXEC,
	FEATURE_LIST,	     /* a folder's names without its content */
	FEATURE_READ_NAMES,  /* a star in a rule that reads */
	FEATURE_WRITE_NAMES, /* a star in a rule that writes */
	FEATURE_WRITE_FILE,  /* one writable file, which may be replaced */
	FEATURE_DEEP,	     /* two stars before the end of an allowing rule */
	FEATURE_DENY_NAMES,
	FEATURE_DENY_ABSENT, /* a denial of something that does not exist yet */
	FEATURE_HOST,
	FEATURE_ADDRESS,
	FEATURE_DENY_NETWORK,
	FEATURE_LISTEN,
	FEATURE_SOCKET,
	FEATURE_ABSTRACT,
	FEATURE_VARIABLE,
	FEATURE_COUNT,
};

struct grant {
	enum rule_kind kind;
	bool deny;
	const char *glob; /* absolute */
	const char *base; /* its leading names that hold no star */
	char *stem;	  /* the same without a closing slash and two stars */
	char *path;	  /* the stem as a path; NULL if it has stars */
	bool tree;	  /* it takes in all that lies below the stem */
	bool deep;	  /* the stem has two stars in it */
	const struct rule *rule;
};

struct plan {
	const struct policy *policy;
	GPtrArray *grants;	    /* reading first, then writing, then the denials */
	GPtrArray *links;	    /* paths to recreate as they are */
	GPtrArray *losses;	    /* lines of text */
	GPtrArray *private_folders; /* shared temporary folders, to be replaced by empty ones */
	bool uses_network;
};

struct format {
	const char *name;
	int (*write)(const struct plan *plan, GString *out, struct error *err);
	/* For each feature that it lacks, what happens instead. */
	const char *lacks[FEATURE_COUNT];
};

extern const struct format format_bwrap;

struct plan *plan_new(const struct policy *policy, const struct format *format);
void plan_free(struct plan *plan);
typedef struct plan Plan;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

/* Whether launchers provide @path themselves, as part of a new /proc or a minimal /dev. */
bool plan_is_provided(const char *path);
