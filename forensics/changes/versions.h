/* What a path was at one moment, and where that content can be had. */
#pragma once

#include "agenttrace/schema/event.h"

struct version {
	struct file_state state;
	int64_t seen; /* the number of its row; larger than any if it is from today */
	/* Another with this content. The fields below count only in the last: see content_of(). */
	struct version *same_as;

	char *hash;
	char *copy;    /* its name beside the record */
	char *why_not; /* why it has no copy, or none that is whole */
	GBytes *merged;
	const char *live_path; /* where the project had it last, as the file live_state */
	const struct file_state *live_state;
	bool is_verified;
};

/* Owns the versions of one session. */
struct shelf {
	int project;
	int files;
	GPtrArray *versions;
	struct version *nothing;
};

/* Takes over both descriptors. */
struct shelf shelf_new(int project, int files);
void shelf_clear(struct shelf *shelf);

/* Copies @state. */
struct version *version_new(struct shelf *shelf, const struct file_state *state);
struct version *version_of_row(struct shelf *shelf, const struct change_row *row);
/* How @path is now. It must outlive the version. */
struct version *version_now(struct shelf *shelf, const char *path);
/* Notes that the project has @version at @path, unless that has been changed since. */
void version_set_live(struct version *version, const char *path);

struct version *content_of(struct version *version);
/* Notes that both have the same content, unless their hashes say otherwise. */
void content_share(struct version *a, struct version *b);
/* Whether there is a whole copy of it. If not, its why_not says why. */
bool content_is_kept(const struct shelf *shelf, struct version *version);
/* From its copy, or else from the project. Returns a descriptor, or -errno. */
int content_open(const struct shelf *shelf, struct version *version);
/* To g_bytes_unref(); NULL if it cannot be had. */
GBytes *content_read(const struct shelf *shelf, struct version *version);
/* For what content_read() returned; false for NULL. */
bool content_is_binary(GBytes *bytes);
/* Copies it beside the record, if only the project has it. Returns -errno on failure. */
int content_save_live(const struct shelf *shelf, struct version *version);
/* NULL if it cannot be had. */
const char *content_hash(const struct shelf *shelf, struct version *version);
bool contents_are_equal(const struct shelf *shelf, struct version *a, struct version *b);
