/*
 * Tells TSan what GLib does. GLib is not built with it, and locks with futexes and atomics of its
 * own, so TSan would see neither its hand-overs nor its changes to a container. Linked only under
 * SANITIZE=thread, where tests.mk passes --wrap for each function that WRAP() defines.
 *
 * A GRecMutex and a GRWLock are the C library's locks, which TSan knows.
 */
#include <sanitizer/tsan_interface.h>

#include "agenttrace/common/util.h"

void __tsan_read1(void *address);
void __tsan_write1(void *address);
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);

#define REAL(name) __real_##name
#define WRAP(type, name, ...)                                                                      \
	type __real_##name(__VA_ARGS__);                                                           \
	type __wrap_##name(__VA_ARGS__);                                                           \
	type __wrap_##name(__VA_ARGS__)

static void end_ignoring(const int *unused)
{
	AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

/* To the end of the block: for GLib's own bookkeeping, which it guards with locks of its own. */
#define IGNORE_ACCESSES                                                                            \
	__attribute__((cleanup(end_ignoring), unused)) int ignoring =                              \
		(AnnotateIgnoreWritesBegin(__FILE__, __LINE__), 0)

/* Locks. */

WRAP(void, g_mutex_lock, GMutex *mutex)
{
	REAL(g_mutex_lock)(mutex);
	__tsan_acquire(mutex);
}

WRAP(void, g_mutex_unlock, GMutex *mutex)
{
	__tsan_release(mutex);
	REAL(g_mutex_unlock)(mutex);
}

WRAP(void, g_cond_wait, GCond *cond, GMutex *mutex)
{
	__tsan_release(mutex);
	REAL(g_cond_wait)(cond, mutex);
	__tsan_acquire(mutex);
}

WRAP(gboolean, g_cond_wait_until, GCond *cond, GMutex *mutex, gint64 deadline)
{
	__tsan_release(mutex);

	gboolean was_signalled = REAL(g_cond_wait_until)(cond, mutex, deadline);

	__tsan_acquire(mutex);
	return was_signalled;
}

/* Its first user makes the C library's lock, and publishes that by an atomic. */
WRAP(void, g_rec_mutex_lock, GRecMutex *mutex)
{
	IGNORE_ACCESSES;

	REAL(g_rec_mutex_lock)(mutex);
}

/* What is made once. */

WRAP(gboolean, g_once_init_enter, void *location)
{
	gboolean is_first = REAL(g_once_init_enter)(location);

	__tsan_acquire(location);
	return is_first;
}

WRAP(void, g_once_init_leave, void *location, gsize value)
{
	__tsan_release(location);
	REAL(g_once_init_leave)(location, value);
}

WRAP(const char *, g_intern_string, const char *string)
{
	IGNORE_ACCESSES;

	return REAL(g_intern_string)(string);
}

WRAP(const char *, g_strerror, int number)
{
	IGNORE_ACCESSES;

	return REAL(g_strerror)(number);
}

/* Counted references: whoever drops the last comes after all who dropped one. */

static __thread GDestroyNotify clear_box;

static void acquire_and_clear(void *box)
{
	__tsan_acquire(box);
	clear_box(box);
}

WRAP(void, g_atomic_rc_box_release_full, void *box, GDestroyNotify clear)
{
	clear_box = clear;
	__tsan_release(box);
	REAL(g_atomic_rc_box_release_full)(box, acquire_and_clear);
}

/* An array has no such hook, so this cannot tell the last from the others. */
WRAP(void, g_ptr_array_unref, GPtrArray *array)
{
	__tsan_release(array);
	__tsan_acquire(array);
	REAL(g_ptr_array_unref)(array);
}

/* Work for another thread. Each piece has its own envelope, so two are not ordered by it. */

typedef void any_function(void);

struct envelope {
	any_function *function;
	void *data;
};

static struct envelope *seal(any_function *function, void *data)
{
	struct envelope *envelope =
		g_memdup2(&(struct envelope){ function, data }, sizeof(*envelope));

	__tsan_release(envelope);
	return envelope;
}

static struct envelope unseal(struct envelope *envelope)
{
	__tsan_acquire(envelope);
	return *envelope;
}

static void run_task(void *task, void *for_pool)
{
	struct envelope pool = unseal(for_pool);
	void *data = unseal(task).data;

	g_free(task);
	((GFunc)pool.function)(data, pool.data);
}

WRAP(GThreadPool *, g_thread_pool_new, GFunc function, void *data, int most, gboolean exclusive,
     GError **error)
{
	struct envelope *envelope = seal((any_function *)function, data);
	IGNORE_ACCESSES;

	return REAL(g_thread_pool_new)(run_task, envelope, most, exclusive, error);
}

WRAP(gboolean, g_thread_pool_push, GThreadPool *pool, void *data, GError **error)
{
	struct envelope *envelope = seal(NULL, data);
	IGNORE_ACCESSES;

	return REAL(g_thread_pool_push)(pool, envelope, error);
}

static gboolean run_timeout(void *envelope)
{
	struct envelope timeout = unseal(envelope);

	return ((GSourceFunc)timeout.function)(timeout.data);
}

static void discard(void *envelope)
{
	IGNORE_ACCESSES;

	g_free(envelope);
}

/* Workers add and remove timeouts. Only the main thread adds other sources. */
WRAP(guint, g_timeout_add, guint interval, GSourceFunc function, void *data)
{
	struct envelope *envelope = seal((any_function *)function, data);
	IGNORE_ACCESSES;

	return g_timeout_add_full(G_PRIORITY_DEFAULT, interval, run_timeout, envelope, discard);
}

/* Containers. A use counts as a read or a write of the first byte, or of an array's length. */

#define USE(access, address, type, name, parameters, ...)                                          \
	WRAP(type, name, UNPACK parameters)                                                        \
	{                                                                                          \
		__tsan_##access##1(address);                                                       \
		return REAL(name)(__VA_ARGS__);                                                    \
	}
#define UNPACK(...) __VA_ARGS__

/* clang-format off */
USE(read, t, void *, g_hash_table_lookup, (GHashTable *t, const void *key), t, key)
USE(read, t, gboolean, g_hash_table_contains, (GHashTable *t, const void *key), t, key)
USE(read, t, guint, g_hash_table_size, (GHashTable *t), t)
USE(read, t, void, g_hash_table_iter_init, (GHashTableIter *i, GHashTable *t), i, t)
USE(write, t, gboolean, g_hash_table_add, (GHashTable *t, void *key), t, key)
USE(write, t, gboolean, g_hash_table_insert, (GHashTable *t, void *key, void *v), t, key, v)
USE(write, t, gboolean, g_hash_table_replace, (GHashTable *t, void *key, void *v), t, key, v)
USE(write, t, gboolean, g_hash_table_remove, (GHashTable *t, const void *key), t, key)
USE(write, t, void, g_hash_table_remove_all, (GHashTable *t), t)
USE(write, t, guint, g_hash_table_foreach_remove, (GHashTable *t, GHRFunc f, void *data), t, f, data)
USE(write, &a->len, void, g_ptr_array_add, (GPtrArray *a, void *item), a, item)
USE(write, &a->len, GArray *, g_array_append_vals, (GArray *a, const void *v, guint n), a, v, n)
USE(write, &a->len, GByteArray *, g_byte_array_set_size, (GByteArray *a, guint n), a, n)
USE(write, q, void, g_queue_push_head_link, (GQueue *q, GList *link), q, link)
USE(write, q, void, g_queue_push_tail_link, (GQueue *q, GList *link), q, link)
USE(write, q, GList *, g_queue_pop_head_link, (GQueue *q), q)
USE(write, q, void, g_queue_unlink, (GQueue *q, GList *link), q, link)
/* clang-format on */
