/*
 * A policy is a profile bound to one launch: to a home directory, a project, and the symlinks that
 * are there at that moment. Binding looks at the file system; decide() does not.
 */
#pragma once

#include "agenttrace/common/dirs.h"
#include "agenttrace/schema/pack.h"
#include "agenttrace/schema/profile.h"

/* A rule on paths, made absolute. One rule gives several where symlinks are involved. */
struct binding {
	const struct rule *rule;
	char *glob;
	char *tree;	  /* for a deny, the glob extended to all below it, unless it is a tree */
	char *base;	  /* the leading names that hold no star */
	bool is_scratch;  /* it holds only the entries of base that are the profile's own */
	bool spares_home; /* it is on /tmp or its like, and stops at a home directory in there */
};

/* The pattern for all that @binding has a say about. */
static inline const char *binding_reach(const struct binding *binding)
{
	return binding->tree ?: binding->glob;
}

/* As glob_index_match(), for a file system that ignores case. */
void bindings_match_in_any_case(const GPtrArray *bindings, const char *path,
				void (*visit)(const void *binding, void *data), void *data);

struct policy {
	const struct profile *profile; /* NULL in the monitor, which gets the policy bound */
	const struct dirs *dirs;
	GPtrArray *bindings;
	GPtrArray *packs;	/* those that the profile uses, and that they use */
	GPtrArray *denials;	/* the bindings that deny, whatever else the profile says */
	GPtrArray *guards;	/* those that deny unless a rule names their path */
	GPtrArray *links;	/* paths of the symlinks that rules lead through */
	GPtrArray *pathless;	/* the rules on hosts, abstract sockets and variables */
	GPtrArray *credentials; /* the rules of that kind; the others include what they imply */
	const struct rule *limits[RESOURCE_COUNT]; /* the one that holds for each, or NULL */
	GHashTable *pinned; /* names that must stay for a rule to mean what it says -> that rule */
	bool ignores_case;  /* the file system does, so denials must */

	/* private */
	GRWLock *lock;		  /* lets policy_grant() run beside decide() */
	GHashTable *hosts;	  /* a host's whole name -> its rules */
	GHashTable *networks;	  /* ip_network_hash() -> the rules with it */
	bool network_sizes[129];  /* which of them there are, in bits */
	GPtrArray *other_peers;	  /* the rest of the rules on addresses */
	GPtrArray *own_rules;	  /* those that are not the profile's */
	struct glob_index *index; /* of all bindings but the guards */
	struct glob_index *file_guards, *socket_guards;
};

static inline bool policy_has_limits(const struct policy *policy)
{
	return policy->limits[RESOURCE_MEMORY] || policy->limits[RESOURCE_PROCESSES];
}

/* policy/bind.c */

/* Fails if @profile uses a pack that there is not. */
int policy_check_profile(const struct profile *profile, struct error *err);
/*
 * Borrows both. Adds the rules of the profile's packs, the guards of all packs, and the built-in
 * rules that keep records and profiles out of reach.
 */
struct policy *policy_new(const struct profile *profile, const struct dirs *dirs);
/*
 * The same for a launcher that has only mounts, and so cannot review a save. A fixed list of paths
 * cannot point tools at the private directories either, so it goes without them.
 */
struct policy *policy_new_for_mounts(const struct profile *profile, const struct dirs *dirs,
				     bool has_private_directories);
/* Makes @policy allow every file that is not guarded or denied, and the sockets of known services.
 */
void policy_open_up(struct policy *policy);
/* What @pack and the packs that it uses allow, by themselves and with no guard. */
struct policy *policy_of_pack(const struct pack *pack, const struct dirs *dirs);
/* Makes @rule hold, and for a deny on $PROJECT also in the work trees around that. */
void policy_bind_rule(struct policy *policy, const struct rule *rule);
/* "FILE:LINE: RULE", or what a built-in rule is for. */
char *policy_describe(const struct policy *policy, const struct rule *rule);
/* The names of those in @environment that the command does not get. */
char **policy_withheld_variables(const struct policy *policy, char *const *environment);

/* policy/policy.c: putting one together, without I/O */

struct policy *policy_empty(const struct dirs *dirs, bool ignores_case);
void policy_free(struct policy *policy); /* Accepts NULL. */
typedef struct policy Policy;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Policy, policy_free)

/* A copy of @rule and its strings that lasts as long as the policy. It has no effect yet. */
const struct rule *policy_copy_rule(struct policy *policy, const struct rule *rule);
/* Makes @rule hold for the absolute pattern @glob. */
void policy_add_binding(struct policy *policy, const struct rule *rule, const char *glob);
/* Makes @rule hold as it is written, with its ~ or $PROJECT put in and no symlink followed. */
void policy_add_rule(struct policy *policy, const struct rule *rule);
/* Keeps @path and the directories above it from being removed or replaced, for @rule's sake. */
void policy_pin(struct policy *policy, const char *path, const struct rule *rule);
/* Adds a copy of @rule, for @glob unless that is NULL, while other threads may be deciding. */
void policy_grant(struct policy *policy, const struct rule *rule, const char *glob);
/* The same for guards that keep a submodule's @work_tree, below @top, from becoming a symlink. */
void policy_keep_work_tree(struct policy *policy, const char *top, const char *work_tree);
