/*
 * The matcher: a profile bound to a home directory and a project. Enforcing, learning, explaining
 * and exporting all ask it, so they cannot disagree.
 */
#pragma once

#include "agenttrace/common/dirs.h"
#include "agenttrace/schema/profile.h"

/* A rule on paths, made absolute. One rule gives several where links are involved. */
struct binding {
	const struct rule *rule;
	char *glob;
	char *tree;	  /* for a deny, the glob extended to all below it, unless it is a tree */
	char *base;	  /* the leading names that hold no star */
	bool is_scratch;  /* it holds only the entries of base that are the profile's own */
	bool spares_home; /* a temporary directory's rule stops at a home directory that lies in it
			   */
};

struct policy {
	const struct profile *profile;
	const struct dirs *dirs;
	GPtrArray *bindings;
	GPtrArray *denials;  /* the bindings that deny */
	GPtrArray *links;    /* paths of the symlinks that rules lead through */
	GPtrArray *pathless; /* the rules on hosts, abstract sockets and variables */

	/* private */
	GHashTable *pinned; /* names that must stay for a rule to mean what it says -> that rule */
	GHashTable *hosts;  /* a host's whole name -> its rules */
	GPtrArray *other_peers; /* the rest of the rules on addresses */
	GPtrArray *built_in;
	struct claims *claims;
	struct glob_index *index;
	struct glob_index *aliases;
	GPtrArray *alias_globs;
	bool ignores_case; /* the file system does, so denials must */
};

struct decision {
	bool allowed;
	const struct rule *rule; /* the rule that decided; NULL if none covers the request */
};

/* An internet address to connect to or listen on. */
struct peer {
	struct ip ip;
	int port;
	const char *const *names; /* the host names known to lead there, or NULL */
	bool is_this_machine;	  /* an address of one of our own interfaces */
};

/* Borrows both. Adds the built-in rules that keep records and profiles out of reach. */
struct policy *policy_new(const struct profile *profile, const struct dirs *dirs);
void policy_free(struct policy *policy); /* Accepts NULL. */
typedef struct policy Policy;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Policy, policy_free)

/* Takes over @rule, and holds it from now on. Its path must be free of links. */
void policy_add(struct policy *policy, struct rule *rule);

/*
 * Call this before making @path. Until the descriptor that it returns is closed, other sessions
 * wait for our claim; so would a decision of our own. Returns -1 if there is nothing to claim.
 */
int policy_announce_claim(struct policy *policy, const char *path);
/* Makes the file @fd part of $SCRATCH, if its @path lies directly in one of those directories. */
void policy_claim(struct policy *policy, const char *path, int fd);
/* The same for whatever the kernel made there, by a call that we let go on at the time @when. */
void policy_claim_by_time(struct policy *policy, const char *path, int64_t when);
void policy_unclaim(struct policy *policy, const char *path);
/* Whether such an @entry is there and claimed. Unless @fd is -1, it is the file that is meant. */
bool policy_owns(const struct policy *policy, const char *entry, int fd);
/* Keeps what was claimed, and is still there, for the profile's later sessions. */
int policy_save_claims(struct policy *policy, struct error *err);

/* Whether @rule, allowing or denying, has a say about @access. */
bool rule_governs(const struct rule *rule, enum rule_kind access);

/* @path is resolved. For RULE_CONNECT and RULE_LISTEN it is a socket's, or @ and its name. */
struct decision policy_path(const struct policy *policy, enum rule_kind access, const char *path);
/* Making a directory is also allowed on the way to something writable. */
struct decision policy_make_directory(const struct policy *policy, const char *path);
/* Removing, renaming or replacing @path is also forbidden if it leads to something denied. */
struct decision policy_move(const struct policy *policy, const char *path);
/*
 * The same for a symlink, which must not stand in for a directory that a denial's stars match.
 */
struct decision policy_place_link(const struct policy *policy, const char *path);
/* Whether @access is allowed to @directory and to everything that is or could be below it. */
bool policy_allows_tree(const struct policy *policy, enum rule_kind access, const char *directory);

struct decision policy_peer(const struct policy *policy, enum rule_kind kind,
			    const struct peer *peer);
/* Whether @name may be looked up. */
struct decision policy_host(const struct policy *policy, const char *name);
struct decision policy_variable(const struct policy *policy, const char *name, bool looks_secret);

/*
 * What the policy says about the one thing that @wanted names, by an absolute path or as a host
 * that is taken to have a public address.
 */
struct decision policy_request(const struct policy *policy, const struct rule *wanted);

/* The names of those in @environment that the command does not get. */
char **policy_withheld_variables(const struct policy *policy, char *const *environment);

/* "FILE:LINE: RULE", or what a built-in rule is for. */
char *policy_describe(const struct policy *policy, const struct rule *rule);
