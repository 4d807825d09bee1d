#include "tracer/tracee/contents.h"

#include <fcntl.h>
#include <sys/stat.h>

struct known {
	struct known *next; /* of the same size */
	char *digest;
	char path[];
};

struct contents {
	GHashTable *by_size;
};

struct contents *contents_new(void)
{
	struct contents *contents = g_new(struct contents, 1);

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
	if (!known->digest) {
		AUTO_CLOSE int fd =
			open(known->path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

		known->digest = digest_of(fd);
	}
	return known->digest;
}

void contents_add(struct contents *contents, const char *path, bool now)
{
	struct stat st;

	if (lstat(path, &st) < 0 || !S_ISREG(st.st_mode) || !st.st_size)
		return;

	struct known *known = g_malloc0(sizeof(*known) + strlen(path) + 1);
	void *size = GSIZE_TO_POINTER(st.st_size);

	memcpy(known->path, path, strlen(path) + 1);
	known->next = g_hash_table_lookup(contents->by_size, size);
	g_hash_table_insert(contents->by_size, size, known);
	if (now)
		known_digest(known);
}

const char *contents_find(struct contents *contents, int fd)
{
	struct stat st;
	struct known *known =
		fstat(fd, &st) < 0
			? NULL
			: g_hash_table_lookup(contents->by_size, GSIZE_TO_POINTER(st.st_size));
	g_autofree char *digest = known ? digest_of(fd) : NULL;

	for (; digest && known; known = known->next)
		if (streq(known_digest(known), digest))
			return known->path;
	return NULL;
}
