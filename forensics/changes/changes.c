#include "forensics/changes/changes.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/sensitive.h"
#include "agenttrace/policy/settings.h"

static void change_free(void *data)
{
	struct change *change = data;

	g_free(change->before.state.target);
	g_free(change->before.why_not);
	g_free(change->after.state.target);
	g_free(change->after.why_not);
	g_free(change->path);
	g_free(change);
}

void changes_free(struct changes *changes)
{
	g_hash_table_unref(changes->by_path);
	g_ptr_array_unref(changes->list);
	close_fd(&changes->project);
	close_fd(&changes->files);
	g_free(changes->files_path);
	g_free(changes->lost_track);
	g_free(changes);
}

struct file_state change_now(const struct changes *changes, const struct change *change)
{
	AUTO_CLOSE int dir = open_parent_below(changes->project, change->path);

	return file_state_at(dir, path_name(change->path));
}

int change_open_now(const struct changes *changes, const struct change *change)
{
	return open_without_symlinks(changes->project, change->path,
				     O_RDONLY | O_NONBLOCK | O_NOCTTY, 0, RESOLVE_BENEATH);
}

int change_open_kept(const struct changes *changes, const struct change *change, bool after)
{
	g_autofree char *name = record_kept_name(change->id, after);

	return open_without_symlinks(changes->files, name, O_RDONLY | O_NONBLOCK, 0, 0);
}

/*
 * Compares two states without reading the files. Returns 1 if they are the same, 0 if they differ,
 * and -1 if that depends on the content.
 */
static int compare_states(const struct file_state *a, const struct file_state *b)
{
	if (a->mode != b->mode || !streq(a->target, b->target))
		return 0;
	return !S_ISREG(a->mode) ? 1 : a->size != b->size ? 0 : -1;
}

static bool is_untouched(const struct file_state *a, const struct file_state *b)
{
	return a->inode == b->inode && a->modified == b->modified;
}

bool change_is_in_git_at(const struct change *change, const char *glob)
{
	if (!strstr(change->path, ".git/"))
		return false;

	g_autofree char *rooted = g_strconcat("/", change->path, NULL);
	g_autofree char *whole = g_strconcat("/**/.git", glob, NULL);

	return glob_match(whole, rooted);
}

/* This takes both descriptors. */
static bool are_same_index(int a, int b)
{
	AUTO_CLOSE int first = a;
	AUTO_CLOSE int second = b;
	g_autoptr(GBytes) one = first < 0 ? NULL : file_read(first, KEPT_FILE_LIMIT);
	g_autoptr(GBytes) other = second < 0 ? NULL : file_read(second, KEPT_FILE_LIMIT);

	return one && other && git_indexes_agree(one, other);
}

static bool is_index(const struct change *change)
{
	return change_is_in_git_at(change, "/**/index") &&
	       !change_is_in_git_at(change, "/**/refs/**");
}

bool change_is_now(const struct changes *changes, const struct change *change, bool after)
{
	const struct version *version = after ? &change->after : &change->before;
	struct file_state now = change_now(changes, change);
	g_autofree char *target = now.target;
	int same = compare_states(&now, &version->state);

	if (version->stored && S_ISREG(now.mode) && is_index(change))
		return are_same_index(change_open_kept(changes, change, after),
				      change_open_now(changes, change));
	if (same >= 0 || !version->stored)
		return same >= 0 ? same : is_untouched(&now, &version->state);

	AUTO_CLOSE int kept = change_open_kept(changes, change, after);
	AUTO_CLOSE int current = change_open_now(changes, change);

	return current < 0 ? is_untouched(&now, &version->state)
			   : file_contents_equal(kept, current);
}

bool change_is_void(const struct changes *changes, const struct change *change)
{
	int same = compare_states(&change->before.state, &change->after.state);

	if (change->before.stored && change->after.stored && is_index(change))
		return are_same_index(change_open_kept(changes, change, false),
				      change_open_kept(changes, change, true));
	if (same >= 0)
		return same;
	if (!change->before.stored || !change->after.stored)
		return change->before.stored && change_is_now(changes, change, true)
			       ? change_is_now(changes, change, false)
			       : is_untouched(&change->before.state, &change->after.state);

	AUTO_CLOSE int before = change_open_kept(changes, change, false);
	AUTO_CLOSE int after = change_open_kept(changes, change, true);

	return file_contents_equal(before, after);
}

/*
 * A record may be crafted, and an absolute path or ".." in it would lead undo out of the project.
 */
static bool is_plain_relative(const char *path)
{
	g_autofree char *canonical = g_canonicalize_filename(path, "/");

	return *path && streq(canonical + 1, path);
}

/*
 * Returns why a kept copy is unusable, or NULL. Copies are not synced, so a power cut can leave one
 * shorter than its recorded size. A longer one is fine: the file grew while it was copied.
 */
static const char *fault_in_copy(const struct changes *changes, const struct change *change,
				 const struct change_row *row)
{
	AUTO_CLOSE int kept = change_open_kept(changes, change, row->after);
	struct stat st;

	if (kept < 0 || fstat(kept, &st) < 0)
		return "its copy is not beside the record";
	return st.st_size < row->state.size ? "its copy is cut short" : NULL;
}

static void add_row(const struct change_row *row, void *data)
{
	struct changes *changes = data;
	struct change *change = row->after && row->id > 0 && row->id <= changes->list->len
					? changes->list->pdata[row->id - 1]
					: NULL;

	if (!row->after) {
		change = g_new0(struct change, 1);
		*change = (struct change){ row->id, g_strdup(row->path ?: "") };
		g_ptr_array_add(changes->list, change);
	}

	struct version *version = !change ? NULL : row->after ? &change->after : &change->before;

	if (!version || version->state.target || version->why_not)
		return;
	*version = (struct version){ row->state, row->stored, g_strdup(row->why_not) };
	version->state.target = g_strdup(row->state.target);

	const char *fault = version->stored ? fault_in_copy(changes, change, row) : NULL;

	if (fault) {
		version->stored = false;
		version->why_not = version->why_not ?: g_strdup(fault);
	}
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp((*(struct change *const *)a)->path, (*(struct change *const *)b)->path);
}

static void index_changes(struct changes *changes)
{
	for (guint i = changes->list->len; i-- > 0;) {
		struct change *change = changes->list->pdata[i];

		if (!*change->path && !changes->lost_track)
			changes->lost_track = g_strdup(change->before.why_not);
		if (!is_plain_relative(change->path) ||
		    g_hash_table_contains(changes->by_path, change->path)) {
			g_ptr_array_remove_index_fast(changes->list, i);
			continue;
		}
		g_hash_table_insert(changes->by_path, change->path, change);
		if (!changes->session->closed && !change->after.state.mode)
			change->after.state = change_now(changes, change);
	}
	g_ptr_array_sort(changes->list, compare_paths);
}

static void find_secrets(struct changes *changes)
{
	struct sensitive_set *sensitive = sensitive_set_new(&changes->session->dirs);

	FOR_EACH_PTR(struct change, change, changes->list) {
		g_autofree char *path =
			g_build_filename(changes->session->dirs.project, change->path, NULL);

		change->is_secret = sensitive_holds_secrets(sensitive, path);
	}
	sensitive_set_free(sensitive);
}

/* Resolves symlinks in all but the last name, which may be a symlink that the user wants undone. */
static char *resolve_typed(const char *typed)
{
	g_autofree char *absolute = g_canonicalize_filename(typed, NULL);
	g_autofree char *directory = g_path_get_dirname(absolute);
	g_autofree char *real = path_resolve(directory, NULL, NULL);

	return g_build_filename(real ?: directory, path_name(absolute), NULL);
}

/* Marks each of @operands that @change is at or below. Returns whether there is one. */
static bool note_operands(const struct changes *changes, const struct change *change,
			  GHashTable *operands)
{
	g_autofree char *path =
		g_build_filename(changes->session->dirs.project, change->path, NULL);
	bool found = false;

	do {
		bool *is_used = g_hash_table_lookup(operands, path);

		if (is_used)
			found = *is_used = true;
	} while (path_to_parent(path));
	return found;
}

static int select_paths(struct changes *changes, char *const *paths, struct error *err)
{
	const char *project = changes->session->dirs.project;
	g_autoptr(GHashTable) operands = string_table_new(g_free);
	g_autoptr(GPtrArray) uses = g_ptr_array_new();

	for (char *const *path = paths; *path; path++) {
		g_autofree char *wanted = resolve_typed(*path);
		g_autofree char *real = path_resolve(wanted, NULL, NULL);
		const char *key = streq(real, project) ? project : wanted;

		if (!g_hash_table_contains(operands, key))
			g_hash_table_insert(operands, g_strdup(key), g_new0(bool, 1));
		g_ptr_array_add(uses, g_hash_table_lookup(operands, key));
	}
	FOR_EACH_PTR(struct change, change, changes->list)
		change->selected = !*paths || note_operands(changes, change, operands);
	for (guint i = 0; i < uses->len; i++)
		if (!*(bool *)uses->pdata[i]) {
			error_set(err, -ENOENT, "session %s changed nothing at %s",
				  changes->session->id, paths[i]);
			return error_hint(err, -ENOENT,
					  "`agenttrace diff --stat` lists what it changed");
		}
	return 0;
}

int changes_read(struct record *record, char *const *paths, struct changes **ret, struct error *err)
{
	const struct session_info *session = record_info(record);

	if (!session->dirs.project || !session->keeps_copies) {
		error_set(err, -ENOENT, "session %s kept no copies: %s", session->id,
			  session->dirs.project
				  ? "it ran with --no-copies"
				  : "it started in a folder too wide to be a project");
		return error_hint(err, -ENOENT,
				  "`agenttrace report` lists the files that it changed");
	}

	g_autoptr(Changes) changes = g_new0(struct changes, 1);

	changes->session = session;
	changes->project =
		open_without_symlinks(AT_FDCWD, session->dirs.project, O_PATH | O_DIRECTORY, 0, 0);
	changes->files_path = record_files_directory(record_path(record));
	changes->files = open(changes->files_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	changes->list = g_ptr_array_new_with_free_func(change_free);
	changes->by_path = g_hash_table_new(g_str_hash, g_str_equal);
	if (changes->project < 0)
		return error_errno(err, changes->project, "cannot open the session's project %s",
				   session->dirs.project);

	int r = record_each_change(record, add_row, changes, err);

	index_changes(changes);
	find_secrets(changes);
	r = r ?: select_paths(changes, paths, err);
	if (r == 0)
		*ret = g_steal_pointer(&changes);
	return r;
}
