#include "tracer/monitor/name_lock.h"

#include "agenttrace/common/path.h"

struct name_lock {
	GMutex mutex;
	GCond released;
	bool ignores_case;
	GQueue holds;
	uint64_t taken;		     /* holds, ever */
	atomic_uint_least64_t ended; /* and how many of those are over */
};

struct name_lock *name_lock_new(bool ignores_case)
{
	return g_memdup2(&(struct name_lock){ .ignores_case = ignores_case },
			 sizeof(struct name_lock));
}

uint64_t name_lock_ticket(struct name_lock *lock)
{
	return lock->ended;
}

static char *key_of(const struct name_lock *lock, const char *path)
{
	if (!path || !lock->ignores_case)
		return g_strdup(path);

	g_autofree char *valid = g_utf8_make_valid(path, -1);
	g_autofree char *folded = g_utf8_casefold(valid, -1);

	return g_utf8_normalize(folded, -1, G_NORMALIZE_NFD);
}

static void free_paths(struct name_hold *hold)
{
	FOR_EACH(path, hold->paths)
		g_clear_pointer(path, g_free);
}

/* Whether it writes a file whose content is read if its directory becomes a git folder. */
static bool may_spoil_a_review(const struct call *call)
{
	return call_destination(call) &&
	       (call->stand_in || name_is_judged_by_content(path_name(call->at.path)));
}

/* The hold that @call needs. It has no paths if that is none. */
static struct name_hold hold_for(const struct name_lock *lock, const struct call *call,
				 bool holds_all)
{
	const struct resolved_path *place = call_destination(call);
	enum op op = call->op;

	if (call->at.dir < 0 ||
	    (op != OP_CREATE && op != OP_DELETE && op != OP_RENAME && op != OP_LINK &&
	     op != OP_LISTEN && !holds_all && !may_spoil_a_review(call)))
		return (struct name_hold){ 0 };
	/* bind walks its path again, and a symlink or a ".." can lead anywhere, so it holds all. */
	if (holds_all || call_binds_by_detour(call))
		return (struct name_hold){ .paths = { g_strdup("/") }, .is_tree = true };

	struct name_hold hold = { .paths = { key_of(lock, call->at.path),
					     key_of(lock, call->to.path) },
				  .is_tree = op == OP_RENAME || op == OP_DELETE };

	/* It may make its directory a git folder, and all in that is then looked at. */
	if (place && name_marks_git_folder(place->name)) {
		path_to_parent(hold.paths[place == &call->to]);
		hold.is_tree = true;
	}
	return hold;
}

static bool reaches(const struct name_hold *hold, const struct name_hold *other)
{
	FOR_EACH(ours, hold->paths)
		FOR_EACH(theirs, other->paths)
			if (*ours && (hold->is_tree ? path_is_within(*theirs, *ours)
						    : streq(*theirs, *ours)))
				return true;
	return false;
}

static bool is_free(const struct name_lock *lock, const struct name_hold *wanted)
{
	for (const GList *link = lock->holds.head; link; link = link->next)
		if (reaches(wanted, link->data) || reaches(link->data, wanted))
			return false;
	return true;
}

bool name_lock_cover(struct name_lock *lock, struct name_hold *hold, uint64_t ticket,
		     const struct call *call, bool holds_all)
{
	__attribute__((cleanup(free_paths))) struct name_hold wanted =
		hold_for(lock, call, holds_all);

	/* Decoded under this very hold, so no part of its paths can have moved. */
	if (hold->lock && hold->is_tree == wanted.is_tree &&
	    streq(hold->paths[0], wanted.paths[0]) && streq(hold->paths[1], wanted.paths[1]))
		return true;
	name_hold_release(hold);
	if (!wanted.paths[0])
		return true;

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock->mutex);

	while (!is_free(lock, &wanted))
		g_cond_wait(&lock->released, &lock->mutex);
	*hold = (struct name_hold){ lock,
				    { hold },
				    { g_steal_pointer(&wanted.paths[0]),
				      g_steal_pointer(&wanted.paths[1]) },
				    wanted.is_tree };
	g_queue_push_head_link(&lock->holds, &hold->link);
	/*
	 * The ticket counts the holds that had ended before the decoding. If that is all that were
	 * ever taken, none overlapped it.
	 */
	return lock->taken++ == ticket;
}

void name_hold_release(struct name_hold *hold)
{
	struct name_lock *lock = g_steal_pointer(&hold->lock);

	if (!lock)
		return;

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock->mutex);

	g_queue_unlink(&lock->holds, &hold->link);
	lock->ended++;
	g_cond_broadcast(&lock->released);
	free_paths(hold);
}
