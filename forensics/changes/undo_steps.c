/* A plan in words. A directory that goes or comes as a whole is one line. */
#include "agenttrace/common/text.h"
#include "forensics/changes/undo.h"

static bool is_new_directory(const struct change *change)
{
	return S_ISDIR(change->target->state.mode) && !S_ISDIR(change->now->state.mode);
}

static bool is_old_directory(const struct change *change)
{
	return S_ISDIR(change->now->state.mode) && !S_ISDIR(change->target->state.mode);
}

/* The topmost directory whose line stands for @change, or that itself. */
static const struct change *whole_of(const struct changes *changes, const struct change *change)
{
	const struct change *parent;

	while ((parent = change_parent(changes, change)) && parent->to_undo &&
	       (is_new_directory(parent) || is_old_directory(parent)))
		change = parent;
	return change;
}

struct wording {
	GHashTable *files;	 /* how many each whole has */
	GHashTable *directories; /* those that go, by their inode */
	GHashTable *moved;	 /* the changes whose file or directory is moved back */
};

static const struct change *moved_from(const struct wording *wording, const struct change *change)
{
	if (is_new_directory(change) && change->target->state.inode == change->before->state.inode)
		return g_hash_table_lookup(wording->directories, &change->target->state.inode);
	return change->moved_to == change ? NULL : change->moved_to;
}

static char *line_for(const struct wording *wording, const struct change *change)
{
	const struct change *from = moved_from(wording, change);
	mode_t mode = change->target->state.mode ?: change->now->state.mode;
	const char *slash = S_ISDIR(mode) ? "/" : "";
	int files =
		S_ISDIR(mode) ? GPOINTER_TO_INT(g_hash_table_lookup(wording->files, change)) : 0;
	g_autofree char *count = g_strdup_printf(" (%d file%s)", files, text_plural(files));

	if (from)
		return g_strdup_printf("move    %s%s back to %s%s", from->path, slash, change->path,
				       slash);
	return g_strdup_printf("%s %s%s%s", change->target->state.mode ? "restore" : "remove ",
			       change->path, slash,
			       files ? count
			       : change->is_shared && S_ISREG(mode)
				       ? ", keeping what others changed in it"
				       : "");
}

static void survey(const struct changes *changes, struct wording *wording)
{
	FOR_EACH_PTR(struct change, change, changes->list) {
		if (!change->to_undo)
			continue;

		void *whole = (void *)whole_of(changes, change);
		int files = GPOINTER_TO_INT(g_hash_table_lookup(wording->files, whole));

		if (!S_ISDIR(change->now->state.mode) && !S_ISDIR(change->target->state.mode) &&
		    !change->is_taken)
			g_hash_table_insert(wording->files, whole, GINT_TO_POINTER(files + 1));
		if (whole == change && is_old_directory(change) && change->was_moved_here)
			g_hash_table_insert(wording->directories, &change->now->state.inode,
					    change);
	}
	FOR_EACH_PTR(const struct change, change, changes->list)
		if (change->to_undo && whole_of(changes, change) == change &&
		    moved_from(wording, change))
			g_hash_table_add(wording->moved, (void *)moved_from(wording, change));
}

void undo_describe(const struct changes *changes, GPtrArray *steps)
{
	g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) directories = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GHashTable) moved = g_hash_table_new(NULL, NULL);
	struct wording wording = { files, directories, moved };
	bool in_git = false;

	survey(changes, &wording);
	FOR_EACH_PTR(const struct change, change, changes->list) {
		if (!change->to_undo ||
		    (!change->target->state.mode && g_hash_table_contains(moved, change)))
			continue;

		bool is_whole = whole_of(changes, change) == change;

		if (g_str_has_prefix(change->path, ".git/"))
			in_git |= is_whole;
		else if (is_whole || (change->is_shared && S_ISREG(change->target->state.mode)))
			g_ptr_array_add(steps, line_for(&wording, change));
	}
	if (in_git)
		g_ptr_array_add(steps, g_strdup("restore .git/ (its refs, index and the like)"));
}
