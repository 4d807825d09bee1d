/* What the files of rules share. */
#pragma once

#include "agenttrace/policy/sensitive.h"
#include "agenttrace/schema/findings.h"
#include "tracer/transport/facts.h"

enum {
	MOST_REMEMBERED = 50000, /* entries in each of the tables of struct rules */
};

struct finding {
	enum finding_kind kind;
	enum severity severity;
	char *key; /* those with one key are stored as one */
	char *summary;
	const char *note; /* on this step; may be NULL */
	int64_t earlier;  /* the seq of an event that belongs before it, or 0 */
	const char *earlier_note;
};

struct rules {
	const struct dirs *dirs;
	const struct sensitive_set *sensitive;
	const char *profile;
	const char *agent; /* the command's name */

	/* What earlier events left behind. */
	int64_t secret_seq;
	char *secret;
	GHashTable *hosts;
	GHashTable *downloads;	    /* path or pipe -> seq */
	GHashTable *stdin_programs; /* pipe -> seq */
	GHashTable *refused;	    /* what -> struct refused */
};

/* One event, as it is being checked. */
struct check {
	const struct rules *rules;
	const struct facts *facts;
	const struct event *event;
	GPtrArray *findings;
	GPtrArray *texts;
};

/* Adds a finding on @subject, at the rule's severity but no more than @ceiling. */
struct finding *flag(struct check *check, enum finding_kind kind, enum severity ceiling,
		     const char *subject, const char *format, ...) G_GNUC_PRINTF(5, 6);
/* @path with ~ or $PROJECT. It lasts as long as the check. */
const char *brief(struct check *check, const char *path);
/* @did if the call took effect, and else @tried. */
const char *tense(const struct check *check, const char *did, const char *tried);
/* It failed of itself, and was not refused. */
bool was_futile(const struct event *event);
/* Whether the caller is really one of the programs whose business @row is. */
bool is_its_business(const struct check *check, const struct sensitive *row);
/* Whether the caller is really a program to which the packs give @role. */
bool has_role(const struct check *check, const char *role);

void check_exec(struct check *check);
void check_files(struct check *check);
void check_network(struct check *check);
void check_stray(struct check *check);
void check_processes(struct check *check);
void check_downloads(struct check *check);
void check_evasion(struct check *check);

void remember_hosts(struct rules *rules, const struct event *event, const struct facts *facts);
void remember_downloads(struct rules *rules, const struct event *event, const struct facts *facts);
void remember_refusals(struct rules *rules, const struct event *event, const struct facts *facts);
