/*
 * A pack as a file: rules and facts about one tool, a line each. docs/packs.md describes the
 * format. What the lines mean is in policy/.
 */
#pragma once

#include "agenttrace/common/error.h"

enum {
	PACK_MAX_BYTES = 1 << 20,
};

enum fact_kind {
	/* What the pack is. */
	FACT_ABOUT,
	FACT_AGENT,
	FACT_TOOLCHAIN,
	FACT_SANDBOX_OFF,

	/* These hold under a profile that uses the pack. */
	FACT_USE,
	FACT_RULE,
	FACT_PUBLIC,
	FACT_SET,
	FACT_SET_TO_LEARN,
	FACT_SET_IN_EXPORT,
	FACT_LINK,
	FACT_SWAP,
	FACT_SAVES,
	FACT_EXPORT_WRITE,
	FACT_EXPORT_COPY,
	FACT_TRUST,
	FACT_KNOWN_HOSTS,
	FACT_SSH_AGENT,

	FACT_REGISTRY,
	FACT_REGISTRY_FILES,

	/* Both: a file that a profile with the pack may read, and that is masked under any. */
	FACT_SETTINGS,
	FACT_SECRET_SETTINGS,

	/* These hold under every profile. */
	FACT_WHERE,
	FACT_FIND,
	FACT_COMMANDS,
	FACT_SECRET,
	FACT_SECRET_TEXT,
	FACT_BLANK,
	FACT_TOKEN,
	FACT_PROJECT_SECRET,
	FACT_PROJECT_SETTINGS,
	FACT_RUNS_LATER,
	FACT_FROZEN,
	FACT_CHECKED,
	FACT_UNCHECKED,
	FACT_INSTALLED,
	FACT_KEYS,
	FACT_LINKABLE,
	FACT_NO_LINKS,

	FACT_CACHE,
	FACT_WAY_OUT,
	FACT_SERVICE,
	FACT_DIVIDED,
	FACT_LOG,
	FACT_PROBE,
	FACT_FOLDER,
	FACT_LAUNCHER,
	FACT_NAMES,
	FACT_WRAPPING,
	FACT_TRANSCRIPT,
	FACT_ACCOUNT,
	FACT_KIND_COUNT,
};

struct fact {
	enum fact_kind kind;
	const struct pack *pack;
	int line;
	char **words; /* the keyword, and then its arguments */
};

struct pack {
	char *name;
	char *text;
	char *path; /* NULL if it is built in */
	GPtrArray *facts;
};

/* Whether @name could be a pack's. */
bool pack_name_is_valid(const char *name);

/* Checks each line's keyword and number of words. One bad line rejects the pack. */
int pack_parse(const char *name, const char *path, const char *text, struct pack **ret,
	       struct error *err);
void pack_free(struct pack *pack); /* Accepts NULL. */
typedef struct pack Pack;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pack, pack_free)

/* The first line of that kind, or NULL. */
const struct fact *pack_fact(const struct pack *pack, enum fact_kind kind);
/* What its "about" line says. */
const char *pack_about(const struct pack *pack);
/* Puts "FILE:LINE: " in front of the message, and returns -EINVAL. */
int fact_blame(const struct fact *fact, struct error *err);
