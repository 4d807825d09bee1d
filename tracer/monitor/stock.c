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
	GHashTable *before; /* path -> struct version, which never changes */
	GHashTable *shown;  /* path -> a checksum of what the recorder has seen there */
};

static void version_free(void *version)
{
	g_bytes_unref(((struct version *)version)->content);
	g_free(version);
}

struct stock *stock_new(void)
{
	return g_memdup2(&(struct stock){ .before = string_table_new(version_free),
					  .shown = string_table_new(g_free) },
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

static bool lasts(const struct session *session, const char *path)
{
	return (path_is_within(path, session->setup->dirs.project) ||
		!session_is_sensitive(session, SENSITIVE_CACHE, path)) &&
	       !is_throwaway(&session->decoder.throwaways, path);
}

/* A project may itself lie in a directory called vendor. */
static bool may_hold_checked(const struct session *session, const char *path)
{
	return !session_is_sensitive(session, SENSITIVE_UNCHECKED,
				     path_after(path, session->setup->dirs.project) ?: path) &&
	       lasts(session, path);
}

bool stock_is_checked(const struct session *session, const char *path)
{
	return session_is_sensitive(session, SENSITIVE_CHECKED, path) &&
	       (session_is_sensitive(session, SENSITIVE_IN_PACKAGES, path)
			? lasts
			: may_hold_checked)(session, path);
}

bool stock_would_gain(const struct session *session, const char *from, const char *to)
{
	return stock_is_checked(session, to) ||
	       (may_hold_checked(session, to) && !may_hold_checked(session, from));
}

static const struct version *noted(struct stock *stock, const char *path)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stock->lock);

	return g_hash_table_lookup(stock->before, path);
}

static bool held(const struct version *version, GBytes *content)
{
	return S_ISREG(version->type) && version->content &&
	       (!content || g_bytes_equal(version->content, content));
}

/* Unless a file is guarded or checked, the session may have written it unnoted. */
static bool had(const struct session *session, const char *top, const char *tail, GBytes *content)
{
	g_autofree char *path = g_strconcat(top, tail, NULL);
	g_autofree char *in_project = g_strconcat(session->setup->dirs.project, tail, NULL);

	if (!stock_is_checked(session, in_project) &&
	    !session_is_sensitive(session, SENSITIVE_RUNS_LATER, in_project))
		return false;

	struct version *now = version_at(path);
	bool found = held(noted(session->stock, path) ?: now, content);

	version_free(now);
	return found;
}

bool stock_has_twin(const struct session *session, const char *path, GBytes *content)
{
	const char *project = session->setup->dirs.project,
		   *main_checkout = session->setup->main_checkout;

	for (const char *tail = path_after(path, project) ?: path; project && tail;
	     tail = *tail ? strchr(tail + 1, '/') : NULL) {
		g_autofree char *twin = g_strconcat(project, tail, NULL);

		if (((!streq(twin, path) || noted(session->stock, path)) &&
		     had(session, project, tail, content)) ||
		    (main_checkout && had(session, main_checkout, tail, content)))
			return true;
	}
	return false;
}

/* Without a profile, this leaves to the end what `run` would judge by its content. */
static bool could_be_harmless(const struct session *session, const struct call *call,
			      const struct resolved_path *place)
{
	struct part part = call->parts[place == &call->to];

	if (part.kind == PART_CONFIG)
		return !part.is_free && call->action == ACT_OPEN && !call_is_by_git(call);
	return path_is_within(place->path, session->setup->dirs.project) && !call->save &&
	       (part.kind == PART_HOOK ||
		(!strstr(place->path, "/.git/") &&
		 session_is_sensitive(session, SENSITIVE_RUNS_LATER, place->path))) &&
	       (resolved_path_exists(place) || noted(session->stock, place->path) ||
		(!part.kind && call_is_by_git(call)));
}

bool stock_covers(const struct session *session, const struct call *call,
		  const struct verdict *verdict, const struct resolved_path *place)
{
	enum save_step step = verdict->steps[place == &call->to];

	if (!op_changes_files(call->op) || place->dir < 0 ||
	    (call->op == OP_ATTR && call->action != ACT_TRUNCATE && step != SAVE_CHECKOUT))
		return false;
	/* A dry run has no stand-ins. */
	if (step == SAVE_CHECKOUT || (step == SAVE_STAGE && !session->refuses) ||
	    (!session->policy && could_be_harmless(session, call, place)))
		return true;
	/* What a guard has let pass is harmless, and what only a rule of the user's has gets its
	 * finding at once. */
	return !step && stock_is_checked(session, place->path) &&
	       (!session_is_sensitive(session, SENSITIVE_RUNS_LATER, place->path) ||
		(verdict->rule && verdict->rule->pack));
}

/* @origin is where the content that counts as its old one lies now; NULL if none does. */
static void note(struct stock *stock, const char *path, const char *origin, bool is_needed)
{
	if (noted(stock, path))
		return;

	/* The session may have written what is at a noted one. */
	struct version *version = version_at(!origin ? "" : noted(stock, origin) ? path : origin);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stock->lock);

	version->is_needed = is_needed;
	if (g_hash_table_contains(stock->before, path))
		version_free(version);
	else
		g_hash_table_insert(stock->before, g_strdup(path), version);
}

static GList *noted_paths(struct stock *stock)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stock->lock);

	return g_list_sort(g_hash_table_get_keys(stock->before), (GCompareFunc)strcmp);
}

static void note_in_closed(struct stock *stock, const struct moved_name *directory)
{
	g_autoptr(GList) paths = noted_paths(stock);

	for (const GList *path = paths; path; path = path->next) {
		const char *rest = path_after(path->data, directory->from);
		g_autofree char *moved = rest ? g_strconcat(directory->to, rest, NULL) : NULL;

		if (moved)
			note(stock, moved, NULL, false);
	}
}

static bool note_pointed_to(const struct moved_name *name, void *data)
{
	const struct session *session = data;

	if (!S_ISDIR(name->type) && session_is_sensitive(session, SENSITIVE_CHECKED, name->to) &&
	    !session_is_sensitive(session, SENSITIVE_UNCHECKED, name->to))
		note(session->stock, name->to, NULL, false);
	return true;
}

static bool note_moved(const struct moved_name *name, void *data)
{
	const struct session *session = data;

	if (!name->type)
		note_in_closed(session->stock, name);
	if (!S_ISDIR(name->type) && stock_is_checked(session, name->to))
		note(session->stock, name->to,
		     stock_is_checked(session, name->from) ? name->from : name->to, false);
	return true;
}

static void note_tree(const struct session *session, const struct resolved_path *from,
		      const struct resolved_path *to)
{
	if (resolved_path_exists(from) && S_ISDIR(from->st.st_mode) && to->dir >= 0 &&
	    lasts(session, to->path))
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

	g_autoptr(GList) entries =
		call->intake.pointed_to ? g_hash_table_get_keys(call->intake.pointed_to) : NULL;

	for (const GList *entry = entries; entry; entry = entry->next)
		tree_each_moved(entry->data, entry->data, note_pointed_to, (void *)session);
}

static bool is_as_it_was(const struct version *before, const struct version *after)
{
	if (!after->type)
		return !before->type || !before->is_needed;
	return before->type == after->type && before->content && after->content &&
	       g_bytes_equal(before->content, after->content) &&
	       before->has_other_names >= after->has_other_names;
}

static void take_one(const struct session *session, const char *path)
{
	const struct version *before = noted(session->stock, path);
	struct version *after = version_at(path);

	/* Installers link their files, and any other file of a package could be changed as well. */
	after->has_other_names &= !session_is_sensitive(session, SENSITIVE_IN_PACKAGES, path);

	struct part part =
		part_at(&session->decoder.throwaways, &(struct view){ 0 }, path, S_IFREG);
	struct save_message message = { path, part.kind, .is_final = true, .type = after->type,
					.has_other_names = after->has_other_names };
	bool is_users_own = is_as_it_was(before, after) ||
			    (held(after, NULL) && !after->has_other_names && !part.kind &&
			     stock_has_twin(session, path, after->content));
	char *checksum = is_users_own || !after->content
				 ? NULL
				 : g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, after->content);

	if (!is_users_own &&
	    (!checksum || !streq(checksum, g_hash_table_lookup(session->stock->shown, path))))
		review_versions(session, message, before->content, after->content);
	g_hash_table_insert(session->stock->shown, g_strdup(path), checksum);
	version_free(after);
}

void stock_take(const struct session *session, atomic_uint *progress)
{
	static GMutex taking;
	g_autoptr(GMutexLocker) alone = g_mutex_locker_new(&taking);
	g_autoptr(GList) paths = noted_paths(session->stock);

	for (const GList *path = paths; path; path = path->next, ++*progress)
		take_one(session, path->data);
}
