#include "tracer/tracee/contents.h"

#include <fcntl.h>
#include <sys/stat.h>

struct known {
	struct known *next; /* of the same size */
	char *digest;
	char path[];
};

struct contents {
	GMutex lock; /* for the table; its chains only grow at the front */
	GHashTable *by_size;
};

struct contents *contents_new(void)
{
	struct contents *contents = g_new0(struct contents, 1);

	contents->by_size = g_hash_table_new(NULL, NULL);
	return contents;
}

static void free_chain(void *size, void *first, void *unused)
{
	for (struct known *known = first, *next; known; known = next) {
		next = known->next;
		g_free(known->digest);
		g_free(known);
	}
}

void contents_free(struct contents *contents)
{
	g_hash_table_foreach(contents->by_size, free_chain, NULL);
	g_hash_table_unref(contents->by_size);
	g_free(contents);
}

static char *digest_of(int fd)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	uint8_t block[1 << 16];
	ssize_t length;

	for (off_t at = 0; (length = pread(fd, block, sizeof(block), at)) > 0; at += length)
		g_checksum_update(sum, block, length);
	return length < 0 ? NULL : g_strdup(g_checksum_get_string(sum));
}

static const char *known_digest(struct known *known)
{
	if (!g_atomic_pointer_get(&known->digest)) {
		AUTO_CLOSE int fd =
			open(known->path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
		char *digest = digest_of(fd);

		if (!g_atomic_pointer_compare_and_exchange(&known->digest, NULL, digest))
			g_free(digest);
	}
	return g_atomic_pointer_get(&known->digest);
}

static void add(struct contents *contents, const char *path, const struct stat *st, int fd)
{
	if (!S_ISREG(st->st_mode) || !st->st_size)
		return;

	struct known *known = g_malloc0(sizeof(*known) + strlen(path) + 1);
	void *size = GSIZE_TO_POINTER(st->st_size);

	memcpy(known->path, path, strlen(path) + 1);
	known->digest = fd < 0 ? NULL : digest_of(fd);
	g_mutex_lock(&contents->lock);
	known->next = g_hash_table_lookup(contents->by_size, size);
	g_hash_table_insert(contents->by_size, size, known);
	g_mutex_unlock(&contents->lock);
}

void contents_add_path(struct contents *contents, const char *path)
{
	struct stat st;

	if (lstat(path, &st) == 0)
		add(contents, path, &st, -1);
}

void contents_add_file(struct contents *contents, const char *path, int fd)
{
	struct stat st;

	if (fstat(fd, &st) == 0)
		add(contents, path, &st, fd);
}

static struct known *of_size(struct contents *contents, off_t size)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&contents->lock);

	return g_hash_table_lookup(contents->by_size, GSIZE_TO_POINTER(size));
}

const char *contents_find(struct contents *contents, int fd)
{
	struct stat st;
	struct known *known = fstat(fd, &st) < 0 ? NULL : of_size(contents, st.st_size);
	g_autofree char *digest = known ? digest_of(fd) : NULL;

	for (; digest && known; known = known->next)
		if (streq(known_digest(known), digest))
			return known->path;
	return NULL;
}
