/* The step that all exports share: what to grant and deny, and what the target cannot say. */
#pragma once

#include "agenttrace/policy/decide.h"
#include "agenttrace/policy/workspace.h"

/* Things that a profile can say, and that a target may be unable to. */
enum feature {
	FEATURE_EXEC, /* readable, yet not runnable */
	FEATURE_DENY_EXEC,
	FEATURE_LIST, /* a directory's names without its content */
	FEATURE_DENY_LIST,
	FEATURE_READ_NAMES,   /* a star in a rule that reads */
	FEATURE_WRITE_NAMES,  /* a star in a rule that writes */
	FEATURE_WRITE_FILE,   /* one writable file, which may be replaced */
	FEATURE_WRITE_ABSENT, /* a writable tree that does not exist yet */
	FEATURE_DEEP,	      /* two stars before the end of an allowing rule */
	FEATURE_DENY_NAMES,
	FEATURE_DENY_ABSENT, /* a denial of something that does not exist yet */
	FEATURE_HOST,	     /* a peer that export_model_host() can name */
	FEATURE_NETWORK,     /* any other */
	FEATURE_DENY_HOST,
	FEATURE_DENY_NETWORK,
	FEATURE_LISTEN,
	FEATURE_SOCKET,
	FEATURE_ABSTRACT,
	FEATURE_VARIABLE, /* a star in a denial of variables */
	FEATURE_MASKED,	  /* a settings file that holds a secret */
	FEATURE_PUBLIC,
	FEATURE_CACHE, /* a private one, which takes variables */
	FEATURE_ONE_PROJECT,
	FEATURE_RELAY,
	FEATURE_REVIEW,	     /* a file that may be saved, if the change is harmless */
	FEATURE_GIT_FOLDERS, /* guards that go by content */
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

struct export_model {
	const struct policy *policy;
	GPtrArray *grants;		/* reading first, then writing, then the denials */
	GPtrArray *symlinks;		/* paths to recreate as they are */
	GPtrArray *warnings;		/* lines of text */
	GPtrArray *private_directories; /* shared temporary ones, to be replaced by empty ones */
	GPtrArray *settings; /* struct setting, with the private directories in an empty /tmp */
	bool uses_network;
};

/* For each feature that a kind of launcher does not support, a warning of what happens instead. */
struct unsupported {
	const char *instead[FEATURE_COUNT];
};

extern const struct unsupported unsupported_by_mounts, unsupported_by_scripts,
	unsupported_by_snapshots, unsupported_by_shared_network, unsupported_by_proxies;

struct format {
	const char *name;
	int (*write)(const struct export_model *model, GString *out, struct error *err);
	const struct unsupported *unsupported[4]; /* the first warning for a feature counts */
	const char *general_warnings[6];	  /* those that hold whatever the profile says */
};

extern const struct format format_bwrap, format_bwrap_args, format_srt, format_claude,
	format_firejail, format_systemd, format_podman, format_fence, format_json;

#define WARNING_SNAPSHOT                                                                           \
	"Paths are fixed now, for this project; a link planted later may be followed."
#define WARNING_SOCKETS "A socket in a folder that can be read can be connected to."
#define WARNING_SYMLINKS "Links outside the allowed folders may be missing."
#define WARNING_VARIABLES "Of the variables that look secret, only those set now are withheld."

struct export_model *export_model_new(const struct policy *policy, const struct format *format);
void export_model_free(struct export_model *model);
typedef struct export_model ExportModel;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ExportModel, export_model_free)

/* Whether launchers provide @path themselves, as part of a new /proc or a minimal /dev. */
bool export_model_is_provided(const char *path);

/*
 * The peer of @rule as proxies' lists spell it, without the port: a name with a dot, a star before
 * such a name, localhost or one IPv4 address. NULL for all else.
 */
char *export_model_host(const struct rule *rule);

/* The variables to withhold by name: the secret-looking ones of ours, and those denied. */
char **export_model_withheld_variables(const struct export_model *model);
/* The same for formats that take only identifiers, with -EINVAL for any other name. */
int export_model_plain_variables(const struct export_model *model, char ***ret, struct error *err);
