#include "tracer/backup/versions.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>

#include "agenttrace/common/aging_table.h"
#include "agenttrace/common/ignores.h"
#include "agenttrace/common/path.h"

enum {
	ALLOWANCE_BYTES = 1 << 30,
	LARGEST_SMALL = 1 << 20,
	LARGEST_RESULT = 8 << 20,
	/* Or a program that adds to a log line by line would have each line cost the whole log. */
	MOST_BYTES_OF_ONE_FILE = 16 << 20,
	/* New files past this, from one program with no pause, are an unpacked archive or the like.
	 */
	MOST_IN_A_BURST = 300,
	COUNT_EVERY_BYTES = 64 << 20,
};

/* Each has its own room, so that no kind of file can crowd out a more precious one. */
enum allowance {
	FOR_SMALL_SOURCES,
	FOR_SMALL_IGNORED,
	FOR_LARGE_SOURCES,
	FOR_OTHER_IGNORED,
	FOR_SESSIONS_OWN,
	ALLOWANCE_COUNT,
};

struct made {
	struct file_state state; /* without its strings */
	struct origin origin;
};

struct versions {
	int project;
	char *records;
	struct kept *kept;
	struct ignores *ignores;
	atomic_int_least64_t room;
	atomic_int_least64_t used[ALLOWANCE_COUNT];
	atomic_int_least64_t uncounted;

	GMutex lock;
	struct aging_table made; /* by inode */
	struct {
		int64_t program, time;
		int files;
	} burst;
};

static GBytes *read_ignore_file(const char *path, void *versions)
{
	AUTO_CLOSE int fd = open_below(((struct versions *)versions)->project, path,
				       O_RDONLY | O_NONBLOCK | O_NOCTTY);

	return fd < 0 ? NULL : file_read(fd, LARGEST_IGNORE_FILE);
}

struct versions *versions_new(int project, const char *files, int64_t room)
{
	struct versions *versions = g_new0(struct versions, 1);

	*versions = (struct versions){ project,
				       g_path_get_dirname(files),
				       kept_new(files),
				       ignores_new(read_ignore_file, versions),
				       room,
				       .made = aging_table_new(g_free) };
	return versions;
}

void versions_finish(struct versions *versions)
{
	int64_t bytes = atomic_exchange(&versions->uncounted, 0);

	if (bytes)
		kept_count(versions->records, bytes);
}

enum worth versions_worth(struct versions *versions, const char *path)
{
	size_t ignored = ignores_match(versions->ignores, path);
	const char *in_git = g_str_has_prefix(path, ".git/") ? path : strstr(path, "/.git/");

	if (ignored)
		return path[ignored] ? WORTH_IN_IGNORED_DIRECTORY : WORTH_IGNORED;
	if (in_git && (strstr(in_git, "/objects/") || g_str_has_suffix(path, ".lock")))
		return WORTH_GIT_OBJECT;
	return in_git && streq(path_name(path), "index") ? WORTH_GIT_INDEX : WORTH_SOURCE;
}

struct inode_key {
	char text[24];
};

static struct inode_key key_of(const struct file_state *state)
{
	struct inode_key key;

	g_snprintf(key.text, sizeof(key.text), "%" PRId64, state->inode);
	return key;
}

struct origin versions_origin(struct versions *versions, const struct file_state *state)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&versions->lock);
	const struct made *made = aging_table_get(&versions->made, key_of(state).text);

	return made && file_state_is_untouched(&made->state, state) ? made->origin
								    : (struct origin){ 0 };
}

static enum allowance allowance_for(enum worth worth, int64_t size)
{
	bool is_small = size <= LARGEST_SMALL || worth == WORTH_GIT_INDEX;

	if (worth == WORTH_IN_IGNORED_DIRECTORY || worth == WORTH_IGNORED)
		return worth == WORTH_IGNORED && is_small ? FOR_SMALL_IGNORED : FOR_OTHER_IGNORED;
	return is_small ? FOR_SMALL_SOURCES : FOR_LARGE_SOURCES;
}

static const char *reason_not_to_grow(struct versions *versions, enum allowance allowance,
				      bool is_small, int64_t size)
{
	if (versions->used[allowance] + size > ALLOWANCE_BYTES)
		return allowance == FOR_SMALL_IGNORED || allowance == FOR_OTHER_IGNORED
			       ? "the session's copies of ignored files had reached 1 GiB"
			       : "the session's copies had reached 1 GiB";
	if (!is_small && size > versions->room)
		return "records and copies had reached their budget";
	return is_small || kept_disk_has_room(versions->kept, size) ? NULL
								    : "the disk was nearly full";
}

/* Returns why not, or NULL. */
static const char *keep(struct versions *versions, const struct subject *subject, int fd,
			bool is_sessions, struct change_row *row, struct content_hash *hash)
{
	enum allowance by_worth = allowance_for(subject->worth, row->state.size);
	enum allowance allowance = is_sessions ? FOR_SESSIONS_OWN : by_worth;
	const char *no_room = reason_not_to_grow(versions, allowance, by_worth <= FOR_SMALL_IGNORED,
						 row->state.size);
	int64_t bytes = fd < 0 ? fd : kept_add(versions->kept, fd, !no_room, hash);

	if (bytes < 0)
		return bytes == -EDQUOT && no_room ? no_room : g_strerror((int)-bytes);
	row->stored = true;
	row->hash = hash->text;
	versions->used[allowance] += bytes;
	versions->room -= bytes;
	if (atomic_fetch_add(&versions->uncounted, bytes) + bytes >= COUNT_EVERY_BYTES)
		versions_finish(versions);
	return NULL;
}

static int open_content(const struct subject *subject)
{
	return open_without_symlinks(subject->dir, subject->name, O_RDONLY | O_NONBLOCK | O_NOCTTY,
				     0, 0);
}

/* Whether it can be worth keeping what the session wrote itself. */
static bool has_versions(enum worth worth, int64_t size)
{
	return worth == WORTH_GIT_INDEX ||
	       ((worth == WORTH_SOURCE || worth == WORTH_IGNORED) && size <= LARGEST_RESULT);
}

void versions_take_before(struct versions *versions, const struct subject *subject, enum fate fate,
			  struct change_row *row, struct content_hash *hash)
{
	row->state = file_state_at(subject->dir, subject->name);
	if (!S_ISREG(row->state.mode) || fate == FATE_SURVIVES)
		return;

	struct origin origin = versions_origin(versions, &row->state);

	if (origin.is_sessions &&
	    (!has_versions(subject->worth, row->state.size) ||
	     (origin.is_bulk && (fate == FATE_REMOVED || origin.program == subject->program))))
		return;
	if (row->state.size > KEPT_FILE_LIMIT) {
		row->why_not = "it is larger than 64 MiB";
		return;
	}

	AUTO_CLOSE int fd = open_content(subject);
	const char *why_not = keep(versions, subject, fd, origin.is_sessions, row, hash);

	row->why_not = origin.is_sessions ? NULL : why_not;
}

static bool is_in_a_burst(struct versions *versions, int64_t program)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&versions->lock);
	int64_t now = g_get_monotonic_time();

	if (program != versions->burst.program || now - versions->burst.time > G_USEC_PER_SEC)
		versions->burst.files = 0;
	versions->burst.program = program;
	versions->burst.time = now;
	return ++versions->burst.files > MOST_IN_A_BURST;
}

static struct origin origin_of_written(struct versions *versions, const struct subject *subject,
				       const struct making *making, int64_t size)
{
	bool is_again = making->origin.is_sessions && making->origin.program == subject->program;
	int64_t copied = is_again ? making->origin.copied + size : size;

	return (struct origin){ true,
				making->existed ? is_again && copied > MOST_BYTES_OF_ONE_FILE
						: is_in_a_burst(versions, subject->program),
				subject->program, copied };
}

void versions_take_after(struct versions *versions, const struct subject *subject,
			 const struct making *making, struct change_row *row,
			 struct content_hash *hash)
{
	row->state = file_state_at(subject->dir, subject->name);
	if (streq(subject->name, ".gitignore"))
		ignores_forget(versions->ignores);
	if (!S_ISREG(row->state.mode))
		return;

	struct made made = { row->state, making->origin };

	if (making->wrote)
		made.origin = origin_of_written(versions, subject, making, row->state.size);
	else if (!making->origin.is_sessions && !making->existed && !making->only_attributes)
		made.origin.is_bulk = is_in_a_burst(versions, subject->program);
	if (made.origin.is_sessions) {
		g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&versions->lock);

		aging_table_put(&versions->made, key_of(&row->state).text,
				g_memdup2(&made, sizeof(made)));
	}
	if (making->only_attributes || !has_versions(subject->worth, row->state.size) ||
	    (made.origin.is_bulk && (making->wrote || !making->existed)))
		return;

	AUTO_CLOSE int fd = open_content(subject);
	bool is_edited_source = making->existed && subject->worth == WORTH_SOURCE;

	if (is_edited_source || subject->worth == WORTH_GIT_INDEX || !file_is_binary(fd))
		keep(versions, subject, fd, true, row, hash);
}
