/* The step that all exports share: a profile's rules on paths, in the order that mounts need. */
#pragma once

#include "agenttrace/policy/decide.h"

struct grant {
	enum rule_kind kind;
	bool deny;
	char *glob; /* absolute */
	char *base; /* its leading names that hold no star */
	char *stem; /* the glob without a closing slash and two stars */
	char *path; /* the stem as a path; NULL if it has stars */
	bool tree;  /* it takes in all that lies below the stem */
	bool deep;  /* the stem has two stars in it */
	const struct rule *rule;
};

/* git may check such a file out, and the user may well want what a merge has brought. */
static inline bool grant_may_be_checked_out(const struct grant *denial)
{
	return denial->rule->save_steps & SAVE_BIT(SAVE_CHECKOUT);
}

struct export_model {
	const struct format *format;
	struct policy *policy;
	/* Reading first, then writing, then those denials and guards that overlap them. */
	GPtrArray *grants;
	GPtrArray *private_directories; /* shared temporary ones, to be replaced by empty ones */
	bool uses_network;
};

struct mount_list;

struct format {
	const char *name;
	/* @mounts is NULL for a format that is no sandbox, and so has nothing unsupported. */
	int (*write)(const struct export_model *model, struct mount_list *mounts, GString *out,
		     struct error *err);
	const struct launcher *launcher; /* for a script; NULL for a fixed list of paths */
	bool has_comments;		 /* so the export itself can list its caveats */

	/* See caveats.h. */
	const struct unsupported *unsupported[4]; /* the first that has a feature's caveat counts */
	const char *foremost_caveat;
	const char *general_caveats[6]; /* those that hold whatever the profile says */
};

extern const struct format format_bwrap, format_bwrap_args, format_srt, format_claude,
	format_firejail, format_systemd, format_podman, format_fence, format_json;

struct export_model *export_model_new(const struct profile *profile, const struct dirs *dirs,
				      const struct format *format);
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
bool export_model_is_identifier(const char *name);
