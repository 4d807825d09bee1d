/* A record boiled down: each thing that the session used, once. */
#pragma once

#include "agenttrace/schema/profile.h"
#include "agenttrace/schema/record.h"

enum {
	NAMED_PROGRAMS = 3,
};

/* Who did something, and how often. */
struct tally {
	int64_t calls;
	const char *programs[NAMED_PROGRAMS]; /* interned */
	bool more_programs;
};

void tally_add(struct tally *tally, const struct tally *other);
/* "git, make: 12 calls" */
char *tally_format(const struct tally *tally);

struct use {
	char *path;	  /* or a socket's abstract name, or "host:port" */
	char *host;	  /* a name or an address; NULL unless path is "host:port" */
	int port;	  /* with host; -1 for any, and 0 if the kernel was left to choose */
	unsigned needs;	  /* one bit for each kind of rule */
	unsigned flagged; /* the needs that were part of a finding */
	struct tally tallies[RULE_ENV];
	GPtrArray *symlinks; /* the distinct chains of symlinks that led here; may be NULL */

	int pid; /* of the first to use it */
	bool is_directory;
	bool created;	/* the session made it, where there was nothing */
	bool exclusive; /* and made sure of that */
	bool removed;	/* it was gone in the end */
	bool moved;	/* a directory at either end of a rename, which moves all that is in it */
	int64_t made;	/* when it last got a new file */
	char *renamed_to;
};

struct usage {
	GHashTable *by_path;
	GPtrArray *uses;      /* in the order of first use */
	GHashTable *programs; /* the names of those that ran */
	bool saw_sandbox;
};

struct usage *usage_new(void);
void usage_free(struct usage *usage);
typedef struct usage Usage;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Usage, usage_free)

/* Passes over calls that failed, were refused or need no rule. */
void usage_add_event(struct usage *usage, const struct event *event);
/* Counts what a refused call lacked as if it had been used. Returns NULL if no rule would help. */
const struct use *usage_add_refusal(struct usage *usage, const struct event *event);

/* The same for what a guard refused under `learn`, which must then be left out. */
void usage_add_turned_away(struct usage *usage, const struct event *event);

const struct use *usage_find(const struct usage *usage, const char *path);
