#include "forensics/changes/git.h"

#include <fcntl.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/settings.h"
#include "agenttrace/schema/kept.h"

bool git_holds(const struct change *change)
{
	for (const char *at = change->path; (at = strstr(at, ".git")); at++)
		if ((at == change->path || at[-1] == '/') && (!at[4] || at[4] == '/'))
			return true;
	return false;
}

bool git_path_matches(const struct change *change, const char *glob)
{
	if (!git_holds(change))
		return false;

	g_autofree char *rooted = g_strconcat("/", change->path, NULL);
	g_autofree char *whole = g_strconcat("/**/.git", glob, NULL);

	return glob_match(whole, rooted);
}

bool git_means_the_same(const struct changes *changes, const struct change *change,
			struct version *a, struct version *b)
{
	if (!git_path_matches(change, "/**/index") || git_path_matches(change, "/**/refs/**"))
		return false;

	g_autoptr(GBytes) one = content_read(&changes->shelf, a);
	g_autoptr(GBytes) other = content_read(&changes->shelf, b);

	return one && other && git_indexes_agree(one, other);
}

/* Where "refs/" starts in the path of a ref, or NULL. */
static const char *ref_name(const struct change *change)
{
	bool is_ref = git_path_matches(change, "/**/refs/*/**") &&
		      !git_path_matches(change, "/**/logs/refs/**");

	return is_ref ? strstr(strstr(change->path, ".git/"), "/refs/") + 1 : NULL;
}

/* The path of the file @name in the git folder that has the ref @change. */
static char *beside_refs(const struct change *change, const char *name)
{
	return g_strdup_printf("%.*s%s", (int)(ref_name(change) - change->path), change->path,
			       name);
}

static GBytes *read_now(const struct changes *changes, const char *path)
{
	AUTO_CLOSE int fd =
		open_below(changes->shelf.project, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);

	return fd < 0 ? NULL : file_read(fd, KEPT_FILE_LIMIT);
}

/* What stands before " REF" on a line of @text, or NULL. */
static char *word_before(GBytes *text, const char *ref)
{
	g_autofree char *end = g_strconcat(" ", ref, "\n", NULL);
	size_t size = 0;
	const char *bytes = text ? g_bytes_get_data(text, &size) : NULL;
	const char *found = size ? memmem(bytes, size, end, strlen(end)) : NULL;
	const char *line = found ? memrchr(bytes, '\n', (size_t)(found - bytes)) : NULL;

	line = line ? line + 1 : bytes;
	return found ? g_strdup_printf("%.*s\n", (int)(found - line), line) : NULL;
}

struct version *git_packed_ref(struct changes *changes, const struct change *change)
{
	if (!S_ISREG(change->after->state.mode) || !ref_name(change))
		return NULL;

	g_autofree char *path = beside_refs(change, "packed-refs");
	AUTO_FILE_STATE struct file_state state = file_state_at(changes->shelf.project, path);
	/* An older one holds what the ref's file has been hiding. */
	bool is_newer = state.modified >= change->after->state.modified;
	g_autoptr(GBytes) packed = is_newer ? read_now(changes, path) : NULL;
	char *value = word_before(packed, ref_name(change));
	struct version *version =
		value ? version_new(&changes->shelf, &change->after->state) : NULL;

	if (version) {
		version->merged = g_bytes_new_take(value, strlen(value));
		version->state.size = (int64_t)g_bytes_get_size(version->merged);
	}
	return version;
}

bool git_would_lose_head(struct changes *changes, const struct change *change)
{
	if (change->target->state.mode || !S_ISREG(change->now->state.mode) || !ref_name(change))
		return false;

	g_autofree char *path = beside_refs(change, "HEAD");
	const struct change *head = change_at(changes, path);
	g_autofree char *log = beside_refs(change, "logs/HEAD");
	const struct change *moves = change_at(changes, log);
	g_autoptr(GBytes) text = head && head->to_undo ? NULL : read_now(changes, path);
	g_autofree char *word = word_before(text, ref_name(change));

	/* The session may have made the first commit of the branch that was checked out all along.
	 */
	return word && !(moves && moves->to_undo);
}

static bool is_in_a_new_git_folder(const struct changes *changes, const struct change *change)
{
	while (change && !streq(path_name(change->path), "objects"))
		change = change_parent(changes, change);

	/* git-lfs has such a directory too. */
	g_autofree char *folder = change ? g_path_get_dirname(change->path) : NULL;
	g_autofree char *name = folder ? g_build_filename(folder, "HEAD", NULL) : NULL;
	const struct change *head = name ? change_at(changes, name) : NULL;

	return head && !head->before->state.mode;
}

static bool is_object(const struct change *change)
{
	return git_path_matches(change, "/**/objects/*/**") &&
	       !git_path_matches(change, "/**/refs/**") &&
	       !g_str_has_suffix(change->path, "alternates");
}

bool git_needs_object(const struct changes *changes, const struct change *change)
{
	return !change->before->state.mode && is_object(change) &&
	       !is_in_a_new_git_folder(changes, change);
}

bool git_notes_in_passing(const struct change *change)
{
	static const char *const notes[] = { "/**/FETCH_HEAD",	   "/**/ORIG_HEAD",
					     "/**/COMMIT_EDITMSG", "/**/info/refs",
					     "/**/logs/**",	   "/**/gc.log" };

	/* The log of the stash is the list of its entries. */
	if (git_path_matches(change, "/**/logs/refs/stash"))
		return false;
	FOR_EACH(note, notes)
		if (git_path_matches(change, *note))
			return !ref_name(change);
	return is_object(change);
}

bool git_folder_goes(const struct changes *changes, const struct change *change)
{
	while (change && !streq(path_name(change->path), ".git"))
		change = change_parent(changes, change);
	return change && change->to_undo && !change->target->state.mode;
}
