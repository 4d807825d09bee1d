#include "tracer/backup/watches.h"

#include <fcntl.h>
#include <sys/inotify.h>

#include "tracer/tracee/descriptor.h"

enum {
	MOST_IDLE = 64,
	EVENTS = IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_MODIFY | IN_CLOSE_WRITE |
		 IN_EXCL_UNLINK,
};

struct watches {
	int inotify;
	GRWLock adding; /* the kernel may give an adder the number of an idle watch */
	GHashTable *by_key;
	GQueue idle;
};

static void watch_free(void *watch)
{
	g_hash_table_unref(((struct watch *)watch)->edits);
	g_free(watch);
}

struct watches *watches_new(void)
{
	return g_memdup2(
		&(struct watches){ inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
				   .by_key = g_hash_table_new_full(g_int64_hash, g_int64_equal,
								   NULL, watch_free) },
		sizeof(struct watches));
}

int watches_fd(const struct watches *watches)
{
	return watches->inotify;
}

int64_t watches_add(struct watches *watches, int dir)
{
	struct stat st = { 0 };

	g_rw_lock_reader_lock(&watches->adding);

	int number = inotify_add_watch(watches->inotify, descriptor_link(dir).path, EVENTS);

	if (number < 0)
		fstat(dir, &st);
	return number >= 0 ? number : (int64_t)st.st_ino | INT64_MIN;
}

struct watch *watches_find(struct watches *watches, int64_t key, int dir)
{
	struct watch *watch = g_hash_table_lookup(watches->by_key, &key);

	g_rw_lock_reader_unlock(&watches->adding);
	if (!watch) {
		watch = g_new(struct watch, 1);
		*watch = (struct watch){ key, key < 0, -1,
					 g_hash_table_new(g_str_hash, g_str_equal) };
		g_hash_table_insert(watches->by_key, &watch->key, watch);
	}
	if (watch->idle.data)
		g_queue_unlink(&watches->idle, &watch->idle);
	watch->idle.data = NULL;
	if (watch->dir < 0)
		watch->dir = fcntl(dir, F_DUPFD_CLOEXEC, 0);
	watch->users++;
	return watch;
}

static void keep_idle(struct watches *watches, guint most)
{
	if (watches->idle.length <= most || !g_rw_lock_writer_trylock(&watches->adding))
		return;
	while (watches->idle.length > most) {
		const struct watch *watch = g_queue_pop_head_link(&watches->idle)->data;

		if (watch->key >= 0)
			inotify_rm_watch(watches->inotify, (int)watch->key);
		g_hash_table_remove(watches->by_key, &watch->key);
	}
	g_rw_lock_writer_unlock(&watches->adding);
}

void watches_release(struct watches *watches, struct watch *watch)
{
	if (--watch->users)
		return;
	close_fd(&watch->dir);
	watch->idle.data = watch;
	g_queue_push_tail_link(&watches->idle, &watch->idle);
	keep_idle(watches, MOST_IDLE);
}

void watches_rest(struct watches *watches)
{
	keep_idle(watches, 0);
}

void watches_read(struct watches *watches, void (*visit)(void *edit, uint32_t mask, void *data),
		  void *data)
{
	_Alignas(struct inotify_event) char bytes[1 << 14];
	ssize_t size;

	do {
		size = read(watches->inotify, bytes, sizeof(bytes));
		for (ssize_t at = 0; at < size;) {
			const struct inotify_event *event = (void *)(bytes + at);
			const struct watch *watch =
				g_hash_table_lookup(watches->by_key, &(int64_t){ event->wd });
			void *edit = watch && event->len
					     ? g_hash_table_lookup(watch->edits, event->name)
					     : NULL;

			if (edit || (event->mask & IN_Q_OVERFLOW))
				visit(edit, event->mask, data);
			at += (ssize_t)(sizeof(*event) + event->len);
		}
	} while (size > (ssize_t)sizeof(bytes) / 2);
}
