/* A session's changes as a patch. */
#include "agenttrace/common/text.h"
#include "agenttrace/forensics/changes.h"
#include "agenttrace/policy/secrets.h"
#include "agenttrace/schema/kept.h"
#include "forensics/changes/agreement.h"
#include "forensics/changes/folding.h"
#include "forensics/changes/git.h"
#include "forensics/changes/patch.h"
#include "forensics/changes/secret_changes.h"

enum {
	MOST_NAMED = 20,
	COST_OF_A_FILE = 16 << 10, /* against the budget, beside its bytes */
};

struct side {
	mode_t mode; /* as git has it, or 0 */
	GBytes *content;
};

struct differ {
	struct changes *changes;
	struct comparison *comparison;
	GPtrArray *notes;
	GHashTable *removed;	/* the files that only went, by their content */
	GHashTable *renamed_to; /* each shown change -> its new name's change, or NULL */
	GPtrArray *shared;	/* the paths that others changed too */
};

static void side_clear(struct side *side)
{
	g_clear_pointer(&side->content, g_bytes_unref);
}

#define AUTO_SIDE __attribute__((cleanup(side_clear)))

static mode_t git_mode(mode_t mode)
{
	return S_ISLNK(mode)	? S_IFLNK
	       : !S_ISREG(mode) ? 0
				: S_IFREG | (mode & S_IXUSR ? 0755 : 0644);
}

/* Returns why that version cannot be shown, or NULL. */
static const char *read_side(const struct changes *changes, struct version *version,
			     struct side *ret)
{
	const char *target = version->state.target ?: "";

	ret->mode = git_mode(version->state.mode);
	if (S_ISLNK(ret->mode))
		ret->content = g_bytes_new(target, strlen(target));
	if (!S_ISREG(ret->mode))
		return NULL;
	if (version->state.size > KEPT_FILE_LIMIT)
		return "it is larger than 64 MiB";
	if (content_is_secret(changes, version))
		return "it holds secrets";
	ret->content = content_read(&changes->shelf, version);
	return ret->content ? NULL : content_of(version)->why_not ?: "it has changed since";
}

static void count_lines(const GString *hunks, struct file_diff *file)
{
	for (const char *line = hunks->str; line < hunks->str + hunks->len;
	     line = (char *)rawmemchr(line, '\n') + 1) {
		file->added += *line == '+';
		file->removed += *line == '-';
	}
}

/* Masks both files whole and compares them again, as a hunk may have only the middle of a key. */
static int mask_hunks(const struct differ *differ, const struct side *old, const struct side *now,
		      GString *hunks, struct error *err)
{
	g_autoptr(GBytes) before = old->content ? secrets_mask_file(old->content, NULL) : NULL;
	g_autoptr(GBytes) after = now->content ? secrets_mask_file(now->content, NULL) : NULL;

	g_string_truncate(hunks, 0);
	if (!before != !old->content || !after != !now->content)
		return 0;
	return patch_append_hunks(hunks, differ->changes->comparer, before, after, err);
}

static int diff_sides(struct differ *differ, struct file_diff *file, const struct side *old,
		      const struct side *now, struct error *err)
{
	const char *path = file->path;
	GString *patch = file->patch;
	g_autofree char *a = patch_name("a/", path);
	g_autofree char *b = patch_name("b/", path);
	g_autoptr(GString) body = g_string_new(NULL);
	const char *tab = strchr(path, ' ') ? "\t" : "";
	bool same = old->content && now->content && g_bytes_equal(old->content, now->content);
	bool binary = !same && (content_is_binary(old->content) || content_is_binary(now->content));
	int r = 0;

	g_string_append_printf(patch, "diff --git %s %s\n", a, b);
	if (!old->mode || !now->mode)
		g_string_append_printf(patch, "%s file mode %o\n", now->mode ? "new" : "deleted",
				       old->mode | now->mode);
	else if (old->mode != now->mode)
		g_string_append_printf(patch, "old mode %o\nnew mode %o\n", old->mode, now->mode);
	file->is_binary |= binary;
	if (binary && !differ->comparison->with_binary)
		g_string_printf(body, "Binary files %s and %s differ\n",
				old->mode ? a : "/dev/null", now->mode ? b : "/dev/null");
	else if (binary)
		patch_append_binary(body, old->content, now->content);
	else if (!same)
		r = patch_append_hunks(body, differ->changes->comparer, old->content, now->content,
				       err);
	if (!binary)
		count_lines(body, file);
	if (r == 0 && !binary && body->len && differ->comparison->is_masked)
		r = mask_hunks(differ, old, now, body, err);
	if (body->len && !binary)
		g_string_append_printf(patch, "--- %s%s\n+++ %s%s\n", old->mode ? a : "/dev/null",
				       old->mode ? tab : "", now->mode ? b : "/dev/null",
				       now->mode ? tab : "");
	g_string_append_len(patch, body->str, (gssize)body->len);
	return r;
}

/* Takes @run from the budget. Returns why it cannot be shown if too little is left, or NULL. */
static const char *spend(const struct differ *differ, const struct run *run)
{
	int64_t *budget = differ->comparison->budget;
	int64_t cost = COST_OF_A_FILE + CLAMP(run->before->state.size, 0, KEPT_FILE_LIMIT) +
		       CLAMP(run->after->state.size, 0, KEPT_FILE_LIMIT);

	if (budget && cost > *budget)
		return "there is too much for a report; `agenttrace diff` has it";
	if (budget)
		*budget -= cost;
	return NULL;
}

/* Returns 1 if the run cannot be shown, which ends the patch of that file. */
static int diff_run(struct differ *differ, const struct change *change, const struct run *run,
		    struct file_diff *file, struct error *err)
{
	static const struct side nothing;
	AUTO_SIDE struct side old = { 0 };
	AUTO_SIDE struct side now = { 0 };

	file->hidden = change->is_secret ? "it holds secrets" : spend(differ, run);
	file->hidden = file->hidden ?: read_side(differ->changes, run->before, &old);
	file->hidden = file->hidden ?: read_side(differ->changes, run->after, &now);
	if (file->hidden) {
		g_ptr_array_add(differ->notes,
				g_strdup_printf("%s is not shown: %s", change->path, file->hidden));
		return 1;
	}
	if (old.mode == now.mode && (!old.mode || g_bytes_equal(old.content, now.content)))
		return 0;
	if (run->is_mixed)
		g_ptr_array_add(
			differ->notes,
			g_strdup_printf(
				"%s may show others' lines too: something else wrote to it at the same time",
				change->path));
	/* git has a change of type as a deletion and a creation. */
	if (old.mode && now.mode && S_ISLNK(old.mode) != S_ISLNK(now.mode))
		return diff_sides(differ, file, &old, &nothing, err)
			       ?: diff_sides(differ, file, &nothing, &now, err);
	return diff_sides(differ, file, &old, &now, err);
}

/* Each run is a patch of its own, so that what others did between them is in none. */
static int diff_runs(struct differ *differ, const struct change *change, struct error *err)
{
	g_autoptr(GString) patch = g_string_new(NULL);
	struct file_diff file = { change->path, .patch = patch,
				  .fate = !git_mode(change->after->state.mode)	 ? FILE_DELETED
					  : git_mode(change->before->state.mode) ? FILE_CHANGED
										 : FILE_CREATED };
	int r = 0;

	FOR_EACH_RUN(run, change)
		r = r ?: diff_run(differ, change, run, &file, err);
	if (r >= 0 && (patch->len || file.hidden))
		differ->comparison->visit(&file, differ->comparison->data);
	return MIN(r, 0);
}

static void diff_rename(struct differ *differ, const struct change *from, const struct change *to)
{
	g_autofree char *a = patch_name("a/", from->path);
	g_autofree char *b = patch_name("b/", to->path);
	g_autofree char *old = patch_name("", from->path);
	g_autofree char *new = patch_name("", to->path);
	g_autoptr(GString) patch = g_string_new(NULL);

	g_string_printf(patch,
			"diff --git %s %s\nsimilarity index 100%%\nrename from %s\nrename to %s\n",
			a, b, old, new);
	differ->comparison->visit(
		&(struct file_diff){ to->path, from->path, FILE_RENAMED, .patch = patch },
		differ->comparison->data);
}

static bool has_files(const struct change *change)
{
	FOR_EACH_RUN(run, change)
		if (git_mode(run->before->state.mode) || git_mode(run->after->state.mode))
			return true;
	return false;
}

/* The name that the file at @change had before, if that is all that happened to both; or NULL. */
static const struct change *moved_from(const struct differ *differ, const struct change *change)
{
	const struct change *from =
		change->runs->len == 1 && !change->before->state.mode
			? g_hash_table_lookup(differ->removed, content_of(change->after))
			: NULL;

	return from && git_mode(from->before->state.mode) == git_mode(change->after->state.mode)
		       ? from
		       : NULL;
}

/*
 * A patch cannot hold changes in .git, so they are only counted. But config and hooks make git run
 * commands, so a change to one gets a note of its own.
 */
static void note_in_git(struct differ *differ, const struct change *change)
{
	bool is_obeyed = git_path_matches(change, "/**/config") ||
			 git_path_matches(change, "/**/hooks") ||
			 (git_path_matches(change, "/**/hooks/*") &&
			  !g_str_has_suffix(change->path, ".sample"));

	if (is_obeyed && change->after->state.mode)
		g_ptr_array_add(
			differ->notes,
			g_strdup_printf("%s changed, and can make git run commands: read it",
					change->path));
	else
		differ->comparison->in_git++;
}

static void note_if_shared(struct differ *differ, const struct change *change)
{
	struct changes *changes = differ->changes;

	/* Later steps, or an undo of them, will have changed it too. */
	if (!differ->comparison->notes || changes->whole || changes->undone_from > 1)
		return;

	struct version *now = version_now(&changes->shelf, change->path);

	if (change->runs->len > 1 || (!versions_agree(changes, change, now, change->after) &&
				      !versions_agree(changes, change, now, change->before)))
		g_ptr_array_add(differ->shared, (void *)change->path);
}

/* Counts the others, and returns those that belong in the patch. */
static GPtrArray *choose(struct differ *differ)
{
	const struct changes *changes = differ->changes;
	GPtrArray *shown = g_ptr_array_new();

	FOR_EACH_PTR(struct change, change, changes->list)
		if (change->runs->len == 1 && S_ISREG(change->before->state.mode) &&
		    !change->after->state.mode)
			g_hash_table_insert(differ->removed, content_of(change->before), change);
	FOR_EACH_PTR(struct change, change, changes->list) {
		if (!change->selected || !has_files(change))
			continue;
		if (change_is_void(changes, change)) {
			if (!git_holds(change))
				note_if_shared(differ, change);
		} else if (git_holds(change)) {
			note_in_git(differ, change);
		} else if (!folding_takes(differ->changes->folding, change,
					  moved_from(differ, change))) {
			g_ptr_array_add(shown, change);
			g_hash_table_insert(differ->renamed_to, change, NULL);
			note_if_shared(differ, change);
		}
	}
	return shown;
}

static void pair_renames(struct differ *differ, const GPtrArray *shown)
{
	FOR_EACH_PTR(struct change, change, shown) {
		const struct change *from = moved_from(differ, change);
		void *taken;

		if (from && !from->is_secret && !change->is_secret &&
		    g_hash_table_lookup_extended(differ->renamed_to, from, NULL, &taken) && !taken)
			g_hash_table_insert(differ->renamed_to, (void *)from, change);
	}
}

static void note_shared(const struct differ *differ)
{
	GPtrArray *paths = differ->shared;
	guint left_out = paths->len - MIN(paths->len, MOST_NAMED);

	if (!paths->len)
		return;
	g_ptr_array_set_size(paths, (int)(paths->len - left_out));
	g_ptr_array_add(paths, NULL);

	g_autofree char *list = g_strjoinv(", ", (char **)paths->pdata);
	g_autofree char *more = g_strdup_printf(", and %u more", left_out);

	g_ptr_array_add(differ->notes, g_strconcat("left out is what others changed, in: ", list,
						   left_out ? more : "", NULL));
}

static void add_closing_notes(const struct differ *differ)
{
	char *folded = folding_describe(differ->changes->folding);

	note_shared(differ);
	if (folded)
		g_ptr_array_add(differ->notes, folded);
	if (differ->comparison->in_git)
		g_ptr_array_add(
			differ->notes,
			g_strdup_printf("%d file%s in .git also changed, which a patch cannot hold",
					differ->comparison->in_git,
					text_plural(differ->comparison->in_git)));
	FOR_EACH_PTR(const char, loss, differ->changes->journal.losses)
		g_ptr_array_add(differ->notes, g_strdup(loss));
	if (!differ->changes->session->closed)
		g_ptr_array_add(
			differ->notes,
			g_strdup("the record is not closed, so this may lack the last changes"));
}

/* Files come and go in bulk, and must not use up a budget before the one that was edited. */
static int compare_worth(const void *first, const void *second)
{
	const struct change *a = *(struct change *const *)first,
			    *b = *(struct change *const *)second;

	return (b->before->state.mode && b->after->state.mode) -
	       (a->before->state.mode && a->after->state.mode);
}

int changes_compare(struct changes *changes, struct comparison *comparison, struct error *err)
{
	g_autoptr(GHashTable) removed = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) renamed_to = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) shared = g_ptr_array_new();
	g_autoptr(GPtrArray) unread = g_ptr_array_new_with_free_func(g_free);
	struct differ differ = { changes, comparison, comparison->notes ?: unread,
				 removed, renamed_to, shared };
	int r = 0;

	folding_restart(changes->folding);

	g_autoptr(GPtrArray) shown = choose(&differ);

	pair_renames(&differ, shown);
	if (comparison->budget)
		g_ptr_array_sort(shown, compare_worth);
	FOR_EACH_PTR(const struct change, change, shown) {
		const struct change *from = moved_from(&differ, change);

		if (r < 0 || comparison->is_over || g_hash_table_lookup(renamed_to, change))
			continue;
		if (from && g_hash_table_lookup(renamed_to, from) == change)
			diff_rename(&differ, from, change);
		else
			r = diff_runs(&differ, change, err);
	}
	add_closing_notes(&differ);
	if (comparison->ignored)
		folding_list(changes->folding, comparison->ignored);
	return r;
}
