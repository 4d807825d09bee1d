/* What a launcher does in place of the rules that it cannot hold. */
#pragma once

#include "learner/export/mount_list.h"

/* Things that a profile can say, and that a launcher may be unable to. The weightiest come first.
 */
enum feature {
	FEATURE_LIMIT,
	FEATURE_DENY_HOST, /* a peer that export_model_host() can name */
	FEATURE_DENY_NETWORK,
	FEATURE_HOST,
	FEATURE_NETWORK,     /* any other peer */
	FEATURE_DENY_ABSENT, /* a denial of something that does not exist yet */
	FEATURE_DENY_NAMES,  /* a star in a denial */
	FEATURE_RUNS_LATER,  /* the guards in a writable tree */
	FEATURE_REPLACED,    /* a denial of a file that is replaced from outside */
	FEATURE_RELAY,
	FEATURE_REVIEW, /* a file that may be saved, if the change is harmless */
	FEATURE_DIVIDED,
	FEATURE_HARD_LINKS, /* from the project into a cache */
	FEATURE_DENY_EXEC,
	FEATURE_DENY_LIST,
	FEATURE_VARIABLE,     /* a star in a denial of variables */
	FEATURE_MASKED,	      /* a settings file that holds a secret */
	FEATURE_CACHE,	      /* a private one, which takes variables */
	FEATURE_PUBLIC,	      /* the files in /etc that no pack lists, which must be masked */
	FEATURE_WRITE_NAMES,  /* a star in a rule that writes */
	FEATURE_WRITE_FILE,   /* one writable file, which may be replaced */
	FEATURE_WRITE_ABSENT, /* a writable tree that does not exist yet */
	FEATURE_DEEP,	      /* two stars before the end of an allowing rule */
	FEATURE_LISTEN,
	FEATURE_SOCKET,
	FEATURE_ABSTRACT,
	FEATURE_LIST,	    /* a directory's names without its content */
	FEATURE_READ_NAMES, /* a star in a rule that reads */
	FEATURE_EXEC,	    /* readable, yet not runnable */
	FEATURE_COUNT,
};

/* For each feature that a kind of launcher lacks, a sentence on what happens instead. */
struct unsupported {
	const char *instead[FEATURE_COUNT];
};

extern const struct unsupported unsupported_by_mounts, unsupported_by_scripts,
	unsupported_by_snapshots, unsupported_by_shared_network, unsupported_by_proxies;

#define CAVEAT_NO_LIMITS "There is no limit on memory or processes"
#define CAVEAT_SNAPSHOT                                                                            \
	"Paths are fixed now, for this project; a link planted later may be followed"
#define CAVEAT_LOST                                                                                \
	"What is written outside the allowed folders may seem to work, and is lost at the end"
#define CAVEAT_SOCKETS "A socket in a folder that can be read can be connected to"
#define CAVEAT_SYMLINKS "Links outside the allowed folders may be missing"
#define CAVEAT_VARIABLES "Of the variables that look secret, only those set now are withheld"

/* What @format does in place of @feature; NULL if it holds that. */
const char *caveats_instead_of(const struct format *format, enum feature feature);
/* Adds lines for stderr: the first three caveats, and the rest unless the export itself has them.
 */
void caveats_for_user(const struct export_model *model, const struct mount_list *mounts,
		      GPtrArray *lines);
/* Appends comments that say where the export is from, and list all its caveats. */
void caveats_as_comments(const struct export_model *model, const struct mount_list *mounts,
			 GString *out);
