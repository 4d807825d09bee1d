/* A plan applied to the files that exist now, for the formats that are fixed lists of paths. */
#pragma once

#include "learner/export/plan.h"

/* Sorted lists of paths. No link leads to any of them, and only those in @links are links. */
struct view {
	GPtrArray *readable; /* none lies in another, or in a writable one */
	GPtrArray *writable;
	GPtrArray *directories; /* to exist, without their content */
	GPtrArray *links;	/* outside all that is shown */
	GPtrArray *pinned;	/* writable directories that lead to a denied path, and must stay in
				   place */
	GPtrArray *frozen;	/* read-only, in a writable one */
	GPtrArray *hidden;	/* in one that is shown; only agenttrace's own may be absent */
};

struct view *view_new(const struct plan *plan);
void view_free(struct view *view);
typedef struct view View;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(View, view_free)

/* Whether @path is or lies in something readable or writable. */
bool view_shows(const struct view *view, const char *path);

/* Fails with -EINVAL if a path is not printable text, or matches the regular expression @unfit. */
int view_check(const struct view *view, const char *unfit, struct error *err);
int view_check_path(const char *path, const char *unfit, struct error *err);
