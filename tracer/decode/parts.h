/*
 * The parts of a git folder that run a command or point elsewhere, as gitrepository-layout(5) has
 * them. A git folder is known by what is in it, so no pattern of a pack could name these.
 */
#pragma once

#include "tracer/decode/throwaways.h"
#include "tracer/transport/facts.h"

struct part {
	enum part_kind kind;
	bool is_free; /* it lies among throwaway files */
};

/* The file system as it will be after a call. Any of these may be NULL. */
struct view {
	const char *from; /* a tree that will be at to */
	const char *to;
	const char *git_folder; /* a directory that will be one */
	bool needs_proof;	/* one that we cannot look into counts as none */
};

/* What @path is, if it stands for a file of @type. */
struct part part_at(const struct throwaways *throwaways, const struct view *view, const char *path,
		    mode_t type);

static inline bool part_is_guarded(struct part part)
{
	return part.kind && !part.is_free;
}

/* Whether its content decides if such a part is harmless. */
bool part_is_judged_by_content(enum part_kind kind);
static inline size_t part_largest(enum part_kind kind)
{
	return kind == PART_INDEX ? LARGEST_INDEX : LARGEST_REVIEWED_FILE;
}

/* Whether a file called @name could be such a part, in some directory. */
bool name_is_judged_by_content(const char *name);

/* Whether @name is one of those by which a git folder is known. */
bool name_marks_git_folder(const char *name);
/* Whether @directory is no git folder, and would be one with @name in it. */
bool name_completes_git_folder(const char *directory, const char *name);
