#include "tracer/monitor/sharing.h"

#include <inttypes.h>

#include "agenttrace/common/files.h"
#include "agenttrace/common/path.h"
#include "tracer/judge/own_objects.h"
#include "tracer/monitor/stock.h"

struct sharing {
	GMutex lock;
	GHashTable *names; /* for each key_of(), how many of its names the session may write */
};

struct sharing *sharing_new(void)
{
	return g_memdup2(&(struct sharing){ .names = string_table_new(NULL) },
			 sizeof(struct sharing));
}

/* It changes when the file gains or loses a name. */
static char *key_of(const struct stat *st)
{
	return g_strdup_printf("%ju %ju %ju %" PRId64, (uintmax_t)st->st_dev, (uintmax_t)st->st_ino,
			       (uintmax_t)st->st_nlink, time_of(&st->st_ctim));
}

static bool is_plainly_writable(const struct session *session, const char *path)
{
	return decide_path(session->policy, RULE_WRITE, path).allowed &&
	       !stock_is_checked(session, path) &&
	       !part_at(&session->decoder.throwaways, &(struct view){ 0 }, path, S_IFREG).kind;
}

static bool count_name(const struct moved_name *name, void *data)
{
	const struct session *session = data;

	if (!S_ISREG(name->type) || name->st->st_nlink < 2)
		return true;

	char *key = key_of(name->st);
	guint count = GPOINTER_TO_UINT(g_hash_table_lookup(session->sharing->names, key));
	bool counts = !session_is_sensitive(session, SENSITIVE_UNCHECKED,
					    path_after(name->from, session->setup->dirs.project)) &&
		      is_plainly_writable(session, name->from);

	g_hash_table_insert(session->sharing->names, key, GUINT_TO_POINTER(count + counts));
	return true;
}

/* ftruncate has a descriptor that is open for writing already. */
static bool changes_file(const struct call *call)
{
	return (call->op == OP_WRITE || call->op == OP_ATTR) && !call_changes_nothing(call) &&
	       !call_is_ftruncate(call) && call->action != ACT_CHOWN;
}

void sharing_examine(const struct session *session, struct call *call, bool names_are_still)
{
	const struct resolved_path *at = &call->at;
	const char *project = session->setup->dirs.project;

	if (!session->refuses || !changes_file(call) || !resolved_path_exists(at) ||
	    !S_ISREG(at->st.st_mode) || at->anonymous || at->foreign ||
	    at->st.st_nlink <= !at->deleted ||
	    own_objects_has_file(session->judge.own_names, at->dir, at->name))
		return;

	const char *below = path_after(at->path, project);

	/* A package's file is not worth the search. */
	call->is_shared =
		!below || at->deleted || session_is_sensitive(session, SENSITIVE_UNCHECKED, below);
	if (call->is_shared)
		return;

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&session->sharing->lock);
	GHashTable *names = session->sharing->names;
	g_autofree char *key = key_of(&at->st);

	call->counted_names = !g_hash_table_contains(names, key);
	if (call->counted_names && names_are_still) {
		g_hash_table_remove_all(names);
		tree_each_moved(project, project, count_name, (void *)session);
	}
	call->is_shared = GPOINTER_TO_UINT(g_hash_table_lookup(names, key)) < at->st.st_nlink;
	call->has_all_names = !call->is_shared;
}
