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
	GHashTable *all;
	GHashTable *by_number;
	GQueue idle;
};

static void watch_free(void *watch)
{
	g_hash_table_unref(((struct watch *)watch)->edits);
	g_free(watch);
}

static guint hash_watch(const void *watch)
{
	return (guint)((const struct watch *)watch)->inode;
}

static gboolean are_same_watch(const void *first, const void *second)
{
	const struct watch *a = first, *b = second;

	return a->inode == b->inode && a->device == b->device;
}

struct watches *watches_new(void)
{
	return g_memdup2(&(struct watches){ inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
					    g_hash_table_new_full(hash_watch, are_same_watch,
								  watch_free, NULL),
					    g_hash_table_new(NULL, NULL) },
			 sizeof(struct watches));
}

int watches_fd(const struct watches *watches)
{
	return watches->inotify;
}

int watches_subscribe(const struct watches *watches, const struct watch *watch)
{
	return inotify_add_watch(watches->inotify, descriptor_link(watch->dir).path, EVENTS);
}

void watches_set_number(struct watches *watches, struct watch *watch, int number)
{
	g_hash_table_remove(watches->by_number, GINT_TO_POINTER(watch->number));
	watch->number = number;
	if (number >= 0)
		g_hash_table_insert(watches->by_number, GINT_TO_POINTER(number), watch);
}

struct watch *watches_find(struct watches *watches, int dir, const struct stat *st)
{
	const struct watch wanted = { st->st_dev, st->st_ino, -1, -1 };
	struct watch *watch = g_hash_table_lookup(watches->all, &wanted);

	if (!watch) {
		watch = g_memdup2(&wanted, sizeof(wanted));
		watch->edits = g_hash_table_new(g_str_hash, g_str_equal);
		g_hash_table_add(watches->all, watch);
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
	while (watches->idle.length > most) {
		struct watch *watch = g_queue_pop_head_link(&watches->idle)->data;

		if (watch->number >= 0)
			inotify_rm_watch(watches->inotify, watch->number);
		watches_set_number(watches, watch, -1);
		g_hash_table_remove(watches->all, watch);
	}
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
			struct watch *watch =
				g_hash_table_lookup(watches->by_number, GINT_TO_POINTER(event->wd));
			void *edit = watch && event->len
					     ? g_hash_table_lookup(watch->edits, event->name)
					     : NULL;

			if (watch && (event->mask & IN_IGNORED))
				watches_set_number(watches, watch, -1);
			if (edit || (event->mask & IN_Q_OVERFLOW))
				visit(edit, event->mask, data);
			at += (ssize_t)(sizeof(*event) + event->len);
		}
	} while (size > (ssize_t)sizeof(bytes) / 2);
}
