/* The directory of records: naming, listing and finding sessions. */
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>

#include "agenttrace/common/path.h"
#include "agenttrace/schema/kept.h"
#include "agenttrace/schema/record.h"
#include "schema/record/lock.h"

char *records_directory(void)
{
	g_autofree char *state = dirs_state_directory();

	return g_build_filename(state, "sessions", NULL);
}

/* Ids are the time in UTC, so that their order is the sessions' order wherever the user travels. */
static char *new_id(void)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();

	return g_date_time_format(now, "%Y%m%d-%H%M%S-%f");
}

int records_reserve(char **ret_path, char **ret_id, struct error *err)
{
	g_autofree char *directory = records_directory();
	int r = or_errno(g_mkdir_with_parents(directory, 0700));

	while (r == 0) {
		g_autofree char *id = new_id();
		g_autofree char *path = g_strdup_printf("%s/%s.db", directory, id);
		AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

		if (fd >= 0) {
			*ret_path = g_steal_pointer(&path);
			*ret_id = g_steal_pointer(&id);
			return 0;
		}
		r = errno == EEXIST ? 0 : -errno;
	}
	error_errno(err, r, "cannot create a record in %s", directory);
	return error_hint(err, r,
			  "make that folder writable, or set XDG_STATE_HOME to one that is");
}

GPtrArray *records_list(void)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *directory = records_directory();
	g_autoptr(GDir) dir = g_dir_open(directory, 0, NULL);

	for (const char *name; dir && (name = g_dir_read_name(dir));)
		if (g_str_has_suffix(name, ".db"))
			g_ptr_array_add(paths, g_build_filename(directory, name, NULL));
	g_ptr_array_sort(paths, compare_strings);
	return paths;
}

bool records_is_named_as_one(const char *path)
{
	return g_regex_match_simple("^\\d{8}-\\d{6}-\\d+\\.db$", path_name(path), G_REGEX_RAW, 0);
}

int records_find(const char *session, char **ret_path, struct error *err)
{
	g_autoptr(GPtrArray) paths = records_list();
	const char *found = NULL;
	int matches = 0;

	FOR_EACH_PTR(const char, path, paths) {
		if (g_str_has_prefix(path_name(path), session)) {
			found = path;
			matches++;
		}
	}
	if (!found && (strchr(session, '/') || g_file_test(session, G_FILE_TEST_EXISTS)))
		found = session;
	if (!found || matches > 1) {
		if (found)
			error_set(err, -ENOENT, "%d sessions start with %s", matches, session);
		else
			error_set(err, -ENOENT, "there is no session %s", session);
		return error_hint(err, -ENOENT, "`agenttrace sessions` lists their ids");
	}
	*ret_path = g_strdup(found);
	return 0;
}

char *record_files_directory(const char *record)
{
	return g_strconcat(record, "-files", NULL);
}

int records_is_running(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct flock lock = RECORD_LOCK(F_RDLCK);

	if (fd < 0)
		return -errno;
	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* The record itself is last, so that a deletion that was interrupted can be repeated. */
static const char *const suffixes[] = { "-files", "-control", "-rules",	  "-stop",
					"-wal",	  "-shm",     "-journal", "" };

static void each_part(const char *path, void (*visit)(const FTSENT *entry, void *data), void *data)
{
	FOR_EACH(suffix, suffixes) {
		g_autofree char *part = g_strconcat(path, *suffix, NULL);
		FTS *tree = fts_open((char *[]){ part, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);

		for (FTSENT *entry; tree && (entry = fts_read(tree));)
			if (entry->fts_info != FTS_D && entry->fts_info != FTS_NS)
				visit(entry, data);
		if (tree)
			fts_close(tree);
	}
}

struct measure {
	GHashTable *seen;
	uint64_t size;
};

static void add_size(const FTSENT *entry, void *data)
{
	struct measure *measure = data;
	const struct stat *st = entry->fts_statp;

	if (!measure->seen || st->st_nlink == 1 ||
	    g_hash_table_add(measure->seen, GSIZE_TO_POINTER(st->st_ino)))
		measure->size += (uint64_t)st->st_blocks * S_BLKSIZE;
}

uint64_t records_size(const char *path, GHashTable *seen)
{
	struct measure measure = { seen };

	each_part(path, add_size, &measure);
	return measure.size;
}

void records_recount(void)
{
	g_autofree char *directory = records_directory();
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) paths = records_list();
	uint64_t size = 0;

	FOR_EACH_PTR(const char, path, paths)
		size += records_size(path, seen);
	kept_sweep(directory, size);
}

uint64_t records_usage(void)
{
	g_autofree char *directory = records_directory();
	int64_t usage = kept_count(directory, 0);

	if (usage < 0) {
		records_recount();
		usage = kept_count(directory, 0);
	}
	return (uint64_t)MAX(usage, 0);
}

static void note_rescue(const FTSENT *entry, void *newest)
{
	if (entry->fts_level == 1 && g_str_has_prefix(entry->fts_name, RECORD_REPLACED))
		*(int64_t *)newest = MAX(*(int64_t *)newest, time_of(&entry->fts_statp->st_mtim));
}

int64_t records_last_rescue(const char *path)
{
	int64_t newest = 0;

	each_part(path, note_rescue, &newest);
	return newest;
}

int records_delete(const char *path)
{
	int failure = 0;

	FOR_EACH(suffix, suffixes) {
		g_autofree char *part = g_strconcat(path, *suffix, NULL);
		int r = failure ?: tree_remove(AT_FDCWD, part);

		failure = r == -ENOENT ? 0 : r;
	}
	return failure;
}
