/* The profile as a file: its only reader and writer. What rules mean is in policy.h. */
#pragma once

#include "agenttrace/common/address.h"
#include "agenttrace/common/dirs.h"
#include "agenttrace/common/error.h"

enum {
	PROFILE_VERSION = 2, /* adds "use", "in", "credential", "limit" and "udp:" */
	PROFILE_MAX_BYTES = 4 << 20,
	PROFILE_MAX_RULES = 50000,
	PROFILE_MAX_LINE = 20000,
};

enum rule_kind {
	RULE_READ,
	RULE_LIST,
	RULE_WRITE,
	RULE_EXEC,
	RULE_SYMLINK,
	RULE_CONNECT,
	RULE_LISTEN,
	RULE_ENV,
	RULE_USE,
	RULE_CREDENTIAL,
	RULE_LIMIT,
};

enum resource {
	RESOURCE_MEMORY,    /* in bytes */
	RESOURCE_PROCESSES, /* each thread counts */
	RESOURCE_COUNT,
};

enum rule_target {
	TARGET_PATH,	 /* pattern is a glob, which may start with ~, $PROJECT or $SCRATCH */
	TARGET_SOCKET,	 /* the same, or @ and a glob for an abstract name */
	TARGET_ANY_HOST, /* a star, or a network of no bits */
	TARGET_HOST,	 /* pattern is a host name, perhaps with stars */
	TARGET_NETWORK,
	TARGET_VARIABLE, /* pattern is a name, perhaps with stars */
	TARGET_PACK,
	TARGET_RESOURCE, /* pattern is like "memory 8G" */
};

/* The ways in which a file that runs later may yet be changed, in the order that they are tried. */
enum save_step {
	SAVE_NONE,
	SAVE_REVIEWED, /* it gets content that has been found harmless */
	SAVE_MODE,     /* its mode is set; a rule for any step allows that */
	SAVE_DRAFT,    /* a program makes a draft beside it, or disposes of its own */
	SAVE_REMOVE,
	SAVE_CHECKOUT, /* git changes it, and what is there at the session's end is checked */
	SAVE_STAGE,    /* a program writes to a stand-in, which is reviewed once it is closed */

	/* These two are for an agent's state, of which other projects' parts are guarded. */
	SAVE_OWN,    /* any use of what this project's sessions made */
	SAVE_UNSEEN, /* a write that shows nothing of what the file holds */
	SAVE_STEP_COUNT,
};

#define SAVE_BIT(step) (1U << (step))
#define BY_REVIEW (SAVE_BIT(SAVE_REVIEWED) | SAVE_BIT(SAVE_STAGE))

struct rule {
	enum rule_kind kind;
	enum rule_target target;
	bool deny;
	char *pattern;
	struct ip network;
	unsigned bits;
	int port;	    /* -1 for any */
	int line;	    /* 0 if it is not from a file */
	const char *reason; /* why a built-in rule is there; NULL for all others */
	char *only_in;	    /* the one project that it holds in, as a pattern; or NULL */
	char *source; /* a credential's: a variable's name, or a file as a pattern with no stars */
	bool is_udp;  /* it is for datagrams only, QUIC among them */
	bool has_shell_syntax;	/* as it was written, with no backslash */
	enum resource resource; /* a limit's */
	uint64_t amount;

	/* Only packs and built-in rules have these. */
	const char *pack;   /* the name of the one that line is in */
	const char *guards; /* what: "ssh keys". Such a deny yields to a rule that names its path */
	bool masks;	    /* what it guards or allows is read as a masked copy */
	bool spares_project; /* it guards other projects only */
	bool only_symlinks;  /* it forbids just making that path a symlink, and yields to no rule */
	bool is_shallow;     /* it does not follow the symlinks in what it guards */
	bool runs_later;     /* what it guards does, so an attempt on it is a finding */
	bool has_credential; /* it masks a file for a credential's sake, and yields to no rule */
	unsigned save_steps; /* SAVE_BITs: all that it allows, or what it lets pass as a guard */
};

/* Whether @rule, allowing or denying, has a say about @access. */
bool rule_governs(const struct rule *rule, enum rule_kind access);
const char *rule_kind_name(enum rule_kind kind);
/* Ignores case. Returns false if @name is no kind's. */
bool rule_kind_from_name(const char *name, enum rule_kind *ret);

/* Whether rules of this kind name hosts and sockets. */
static inline bool rule_kind_is_network(enum rule_kind kind)
{
	return kind == RULE_CONNECT || kind == RULE_LISTEN;
}

/* Parses one line. A blank line or a comment gives 0 and a NULL rule. */
int rule_parse(const char *line, struct rule **ret, struct error *err);
/* The rule on @target, which is as rule_target() gives it. Fails if no profile may hold it. */
int rule_new(enum rule_kind kind, bool deny, const char *target, struct rule **ret,
	     struct error *err);
/* For a deny with shell syntax: the rules that a shell would take it for, which the array owns. */
int rule_shell_readings(const struct rule *rule, GPtrArray **ret, struct error *err);
struct rule *rule_copy(const struct rule *rule);
void rule_free(struct rule *rule); /* Accepts NULL. */
typedef struct rule Rule;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rule, rule_free)

static inline bool rule_is_on_project(const struct rule *rule)
{
	return g_str_has_prefix(rule->pattern, "$PROJECT");
}

static inline bool rule_is_on_scratch(const struct rule *rule)
{
	return streq(rule->pattern, SCRATCH_GLOB);
}

/* What follows its keyword, before quoting. For a credential, that is "SOURCE HOST:PORT". */
char *rule_target(const struct rule *rule);
/* The line that parses back to @rule. Equal rules give equal lines. */
char *rule_format(const struct rule *rule);
/* The line for a rule on @target: a glob, "host:port", "unix:" and a glob, or a variable. */
char *rule_line(enum rule_kind kind, bool deny, const char *target);

struct profile {
	int version;
	char *path;
	char *text;
	GPtrArray *rules;
};

/* The file that @name stands for: a path if it holds a slash, else one in our directory. */
char *profile_path(const char *name);
/* The reverse. */
char *profile_name(const char *path);

/*
 * Each returns 0 and a profile to release with profile_free(), or -errno with *ret untouched. One
 * bad line rejects the file: a skipped line may have been a deny.
 */
int profile_load(const char *path, struct profile **ret, struct error *err);
int profile_parse(const char *path, const char *text, struct profile **ret, struct error *err);
void profile_free(struct profile *profile); /* Accepts NULL. */
typedef struct profile Profile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* A change to a profile, which holds a lock against other changes from open to free. */
struct profile_edit;

/* Opens @path, or starts a new profile if there is none. */
int profile_edit_open(const char *path, struct profile_edit **ret, struct error *err);
void profile_edit_free(struct profile_edit *edit); /* Accepts NULL. */
typedef struct profile_edit ProfileEdit;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProfileEdit, profile_edit_free)

/* Whether `learn` or `allow` began @profile, and not a person. */
bool profile_was_generated(const struct profile *profile);

/* The profile as it was when opened. */
const struct profile *profile_edit_base(const struct profile_edit *edit);
bool profile_edit_is_new(const struct profile_edit *edit);
bool profile_edit_mentions(const struct profile_edit *edit, const char *line,
			   bool even_commented_out);

/* Adds @line at the end of the section @heading, which is created if need be. */
void profile_edit_add(struct profile_edit *edit, const char *heading, const char *line,
		      const char *comment);
/* The profile with the changes so far, to profile_free(). */
int profile_edit_result(const struct profile_edit *edit, struct profile **ret, struct error *err);
/* Lines count from 1, and those after an added or a removed one move. */
const char *profile_edit_line(const struct profile_edit *edit, int number);
/* With a NULL @text the line goes, and its section's heading too if it was the last. */
void profile_edit_replace(struct profile_edit *edit, int number, const char *text);
/* Makes the profile one of the current version. */
void profile_edit_upgrade(struct profile_edit *edit);
/* Replaces the file in one step, if anything was added. */
int profile_edit_save(struct profile_edit *edit, struct error *err);
