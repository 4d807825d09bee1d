/* Reading a session's edits, and grouping them by path. */
#include "agenttrace/forensics/changes.h"

#include <fcntl.h>

#include "agenttrace/common/path.h"
#include "forensics/changes/comparer.h"
#include "forensics/changes/folding.h"
#include "forensics/changes/git.h"
#include "forensics/changes/hard_links.h"
#include "forensics/changes/moves.h"
#include "forensics/changes/runs.h"
#include "forensics/changes/secret_changes.h"
#include "forensics/changes/undone.h"

void changes_free(struct changes *changes)
{
	g_hash_table_unref(changes->by_path);
	g_ptr_array_unref(changes->list);
	if (!changes->whole) {
		comparer_free(changes->comparer);
		folding_free(changes->folding);
		g_hash_table_unref(changes->by_step);
		g_hash_table_unref(changes->secrets);
		g_hash_table_unref(changes->beside_refs);
		g_hash_table_unref(changes->packed_refs);
		journal_clear(&changes->journal);
		shelf_clear(&changes->shelf);
		g_free(changes->files_path);
		g_clear_pointer(&changes->own_steps, steps_free);
	}
	g_free(changes);
}

static bool is_same_file(const struct version *a, const struct version *b)
{
	return S_ISREG(a->state.mode) && S_ISREG(b->state.mode) &&
	       file_state_is_untouched(&a->state, &b->state);
}

static void group_by_path(struct changes *changes)
{
	FOR_EACH_PTR(struct edit, edit, changes->journal.edits) {
		struct change *change = change_at(changes, edit->path);
		struct run run = run_of(edit);

		if (!edit->id && edit->before == edit->after)
			continue;
		if (!change) {
			change = g_new(struct change, 1);
			*change =
				(struct change){ edit->path, g_array_new(FALSE, FALSE, sizeof(run)),
						 .selected = true };
			g_ptr_array_add(changes->list, change);
			g_hash_table_insert(changes->by_path, edit->path, change);
		}
		g_array_append_val(change->runs, run);
		if (edit->flags & CHANGE_SAME_CONTENT)
			content_share((edit->source ?: edit)->before, edit->after);
		else if (is_same_file(edit->before, edit->after) && !edit->before->hash &&
			 !edit->before->copy && !edit->before->why_not)
			content_share(edit->before,
				      edit->after); /* as after a rename that failed */
	}
}

/* A version of which no copy was made may have one from just before it, or just after. */
static void link_versions(const struct change *change)
{
	struct version *last = NULL;

	FOR_EACH_RUN(run, change) {
		if (last && is_same_file(last, run->before))
			content_share(last, run->before);
		last = run->after;
	}
}

static void note_steps(const struct changes *changes, struct change *change)
{
	FOR_EACH_RUN(run, change) {
		void *step = GINT_TO_POINTER(run->edit->step);
		GPtrArray *list = g_hash_table_lookup(changes->by_step, step);

		if (!list)
			g_hash_table_insert(changes->by_step, step, list = g_ptr_array_new());
		if (!list->len || list->pdata[list->len - 1] != change)
			g_ptr_array_add(list, change);
	}
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp((*(struct change *const *)a)->path, (*(struct change *const *)b)->path);
}

static int explain_no_copies(const struct session_info *session, struct error *err)
{
	error_set(err, -ENOENT, "session %s kept no copies: %s", session->id,
		  session->dirs.project ? "it ran with --no-copies"
					: "it started in a folder too wide to be a project");
	return error_hint(err, -ENOENT, "`agenttrace report` lists the files that it changed");
}

int changes_read(struct record *record, const struct steps *steps, struct changes **ret,
		 struct error *err)
{
	const struct session_info *session = record_info(record);

	if (!session->dirs.project || !session->keeps_copies)
		return explain_no_copies(session, err);

	int project =
		open_without_symlinks(AT_FDCWD, session->dirs.project, O_PATH | O_DIRECTORY, 0, 0);

	if (project < 0)
		return error_errno(err, project, "cannot open the session's project %s",
				   session->dirs.project);

	g_autoptr(Changes) changes = g_new0(struct changes, 1);

	changes->session = session;
	changes->has_attributes = record_version(record) > 1;
	changes->files_path = record_files_directory(record_path(record));
	changes->shelf =
		shelf_new(project, open(changes->files_path, O_PATH | O_DIRECTORY | O_CLOEXEC));
	changes->undone_from = undone_read(changes->shelf.files);
	changes->list = g_ptr_array_new_with_free_func(change_free);
	changes->by_path = g_hash_table_new(g_str_hash, g_str_equal);
	changes->by_step =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	changes->secrets = g_hash_table_new(g_str_hash, g_str_equal);
	changes->packed_refs =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	changes->beside_refs = g_hash_table_new(NULL, NULL);
	changes->comparer = comparer_new(NULL);
	changes->folding = folding_new(changes);

	int r = journal_read(record, steps, &changes->shelf, &changes->journal, err);

	r = r ?: git_note_outer_folder(record, changes, err);
	moves_expand(&changes->journal, &changes->shelf);
	group_by_path(changes);
	hard_links_add_runs(changes);
	g_ptr_array_sort(changes->list, compare_paths);
	FOR_EACH_PTR(struct change, change, changes->list) {
		link_versions(change);
		runs_sum_up(changes, change);
		note_steps(changes, change);
	}
	FOR_EACH_PTR(struct change, change, changes->list)
		version_set_live(change->after, change->path);
	secret_changes_find(changes);
	FOR_EACH_PTR(struct change, change, changes->list) {
		change->single_runs = change->runs->len > 1 ? g_array_copy(change->runs) : NULL;
		runs_join(changes, change);
	}
	if (r == 0)
		*ret = g_steal_pointer(&changes);
	return r;
}

int changes_read_with_step(struct record *record, const char *number, struct changes **ret,
			   const struct step **ret_step, struct error *err)
{
	g_autoptr(Steps) steps = NULL;
	const struct step *step = NULL;
	int r = steps_read(record, &steps, err);

	if (r == 0 && number && !(step = steps_find(steps, number, err)))
		r = -ENOENT;
	r = r ?: changes_read(record, steps, ret, err);
	if (r < 0)
		return r;
	(*ret)->own_steps = g_steal_pointer(&steps);
	*ret_step = step;
	return 0;
}

int changes_undone_from(const struct changes *changes)
{
	return changes->undone_from;
}
