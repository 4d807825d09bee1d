#include "tracer/recorder/copies.h"

#include <inttypes.h>

#include "agenttrace/common/aging_table.h"
#include "agenttrace/common/glob.h"
#include "tracer/tracee/contents.h"

enum {
	MOST_REFUSED_PROGRAMS = 1000,
};

const char *const copies_system_directories[] = { "/usr", "/bin", "/sbin", NULL };

struct copies {
	struct contents *originals; /* filled on first need */
	GMutex lock;
	struct aging_table found; /* a program's version -> its original's path */
	GHashTable *refused;
};

struct copies *copies_new(void)
{
	struct copies *copies = g_new0(struct copies, 1);

	copies->found = aging_table_new(NULL);
	copies->refused = string_table_new(NULL);
	return copies;
}

static void add_original(const char *path, void *contents)
{
	contents_add_path(contents, path);
}

static struct contents *originals(struct copies *copies)
{
	static const char *const system[] = { "/usr/*bin/*", "/usr/local/*bin/*", "/*bin/*",
					      "/usr/lib/*/ld-*" };

	if (g_once_init_enter(&copies->originals)) {
		struct contents *contents = contents_new();

		FOR_EACH(glob, system)
			glob_expand(*glob, add_original, contents);
		g_once_init_leave(&copies->originals, contents);
	}
	return copies->originals;
}

static char *key_of(const struct file_version *version)
{
	return g_strdup_printf("%" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64, version->device,
			       version->inode, version->size, version->changed);
}

void copies_examine(struct copies *copies, int fd, const char *path,
		    const struct file_version *version, bool was_refused)
{
	const char *original = version->inode ? contents_find(originals(copies), fd) : NULL;
	g_autofree char *key = key_of(version);

	g_mutex_lock(&copies->lock);
	if (original && !streq(original, path))
		aging_table_put(&copies->found, key, (void *)original);

	bool is_new_original = was_refused && !original &&
			       g_hash_table_size(copies->refused) < MOST_REFUSED_PROGRAMS &&
			       g_hash_table_add(copies->refused, g_strdup(path));

	g_mutex_unlock(&copies->lock);
	if (is_new_original)
		contents_add_file(originals(copies), path, fd);
}

const char *copies_original(struct copies *copies, const struct file_version *version)
{
	if (!version->inode)
		return NULL;

	g_autofree char *key = key_of(version);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&copies->lock);

	return aging_table_get(&copies->found, key);
}
