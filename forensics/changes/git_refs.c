#include "forensics/changes/git_refs.h"

#include "agenttrace/common/path.h"

#define PACKED "packed-refs"

/* The path of @name in the git folder that has @change, a ref or a file at its top. */
static char *beside(const struct change *change, const char *name)
{
	const char *end = git_ref_name(change) ?: path_name(change->path);

	return g_strdup_printf("%.*s%s", (int)(end - change->path), change->path, name);
}

static struct change *change_beside(const struct changes *changes, const struct change *change,
				    const char *name)
{
	g_autofree char *path = beside(change, name);

	return change_at(changes, path);
}

/* How the file @name beside @change is now. A plan looks at each once, however many refs ask. */
static struct version *now_beside(struct changes *changes, const struct change *change,
				  const char *name)
{
	g_autofree char *path = beside(change, name);
	const char *key = g_intern_string(path);

	if (!g_hash_table_contains(changes->beside_refs, key))
		g_hash_table_insert(changes->beside_refs, (void *)key,
				    version_now(&changes->shelf, key));
	return g_hash_table_lookup(changes->beside_refs, key);
}

/* To g_free(); empty if it cannot be had. */
static char *text_of(const struct changes *changes, struct version *version)
{
	g_autoptr(GBytes) bytes =
		S_ISREG(version->state.mode) ? content_read(&changes->shelf, version) : NULL;
	size_t size = bytes ? g_bytes_get_size(bytes) : 0;

	return g_strchomp(g_strndup(size ? g_bytes_get_data(bytes, NULL) : "", size));
}

/* From names to values. */
static GHashTable *refs_in(struct changes *changes, struct version *packed)
{
	GHashTable *refs = g_hash_table_lookup(changes->packed_refs, packed);
	g_autofree char *text = refs ? NULL : text_of(changes, packed);

	if (!refs)
		g_hash_table_insert(changes->packed_refs, packed, refs = string_table_new(g_free));
	for (char *rest = text; rest;) {
		char *name = strsep(&rest, "\n");
		const char *value = strsep(&name, " ");

		if (name && *value != '#')
			g_hash_table_insert(refs, g_strdup(name), g_strdup(value));
	}
	return refs;
}

/* The file that the ref @change would be with @value; NULL for no value. */
static struct version *file_for(struct changes *changes, const struct change *change,
				const char *value)
{
	if (!value)
		return NULL;

	struct version *version = version_new(&changes->shelf, &change->after->state);

	version->merged = g_bytes_new_take(g_strconcat(value, "\n", NULL), strlen(value) + 1);
	version->state.size = (int64_t)g_bytes_get_size(version->merged);
	return version;
}

struct version *git_packed_ref(struct changes *changes, const struct change *change)
{
	if (!S_ISREG(change->after->state.mode) || !git_ref_name(change))
		return NULL;

	struct version *packed = now_beside(changes, change, PACKED);

	/* An older one holds what the ref's file has been hiding. */
	if (packed->state.modified < change->after->state.modified)
		return NULL;
	return file_for(changes, change,
			g_hash_table_lookup(refs_in(changes, packed), git_ref_name(change)));
}

/* Each line of a log starts with the ref's old value and its new one. */
struct version *git_earlier_ref(struct changes *changes, const struct change *change)
{
	g_autofree char *name = g_strconcat("logs/", git_ref_name(change), NULL);
	const struct change *log = change_beside(changes, change, name);
	g_autofree char *before = log ? text_of(changes, log->before) : NULL;
	g_autofree char *after = log ? text_of(changes, log->after) : NULL;
	char *line = after && g_str_has_prefix(after, before) ? after + strlen(before) : NULL;

	if (!line)
		return NULL;
	line = g_strchug(line);
	line[strcspn(line, " ")] = '\0';
	return file_for(changes, change, line[strspn(line, "0")] ? line : NULL);
}

static bool had_value(struct changes *changes, const struct change *ref, const char *value)
{
	g_autofree char *text = text_of(changes, ref->before);

	return streq(text, value);
}

/* A ref that had a file gets that back, which hides its packed value. */
static bool packs_only_what_had_files(struct changes *changes, const struct change *packed)
{
	GHashTable *before = refs_in(changes, packed->before),
		   *after = refs_in(changes, packed->after);
	GHashTableIter each;
	void *name, *value;

	for (g_hash_table_iter_init(&each, before); g_hash_table_iter_next(&each, &name, NULL);)
		if (!g_hash_table_contains(after, name))
			return false;
	for (g_hash_table_iter_init(&each, after); g_hash_table_iter_next(&each, &name, &value);) {
		const struct change *ref = change_beside(changes, packed, name);

		if (ref && !ref->before->state.mode &&
		    !streq(value, g_hash_table_lookup(before, name)))
			return false;
	}
	return g_hash_table_size(after);
}

bool git_was_only_packed(struct changes *changes, const struct change *change)
{
	const char *name = git_ref_name(change);
	struct change *packed = name || git_path_matches(change, "/**/" PACKED)
					? change_beside(changes, change, PACKED)
					: NULL;

	if (packed && !packed->packing)
		packed->packing =
			packs_only_what_had_files(changes, packed) ? PACKS_ONLY : PACKS_NEWS;
	if (!packed || packed->packing == PACKS_NEWS)
		return false;
	return !name || (!change->after->state.mode &&
			 had_value(changes, change,
				   g_hash_table_lookup(refs_in(changes, packed->after), name)));
}

static const char *objection_to_ref(struct changes *changes, const struct change *change)
{
	const struct change *head = change_beside(changes, change, "HEAD");
	const struct change *log = change_beside(changes, change, "logs/HEAD");
	const struct change *index = change_beside(changes, change, "index");
	struct version *now = now_beside(changes, change, "HEAD");
	g_autofree char *text = text_of(changes, now);
	bool is_checked_out = g_str_has_prefix(text, "ref: ") &&
			      streq(text + strlen("ref: "), git_ref_name(change));

	if ((head && head->to_undo) || !g_str_has_prefix(git_ref_name(change), "refs/heads/"))
		return NULL;
	/* The session may have made the first commit of the branch that was checked out all along.
	 */
	if (is_checked_out && !change->target->state.mode && !(log && log->to_undo) &&
	    now->state.modified >= change->after->state.modified && !(index && index->to_undo))
		return "that branch is checked out";
	if (!is_checked_out && index && index->to_undo && change->after->state.mode &&
	    now->state.modified > change->after->state.modified && !(head && head->is_as_left))
		return "another branch has been checked out since";
	return NULL;
}

const char *git_objection(struct changes *changes, const struct change *change)
{
	if (!git_holds(change))
		return NULL;
	if (git_ref_name(change) && !S_ISDIR(change->now->state.mode | change->target->state.mode))
		return objection_to_ref(changes, change);

	const struct change *lock = change_beside(changes, change, "index.lock");

	if (git_path_matches(change, "/index") && !(lock && lock->to_undo) &&
	    now_beside(changes, change, "index.lock")->state.mode)
		return "git is at work there, or has left index.lock behind";

	g_autofree char *outer =
		git_path_matches(change, "/worktrees/*/gitdir") && !change->target->state.mode
			? text_of(changes, change->now)
			: NULL;

	if (outer && !path_is_within(outer, changes->session->dirs.project) &&
	    g_file_test(outer, G_FILE_TEST_EXISTS))
		return "a work tree outside the project needs it; `git worktree remove` that first";
	return NULL;
}
