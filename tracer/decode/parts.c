#include "tracer/decode/parts.h"

#include <fcntl.h>

#include "agenttrace/common/path.h"

/* A part's path ends in names, and what comes before those is a git folder. */
static const struct layout {
	const char *names[3];
	enum part_kind kind;
} layouts[] = {
	{ { "config" }, PART_CONFIG },
	{ { "config.worktree" }, PART_CONFIG },
	{ { "config.lock" }, PART_DRAFT },
	{ { "config.worktree.lock" }, PART_DRAFT },
	{ { "index" }, PART_INDEX },
	{ { "sharedindex.*" }, PART_INDEX },
	{ { "index.lock" }, PART_DRAFT },
	{ { "commondir" }, PART_COMMONDIR },
	{ { "worktrees", "*", "gitdir" }, PART_WORKTREE },
	{ { "objects", "info", "alternates" }, PART_ALTERNATES },
};

/* Some file systems ignore case, and on the others it does no harm. */
static bool is_called(const char *name, const char *pattern)
{
	size_t length = strcspn(pattern, "*");

	return name && g_ascii_strncasecmp(name, pattern, length + !pattern[length]) == 0;
}

struct look {
	const struct view *view;
	const char *added; /* a name to take as being there; may be NULL */
	bool if_unsure;	   /* the answer where a directory is closed, or too deep for a path */
};

static bool has(const struct look *look, const char *directory, const char *name)
{
	const char *moved = path_after(directory, look->view->to);
	g_autofree char *path =
		g_strconcat(moved ? look->view->from : directory, moved ?: "", "/", name, NULL);
	struct stat st;

	if (is_called(look->added, name) || lstat(path, &st) == 0)
		return true;
	return errno != ENOENT && errno != ENOTDIR && look->if_unsure;
}

/* What a worktree's commondir leads to needs no HEAD. */
static bool is_git_folder(const struct look *look, const char *directory)
{
	if (is_called(path_name(directory), ".git") || streq(directory, look->view->git_folder))
		return true;
	if (has(look, directory, "HEAD"))
		return has(look, directory, "commondir") ||
		       (has(look, directory, "objects") && has(look, directory, "refs"));
	return has(look, directory, "worktrees") && has(look, directory, "objects") &&
	       has(look, directory, "refs");
}

/* Cuts the names of @layout off @path. Returns false, with it spoilt, if it does not end in them.
 */
static bool cut_off(char *path, const struct layout *layout)
{
	for (size_t i = G_N_ELEMENTS(layout->names); i--;) {
		const char *name = layout->names[i];

		if (name && (!is_called(path_name(path), name) || !path_to_parent(path)))
			return false;
	}
	return true;
}

static enum part_kind kind_within(const char *entry, const char *name, mode_t type, bool is_entry)
{
	if (S_ISLNK(type))
		return PART_SYMLINK;
	if (is_called(entry, "hooks"))
		return g_str_has_suffix(name, ".sample") ? PART_NONE : PART_HOOK;
	return !is_entry && (is_called(entry, "remotes") || is_called(entry, "branches"))
		       ? PART_REMOTE
		       : PART_NONE;
}

/* Whether git uses such a name at the top of its folder. */
static bool could_be_gits(const char *name)
{
	static const char *const names[] = { "hooks", "remotes", "branches", "logs",
					     "info",  "modules", "index",    "shallow" };

	FOR_EACH(known, names)
		if (is_called(name, *known))
			return true;
	return name_marks_git_folder(name) || g_str_has_suffix(name, "_HEAD") ||
	       g_str_has_suffix(name, "MSG");
}

/* @owner starts as a copy of @path, and ends as the directory that makes it a part. */
static enum part_kind find_kind(const struct view *view, const char *path, mode_t type, char *owner)
{
	struct look look = { view, .if_unsure = !view->needs_proof };
	const char *name = path_name(path);

	/* These two count in any directory: core.hooksPath can be relative to any worktree. */
	if (is_called(name, ".git") || is_called(name, "post-index-change")) {
		path_to_parent(owner);
		return *name == '.' ? PART_GIT_FILE : PART_STATUS_HOOK;
	}
	FOR_EACH(layout, layouts) {
		if (cut_off(owner, layout) && is_git_folder(&look, owner))
			return layout->kind;
		memcpy(owner, path, strlen(path) + 1);
	}
	for (;;) {
		enum part_kind kind = kind_within(path_name(owner), name, type, streq(owner, path));

		look.if_unsure = !view->needs_proof && could_be_gits(path_name(owner));
		if (!path_to_parent(owner))
			return PART_NONE;
		if (kind && is_git_folder(&look, owner))
			return kind;
	}
}

struct part part_at(const struct throwaways *throwaways, const struct view *view, const char *path,
		    mode_t type)
{
	g_autofree char *owner = S_ISDIR(type) || *path != '/' ? NULL : g_strdup(path);
	enum part_kind kind = owner ? find_kind(view, path, type, owner) : PART_NONE;

	return (struct part){ kind, kind && is_throwaway(throwaways, owner) };
}

bool part_is_judged_by_content(enum part_kind kind)
{
	return kind >= PART_CONFIG;
}

bool name_is_judged_by_content(const char *name)
{
	FOR_EACH(layout, layouts)
		if (is_called(name, layout->names[2] ?: layout->names[0]))
			return true;
	return is_called(name, ".git");
}

bool name_marks_git_folder(const char *name)
{
	static const char *const marks[] = { "HEAD", "objects", "refs", "worktrees", "commondir" };

	FOR_EACH(mark, marks)
		if (is_called(name, *mark))
			return true;
	return false;
}

bool name_completes_git_folder(const char *directory, const char *name)
{
	struct view now = { 0 };

	return !is_git_folder(&(struct look){ &now }, directory) &&
	       is_git_folder(&(struct look){ &now, name, true }, directory);
}
