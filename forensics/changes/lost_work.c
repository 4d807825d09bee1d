/* Finding the user's uncommitted work that a session destroyed. */
#include "agenttrace/forensics/changes.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/repository.h"
#include "forensics/changes/agreement.h"
#include "forensics/changes/comparer.h"
#include "forensics/changes/folding.h"
#include "forensics/changes/git_paths.h"
#include "forensics/changes/patch.h"

enum {
	BUDGET_BYTES = 128 << 20,
	COST_OF_A_FILE = 16 << 10,
	MOST_MOVES = 100,
	FEWEST_LINES = 3, /* to replace all of a shorter file is only to edit it */
};

struct search {
	struct changes *changes;
	struct record *record;
	struct comparer *git;
	const char *objects;
	bool has_packed;       /* git has packed since the session began: ages are unknown */
	GHashTable *edits;     /* a change -> its edits, the last first, as a GSList */
	GHashTable *moved;     /* an edit from which a rename takes the file -> the other end */
	GHashTable *surviving; /* the hashes of what the session left */
	int64_t budget;
	int moves; /* that the file in hand has been followed through */
	int failed;
	struct error *err;
};

/* What cannot be looked at counts as committed, so that no alarm is false. */
static bool is_uncommitted(struct search *search, struct version *version)
{
	int64_t size = version->state.size;

	if (!S_ISREG(version->state.mode) || size <= 0 || size > search->budget || search->failed)
		return false;

	g_autoptr(GBytes) content = content_read(&search->changes->shelf, version);
	int has = content ? comparer_git_has(search->git, content, search->err) : 1;

	search->budget -= size + COST_OF_A_FILE;
	search->failed = MIN(has, 0);
	return has == 0;
}

static void check_role(const struct program_row *program, void *checks_out)
{
	*(bool *)checks_out = packs_name_has_role(program->name, "checks-out");
}

static bool is_by_git(const struct search *search, const struct edit *edit)
{
	bool checks_out = false;

	record_program(search->record, edit->program, check_role, &checks_out);
	return checks_out;
}

/* Whether git had it before the session. One that it got since is a loose object, and newer. */
static bool is_old_in_git(struct search *search, struct version *version)
{
	g_autoptr(GBytes) content = S_ISREG(version->state.mode)
					    ? content_read(&search->changes->shelf, version)
					    : NULL;

	if (!content || is_uncommitted(search, version))
		return false;

	g_autofree char *id = patch_blob_id(content);
	g_autofree char *loose = g_strdup_printf("%s/%.2s/%s", search->objects, id, id + 2);
	struct stat st;

	return !g_bytes_get_size(content) ||
	       (lstat(loose, &st) == 0 ? time_of(&st.st_mtim) < search->changes->session->began
				       : !search->has_packed);
}

static bool keeps_no_line(struct changes *changes, struct version *old, struct version *new)
{
	g_autoptr(GBytes) before = content_read(&changes->shelf, old);
	g_autoptr(GBytes) after = content_read(&changes->shelf, new);
	g_autoptr(GBytes) hunks = NULL;
	int removed = 0;
	size_t size;

	if (!before || !after || content_is_binary(before) ||
	    comparer_hunks(changes->comparer, before, after, &hunks, &(struct error){ 0 }) < 0)
		return false;

	const char *text = g_bytes_get_data(hunks, &size);

	for (size_t i = 1; i + 1 < size; i++) {
		if (text[i - 1] == '\n' && text[i] == ' ' && text[i + 1] != '\n')
			return false;
		removed += text[i - 1] == '\n' && text[i] == '-';
	}
	return removed >= FEWEST_LINES;
}

/* Looks at the edits of @change after @since, and returns the one that destroyed @original, or
 * NULL. */
static const struct edit *follow(struct search *search, const struct change *change,
				 const struct edit *since, struct version *original,
				 const char **ret_how)
{
	const GSList *edits = g_hash_table_lookup(search->edits, change);
	const struct edit *last = edits && edits->data != since ? edits->data : NULL;
	bool is_gone = !change->after->state.mode;

	for (const GSList *item = edits; item && item->data != since; item = item->next) {
		struct edit *edit = item->data;
		bool deletes = is_gone && !edit->after->state.mode;

		*ret_how = is_gone						 ? "deleted"
			   : edit->after->state.mode && !edit->after->state.size ? "emptied"
										 : "reverted";
		if (!g_hash_table_contains(search->moved, edit) &&
		    (deletes || is_by_git(search, edit) || is_old_in_git(search, edit->after)) &&
		    is_uncommitted(search, edit->before))
			return edit;
	}

	const struct edit *arrival = is_gone ? g_hash_table_lookup(search->moved, last) : NULL;
	const struct change *there = arrival ? change_at(search->changes, arrival->path) : NULL;

	if (there && ++search->moves < MOST_MOVES)
		return follow(search, there, arrival, original, ret_how);
	*ret_how = "overwritten";
	return !is_gone && last && !is_by_git(search, last) &&
			       keeps_no_line(search->changes, original, change->after)
		       ? last
		       : NULL;
}

static const struct edit *find_loss(struct search *search, const struct change *change,
				    const char **ret_how)
{
	const char *hash = content_of(change->before)->hash;

	if (!S_ISREG(change->before->state.mode) || git_holds(change) ||
	    (hash && g_hash_table_contains(search->surviving, hash)) ||
	    change_is_void(search->changes, change) ||
	    folding_ignores(search->changes->folding, change))
		return NULL;
	search->moves = 0;
	return is_uncommitted(search, change->before)
		       ? follow(search, change, NULL, change->before, ret_how)
		       : NULL;
}

static void index_edits(struct search *search)
{
	FOR_EACH_PTR(struct edit, edit, search->changes->journal.edits) {
		struct change *change = change_at(search->changes, edit->path);
		GSList *earlier = g_hash_table_lookup(search->edits, change);

		if (edit->source || edit->came_from)
			g_hash_table_insert(search->moved, edit->source ?: edit->came_from, edit);
		if (!change || !(S_ISREG(change->before->state.mode) || earlier || edit->source ||
				 edit->came_from))
			continue;
		g_hash_table_steal(search->edits, change);
		g_hash_table_insert(search->edits, change, g_slist_prepend(earlier, edit));
	}
	FOR_EACH_PTR(struct change, change, search->changes->list)
		if (content_of(change->after)->hash)
			g_hash_table_add(search->surviving, content_of(change->after)->hash);
}

static bool has_packed_since(const char *objects, int64_t time)
{
	g_autofree char *packs = g_build_filename(objects, "pack", NULL);
	struct stat st;

	return stat(packs, &st) == 0 && time_of(&st.st_mtim) >= time;
}

int changes_find_lost_work(struct changes *whole, struct record *record,
			   void (*visit)(const char *path, const char *how, int step, void *data),
			   void *data, struct error *err)
{
	AUTO_REPOSITORY struct repository repository = repository_of(&whole->session->dirs);
	g_autofree char *objects = g_build_filename(repository.common, "objects", NULL);
	const struct change *head = change_at(whole, ".git/HEAD");

	if (head && head->before->state.mode && !head->after->state.mode &&
	    !g_file_test(objects, G_FILE_TEST_IS_DIR))
		visit(".git", "deleted",
		      g_array_index(head->runs, struct run, head->runs->len - 1).edit->step, data);
	/* With no repository, nothing is uncommitted. */
	if (!g_file_test(objects, G_FILE_TEST_IS_DIR) || (head && !head->before->state.mode))
		return 0;

	g_autoptr(GHashTable) edits =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_slist_free);
	g_autoptr(GHashTable) moved = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) surviving = g_hash_table_new(g_str_hash, g_str_equal);
	struct search search = { whole,
				 record,
				 comparer_new(objects),
				 objects,
				 has_packed_since(objects, whole->session->began),
				 edits,
				 moved,
				 surviving,
				 BUDGET_BYTES,
				 .err = err };

	index_edits(&search);
	FOR_EACH_PTR(const struct change, change, whole->list) {
		const char *how;
		const struct edit *edit =
			search.budget > 0 ? find_loss(&search, change, &how) : NULL;

		if (edit)
			visit(change->path, how, edit->step, data);
	}
	comparer_free(search.git);
	if (search.budget <= 0)
		return error_set(err, -E2BIG, "too many files were changed");
	return search.failed;
}
