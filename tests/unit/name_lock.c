/* Which changes of names wait for each other, and when a call must be decoded again. */
#include "tracer/monitor/name_lock.h"

#include <pthread.h>
#include <stdatomic.h>

#include "tests/unit/unit.h"

static struct name_lock *lock;

struct change {
	enum op op;
	const char *path;
	const char *new_path;
	bool by_detour;
};

static bool cover(struct name_hold *hold, uint64_t ticket, struct change change)
{
	const struct call call = { .action = change.by_detour ? ACT_BIND : ACT_UNKNOWN,
				   .op = change.op,
				   .raw_path = "../s",
				   .at.path = (char *)change.path,
				   .to.path = (char *)change.new_path };

	return name_lock_cover(lock, hold, ticket, &call, false);
}

struct rival {
	struct change change;
	atomic_int tid;
	atomic_bool has_passed;
};

static void *contend(void *data)
{
	struct rival *rival = data;
	__attribute__((cleanup(name_hold_release))) struct name_hold hold = { 0 };

	rival->tid = gettid();
	cover(&hold, name_lock_ticket(lock), rival->change);
	rival->has_passed = true;
	return NULL;
}

/* Whether the thread sleeps on an address in the lock. Nobody has its mutex, so that is the wait.
 */
static bool sleeps_in_lock(pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/self/task/%d/syscall", tid);
	g_autofree char *text = NULL;
	const char *argument =
		g_file_get_contents(path, &text, NULL, NULL) ? strchr(text, ' ') : NULL;

	return argument && g_ascii_strtoull(argument, NULL, 16) - (uintptr_t)lock <
				   sizeof(GMutex) + sizeof(void *) + sizeof(GCond);
}

/* Whether @second waits while @first is held. It must get through afterwards. */
static bool waits(struct change first, struct change second)
{
	struct name_hold hold = { 0 };
	struct rival rival = { second };
	pthread_t thread;

	assert_true(cover(&hold, name_lock_ticket(lock), first));
	assert_int_equal(pthread_create(&thread, NULL, contend, &rival), 0);
	while (!rival.has_passed && !sleeps_in_lock(rival.tid))
		sched_yield();

	bool waited = !rival.has_passed;

	name_hold_release(&hold);
	assert_int_equal(pthread_join(thread, NULL), 0);
	return waited;
}

static void only_changes_that_overlap_wait(void **state)
{
	static const struct {
		bool overlap;
		struct change one, other;
	} pairs[] = {
		{ true, { OP_CREATE, "/a/f" }, { OP_DELETE, "/a/f" } },
		{ false, { OP_CREATE, "/a/f" }, { OP_DELETE, "/a/g" } },
		{ true, { OP_DELETE, "/a" }, { OP_LISTEN, "/a/s" } },
		{ false, { OP_RENAME, "/\u00c4", "/b" }, { OP_CREATE, "/\u00e4/f" } },
		{ false, { OP_CREATE, "/a" }, { OP_CREATE, "/a/f" } },
		{ true, { OP_RENAME, "/a", "/b" }, { OP_CREATE, "/a/x/f" } },
		{ true, { OP_RENAME, "/a", "/b" }, { OP_LISTEN, "/b/s" } },
		{ false, { OP_RENAME, "/a", "/b" }, { OP_CREATE, "/ab/f" } },
		{ true, { OP_RENAME, "/a", "/b" }, { OP_RENAME, "/c", "/a/c" } },
		{ false, { OP_RENAME, "/a/x", "/a/y" }, { OP_RENAME, "/a/v", "/a/w" } },
		{ true, { OP_LINK, "/a/f", "/b/f" }, { OP_DELETE, "/a/f" } },
		{ true, { OP_LINK, "/a/f", "/b/f" }, { OP_CREATE, "/b/f" } },
		{ false, { OP_RENAME, "/a", "/b" }, { OP_READ, "/a/f" } },
		{ false, { OP_DELETE, "/a/f" }, { OP_WRITE, "/a/f" } },
		{ true, { OP_LISTEN, "/a/s", .by_detour = true }, { OP_CREATE, "/b/f" } },
		{ false, { OP_LISTEN, "/a/s" }, { OP_CREATE, "/b/f" } },
	};

	FOR_EACH(pair, pairs)
		if (waits(pair->one, pair->other) != pair->overlap ||
		    waits(pair->other, pair->one) != pair->overlap)
			fail_msg("pair %td", pair - pairs);
}

static void case_is_ignored_where_the_file_system_does(void **state)
{
	const struct change move = { OP_RENAME, "/\u00c4", "/b" };

	g_free(lock);
	lock = name_lock_new(true);
	assert_true(waits(move, (struct change){ OP_CREATE, "/\u00e4/f" }));
	assert_false(waits(move, (struct change){ OP_CREATE, "/a/f" }));
}

static void a_stale_ticket_asks_for_one_more_decode(void **state)
{
	static const struct change create = { OP_CREATE, "/a/f" }, move = { OP_RENAME, "/b", "/c" };
	struct name_hold ours = { 0 }, theirs = { 0 };
	uint64_t ticket = name_lock_ticket(lock);

	/* A change came and went while we decoded. */
	assert_true(cover(&theirs, ticket, move));
	name_hold_release(&theirs);
	assert_true(cover(&ours, ticket, (struct change){ OP_READ, "/a/f" }));
	assert_false(cover(&ours, ticket, create));

	/* Under the hold, changes elsewhere no longer matter, unless the path now leads elsewhere.
	 */
	ticket = name_lock_ticket(lock);
	cover(&theirs, ticket, move);
	name_hold_release(&theirs);
	assert_true(cover(&ours, ticket, create));
	assert_false(cover(&ours, ticket, (struct change){ OP_CREATE, "/c/f" }));
	name_hold_release(&ours);

	/* A change was under way when we began, and ended before we asked. */
	assert_true(cover(&theirs, name_lock_ticket(lock), move));
	ticket = name_lock_ticket(lock);
	name_hold_release(&theirs);
	assert_false(cover(&ours, ticket, create));
	name_hold_release(&ours);

	assert_true(cover(&ours, name_lock_ticket(lock), create));
	name_hold_release(&ours);
}

static int make_lock(void **state)
{
	alarm(240); /* only ends a test that hangs */
	lock = name_lock_new(false);
	return 0;
}

static int free_lock(void **state)
{
	alarm(0);
	g_free(lock);
	return 0;
}

#define WITH_LOCK(test) cmocka_unit_test_setup_teardown(test, make_lock, free_lock)

int test_name_lock(void)
{
	const struct CMUnitTest tests[] = {
		WITH_LOCK(only_changes_that_overlap_wait),
		WITH_LOCK(case_is_ignored_where_the_file_system_does),
		WITH_LOCK(a_stale_ticket_asks_for_one_more_decode),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
