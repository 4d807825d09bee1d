/* Reading a session's edits, and grouping them by path. */
#include "agenttrace/forensics/changes.h"

#include <fcntl.h>

#include "agenttrace/common/path.h"
#include "forensics/changes/agreement.h"
#include "forensics/changes/comparer.h"
#include "forensics/changes/folding.h"
#include "forensics/changes/git.h"
#include "forensics/changes/hard_links.h"
#include "forensics/changes/moves.h"
#include "forensics/changes/secret_changes.h"

static void change_free(void *change)
{
	g_array_unref(((struct change *)change)->runs);
	g_slist_free(((struct change *)change)->sources);
	g_free(change);
}

void changes_free(struct changes *changes)
{
	g_hash_table_unref(changes->by_path);
	g_ptr_array_unref(changes->list);
	g_ptr_array_unref(changes->edits);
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
	}
	g_free(changes);
}

static bool is_same_file(const struct version *a, const struct version *b)
{
	return S_ISREG(a->state.mode) && S_ISREG(b->state.mode) &&
	       file_state_is_untouched(&a->state, &b->state);
}

static void note_sources(struct changes *changes)
{
	FOR_EACH_PTR(const struct edit, edit, changes->edits) {
		const struct edit *from = edit->source ?: edit->came_from;
		struct change *change = from ? change_at(changes, edit->path) : NULL;
		struct change *source = change ? change_at(changes, from->path) : NULL;

		if (source)
			change->sources = g_slist_prepend(change->sources, source);
	}
}

static void group_by_path(struct changes *changes)
{
	FOR_EACH_PTR(struct edit, edit, changes->edits) {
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
		change->was_moved_here = edit->source;
		if (edit->flags & CHANGE_SAME_CONTENT)
			content_share((edit->source ?: edit)->before, edit->after);
		else if (is_same_file(edit->before, edit->after) && !edit->before->hash &&
			 !edit->before->copy && !edit->before->why_not)
			content_share(edit->before,
				      edit->after); /* as after a rename that failed */
	}
}

/* A version of which no copy was made may have one from just before it, or just after. */
static void link_versions(struct change *change)
{
	FOR_EACH_RUN(run, change) {
		if (change->after && is_same_file(change->after, run->before))
			content_share(change->after, run->before);
		change->before = change->before ?: run->before;
		change->after = run->after;
		if (S_ISDIR(run->after->state.mode))
			change->last_directory = run->after;
	}
}

static void join_runs(const struct changes *changes, struct change *change)
{
	struct run *first = (struct run *)change->runs->data, *last = first;

	FOR_EACH_RUN(run, change) {
		if (run == first)
			continue;
		/* A later edit may have wiped out what someone else wrote in a mixed one. */
		if (!last->is_mixed && !run->is_mixed &&
		    (last->is_unfinished ||
		     versions_agree(changes, change, last->after, run->before)))
			*last = (struct run){ last->before, run->after, false, run->is_unfinished,
					      last->step };
		else
			*++last = *run;
	}
	g_array_set_size(change->runs, (guint)(last - first + 1));
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp((*(struct change *const *)a)->path, (*(struct change *const *)b)->path);
}

/* Takes over @edits. */
static void group(struct changes *changes, GPtrArray *edits)
{
	changes->edits = edits;
	changes->list = g_ptr_array_new_with_free_func(change_free);
	changes->by_path = g_hash_table_new(g_str_hash, g_str_equal);
	group_by_path(changes);
	note_sources(changes);
	hard_links_add_runs(changes);
	g_ptr_array_sort(changes->list, compare_paths);
	FOR_EACH_PTR(struct change, change, changes->list)
		link_versions(change);
}

static void sort_by_step(struct changes *changes)
{
	changes->by_step =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	FOR_EACH_PTR(struct edit, edit, changes->edits) {
		void *step = GINT_TO_POINTER(edit->step);

		if (!g_hash_table_contains(changes->by_step, step))
			g_hash_table_insert(changes->by_step, step, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(changes->by_step, step), edit);
	}
}

/* If a path is as some step left it, the later ones have been undone already. */
static void drop_what_was_undone(struct changes *changes, struct change *change)
{
	struct run *runs = (struct run *)change->runs->data;
	struct version *now = NULL;

	for (guint count = change->runs->len - 1; count > 0; count--) {
		if (runs[count].step == runs[count - 1].step)
			continue;
		if (!now &&
		    versions_agree(changes, change,
				   now = version_now(&changes->shelf, change->path), change->after))
			return;
		if (versions_agree(changes, change, now, runs[count].before)) {
			change->after = runs[count - 1].after;
			change->was_moved_here = false;
			g_array_set_size(change->runs, count);
			return;
		}
	}
}

static struct changes *part_of(struct changes *whole, GPtrArray *edits, bool is_for_undo)
{
	struct changes *part = g_memdup2(whole, sizeof(*whole));

	part->whole = whole;
	group(part, edits);
	FOR_EACH_PTR(struct change, each, part->list) {
		each->is_secret = change_at(whole, each->path)->is_secret;
		if (is_for_undo)
			drop_what_was_undone(part, each);
		join_runs(part, each);
	}
	return part;
}

bool changes_has_step(const struct changes *whole, int step)
{
	return g_hash_table_contains(whole->by_step, GINT_TO_POINTER(step));
}

struct changes *changes_of_step(struct changes *whole, int step)
{
	GPtrArray *edits = g_hash_table_lookup(whole->by_step, GINT_TO_POINTER(step));

	return part_of(whole, edits ? g_ptr_array_ref(edits) : g_ptr_array_new(), false);
}

struct changes *changes_to_undo(struct changes *whole, const struct step *first)
{
	GPtrArray *edits = g_ptr_array_new();

	FOR_EACH_PTR(struct edit, edit, whole->edits)
		if (!first || (edit->step ? edit->step >= first->n : edit->time >= first->began))
			g_ptr_array_add(edits, edit);
	return part_of(whole, edits, true);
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
	changes->secrets = g_hash_table_new(g_str_hash, g_str_equal);
	changes->packed_refs =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	changes->beside_refs = g_hash_table_new(NULL, NULL);
	changes->comparer = comparer_new(NULL);
	changes->folding = folding_new(changes);

	int r = journal_read(record, steps, &changes->shelf, &changes->journal, err);

	r = r ?: git_note_outer_folder(record, changes, err);
	moves_expand(&changes->journal, &changes->shelf);
	group(changes, g_ptr_array_ref(changes->journal.edits));
	sort_by_step(changes);
	FOR_EACH_PTR(struct change, change, changes->list)
		version_set_live(change->after, change->path);
	secret_changes_find(changes);
	FOR_EACH_PTR(struct change, change, changes->list)
		join_runs(changes, change);
	if (r == 0)
		*ret = g_steal_pointer(&changes);
	return r;
}
