#include "tracer/monitor/stock.h"

#include <fcntl.h>

#include "agenttrace/common/files.h"
#include "agenttrace/common/path.h"
#include "tracer/monitor/review.h"

struct version {
	mode_t type;	 /* 0 if there is nothing, or a directory */
	GBytes *content; /* or a symlink's text; NULL if it cannot be read */
	bool has_other_names;
	bool is_needed; /* its going is worth a word too */
};

struct stock {
	GMutex lock;
	GHashTable *before; /* path -> struct version */
};

static void version_free(void *version)
{
	g_bytes_unref(((struct version *)version)->content);
	g_free(version);
}

struct stock *stock_new(void)
{
	return g_memdup2(&(struct stock){ .before = string_table_new(version_free) },
			 sizeof(struct stock));
}

static struct version *version_at(const char *path)
{
	AUTO_CLOSE int place = open_without_symlinks(AT_FDCWD, path, O_PATH | O_NOFOLLOW, 0, 0);
	struct version *version = g_new0(struct version, 1);
	struct stat st = { .st_mode = S_IFREG };

	fstat(place, &st);
	if (place == -ENOENT || place == -ENOTDIR || place == -ELOOP || S_ISDIR(st.st_mode)) {
		version->content = g_bytes_new(NULL, 0);
		return version;
	}

	char *text = S_ISLNK(st.st_mode) ? path_read_link(place, "") : NULL;

	*version = (struct version){ st.st_mode & S_IFMT,
				     text ? g_bytes_new_take(text, strlen(text))
				     : S_ISREG(st.st_mode)
					     ? file_read_path(path, LARGEST_REVIEWED_FILE)
					     : NULL,
				     st.st_nlink > 1 };
	return version;
}

/* A project may itself lie in a directory called vendor. */
static bool may_hold_checked(const struct session *session, const char *path)
{
	const char *below = path_after(path, session->setup->dirs.project);

	return !session_is_sensitive(session, SENSITIVE_UNCHECKED, below ?: path) &&
	       (below || !session_is_sensitive(session, SENSITIVE_CACHE, path)) &&
	       !is_throwaway(&session->decoder.throwaways, path);
}

bool stock_is_checked(const struct session *session, const char *path)
{
	return session_is_sensitive(session, SENSITIVE_CHECKED, path) &&
	       may_hold_checked(session, path);
}

bool stock_covers(const struct session *session, const struct call *call,
		  const struct verdict *verdict, const struct resolved_path *place)
{
	enum save_step step = verdict->steps[place == &call->to];

	if (!op_changes_files(call->op) || place->dir < 0 ||
	    (call->op == OP_ATTR && call->action != ACT_TRUNCATE && step != SAVE_CHECKOUT))
		return false;
	/* A dry run has no stand-ins. */
	if (step == SAVE_CHECKOUT || (step == SAVE_STAGE && !session->enforcing))
		return true;
	if (step || !stock_is_checked(session, place->path))
		return false;
	/* What is also guarded gets its finding at once, unless a pack itself lets it be written.
	 */
	return !session_is_sensitive(session, SENSITIVE_RUNS_LATER, place->path) ||
	       (verdict->rule && verdict->rule->pack);
}

/* @origin is where the content that counts as its old one lies now. */
static void note(struct stock *stock, const char *path, const char *origin, bool is_needed)
{
	g_mutex_lock(&stock->lock);

	bool is_noted = g_hash_table_contains(stock->before, path);

	/* The session may have written what is there. */
	origin = g_hash_table_contains(stock->before, origin) ? path : origin;
	g_mutex_unlock(&stock->lock);
	if (is_noted)
		return;

	struct version *version = version_at(origin);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stock->lock);

	version->is_needed = is_needed;
	if (g_hash_table_contains(stock->before, path))
		version_free(version);
	else
		g_hash_table_insert(stock->before, g_strdup(path), version);
}

static bool note_moved(const struct moved_name *name, void *data)
{
	const struct session *session = data;

	if (!S_ISDIR(name->type) && stock_is_checked(session, name->to))
		note(session->stock, name->to,
		     stock_is_checked(session, name->from) ? name->from : name->to, false);
	return true;
}

static void note_tree(const struct session *session, const struct resolved_path *from,
		      const struct resolved_path *to)
{
	if (resolved_path_exists(from) && S_ISDIR(from->st.st_mode) && to->dir >= 0 &&
	    may_hold_checked(session, to->path))
		tree_each_moved(from->path, to->path, note_moved, (void *)session);
}

void stock_note(const struct session *session, const struct call *call,
		const struct verdict *verdict)
{
	const struct resolved_path *places[] = { &call->at, &call->to };

	FOR_EACH(place, places)
		if (stock_covers(session, call, verdict, *place))
			note(session->stock, (*place)->path, (*place)->path,
			     verdict->steps[place - places] == SAVE_CHECKOUT);
	if (call->op == OP_RENAME)
		note_tree(session, &call->at, &call->to);
	if (call_is_exchange(call))
		note_tree(session, &call->to, &call->at);
}

static bool is_as_it_was(const struct version *before, const struct version *after)
{
	if (!after->type)
		return !before->type || !before->is_needed;
	return before->type == after->type && before->content && after->content &&
	       g_bytes_equal(before->content, after->content) &&
	       before->has_other_names >= after->has_other_names;
}

static void take_one(const struct session *session, const char *path, struct version *before)
{
	struct version *after = version_at(path);
	struct save_message message = { path, .is_final = true, .type = after->type,
					.has_other_names = after->has_other_names };

	if (!is_as_it_was(before, after))
		review_versions(session, message, before->content, after->content);
	g_bytes_unref(before->content);
	after->is_needed = before->is_needed;
	*before = *after;
	g_free(after);
}

void stock_take(const struct session *session, atomic_uint *progress)
{
	static GMutex taking;
	g_autoptr(GMutexLocker) alone = g_mutex_locker_new(&taking);
	struct stock *stock = session->stock;

	g_mutex_lock(&stock->lock);

	g_autoptr(GList) paths =
		g_list_sort(g_hash_table_get_keys(stock->before), (GCompareFunc)strcmp);

	for (const GList *path = paths; path; path = path->next, ++*progress) {
		struct version *before = g_hash_table_lookup(stock->before, path->data);

		g_mutex_unlock(&stock->lock);
		take_one(session, path->data, before);
		g_mutex_lock(&stock->lock);
	}
	g_mutex_unlock(&stock->lock);
}
