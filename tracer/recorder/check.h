/* What the files of rules share. */
#pragma once

#include "tracer/recorder/rules.h"

enum {
	MOST_REMEMBERED = 50000, /* entries in each of the detector's tables */
};

struct look {
	const struct detector *detector;
	const struct observation *seen;
	const struct event *event;
	GPtrArray *hits;
	GPtrArray *texts;
};

/* Adds a hit on @subject, at the rule's severity but no more than @ceiling. */
struct hit *flag(struct look *look, enum finding_kind kind, enum severity ceiling,
		 const char *subject, const char *format, ...) G_GNUC_PRINTF(5, 6);
/* @path with ~ or $PROJECT. It lasts as long as the look. */
const char *brief(struct look *look, const char *path);
/* @did if the call took effect, and else @tried. */
const char *tense(const struct look *look, const char *did, const char *tried);
/* It failed of itself, and was not refused. */
bool was_futile(const struct event *event);
/* Whether the caller is really one of the programs whose business @row is. */
bool is_its_business(const struct look *look, const struct sensitive *row);

void look_at_exec(struct look *look);
void look_at_files(struct look *look);
void look_at_network(struct look *look);
void look_at_processes(struct look *look);
void look_for_downloads(struct look *look);
void look_for_evasion(struct look *look);

void remember_hosts(struct detector *detector, const struct observation *seen);
void remember_downloads(struct detector *detector, const struct observation *seen);
void remember_refusals(struct detector *detector, const struct observation *seen);
