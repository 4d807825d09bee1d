/*
 * A claim is saved as a symlink, so that it appears whole. Its name is a hash of what is claimed
 * and for whom. Its target, for sweeping, has three lines: the identities of the shared directory
 * and of the file, and the entry.
 */
#include "agenttrace/schema/tmp_owners.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>

#include "agenttrace/common/dirs.h"
#include "agenttrace/common/files.h"
#include "agenttrace/common/path.h"

enum {
	CLAIMS_BETWEEN_SWEEPS = 1024,
	/* A sweep stops after so many saved claims that hold. Once a day, one goes on. */
	SHORT_SWEEP = 256,
	SECONDS_BETWEEN_FULL_SWEEPS = 24 * 3600,
	/* How long after we saw a call the kernel may take to carry it out. */
	LONGEST_CALL = G_USEC_PER_SEC,
	/* For claims in a /tmp that we do not see: a container's, or one from before a reboot. */
	UNSEEN_CLAIM_SECONDS = 30 * 24 * 3600,
};

struct claim {
	int64_t born_by; /* if we did not make the file ourselves, and do not know its identity */
	char identity[];
};

struct tmp_owners {
	char *directory; /* of the saved ones */
	char *profile;
	GHashTable *by_entry;
	guint until_sweep;
	GMutex lock; /* for the last two */
};

struct tmp_owners *tmp_owners_new(const char *state, const char *profile)
{
	struct tmp_owners *owners = g_new(struct tmp_owners, 1);

	*owners = (struct tmp_owners){ g_build_filename(state, "scratch", NULL), g_strdup(profile),
				       string_table_new(g_free), CLAIMS_BETWEEN_SWEEPS };
	return owners;
}

void tmp_owners_free(struct tmp_owners *owners)
{
	if (!owners)
		return;
	g_hash_table_unref(owners->by_entry);
	g_free(owners->profile);
	g_free(owners->directory);
	g_free(owners);
}

static char *saved_path(const struct tmp_owners *owners, const char *entry, const char *identity)
{
	g_autofree char *text = g_strjoin("//", owners->profile, entry, identity, NULL);
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

	return g_build_filename(owners->directory, hash, NULL);
}

static char *identity_of_directory(const char *entry)
{
	g_autofree char *directory = g_path_get_dirname(entry);

	return file_identity(AT_FDCWD, directory, NULL);
}

static int save(const struct tmp_owners *owners, const char *entry, const char *identity)
{
	g_autofree char *path = saved_path(owners, entry, identity);
	g_autofree char *directory = identity_of_directory(entry);
	g_autofree char *target = g_strjoin("\n", directory ?: "", identity, entry, NULL);

	mkdir(owners->directory, 0700);
	return symlink(target, path) < 0 && errno != EEXIST ? -errno : 0;
}

static int lock(const struct tmp_owners *owners, int operation)
{
	int fd = open(owners->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0)
		TEMP_FAILURE_RETRY(flock(fd, operation));
	return fd;
}

static bool is_saved(const struct tmp_owners *owners, const char *entry, const char *identity)
{
	g_autofree char *saved = saved_path(owners, entry, identity);

	if (g_file_test(saved, G_FILE_TEST_IS_SYMLINK))
		return true;

	/* Another session may have made it, and be about to say so. */
	AUTO_CLOSE int waited = lock(owners, LOCK_EX);

	return waited >= 0 && g_file_test(saved, G_FILE_TEST_IS_SYMLINK);
}

static void add(struct tmp_owners *owners, const char *entry, const char *identity, int64_t born_by)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&owners->lock);
	struct claim *claim = g_malloc(sizeof(*claim) + strlen(identity) + 1);

	claim->born_by = born_by;
	memcpy(claim->identity, identity, strlen(identity) + 1);
	g_hash_table_insert(owners->by_entry, g_strdup(entry), claim);
}

static bool fits(const struct claim *claim, const char *identity, int64_t born)
{
	return claim && (streq(claim->identity, identity) || (born && born <= claim->born_by));
}

static bool remembers(struct tmp_owners *owners, const char *entry, const char *identity,
		      int64_t born)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&owners->lock);

	return fits(g_hash_table_lookup(owners->by_entry, entry), identity, born);
}

/* 1 if @entry is claimed, 0 if not, or -errno. */
static int look_up(struct tmp_owners *owners, const char *entry, int fd)
{
	int64_t born;
	g_autofree char *identity = file_identity(fd, fd < 0 ? entry : "", &born);

	if (!identity)
		return -errno;
	if (remembers(owners, entry, identity, born))
		return 1;
	if (!is_saved(owners, entry, identity))
		return 0;
	add(owners, entry, identity, 0);
	return 1;
}

static gboolean has_gone(void *entry, void *claim, void *unused)
{
	/* The entry may be the root of a mount that hangs, and we hold the lock. */
	return statx(AT_FDCWD, entry, AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC, 0,
		     &(struct statx){ 0 }) < 0;
}

static bool is_stale(const char *saved)
{
	g_autofree char *target = path_read_link(AT_FDCWD, saved);
	g_auto(GStrv) lines = g_strsplit(target ?: "", "\n", 3);
	g_autofree char *directory =
		g_strv_length(lines) == 3 ? identity_of_directory(lines[2]) : NULL;
	struct stat st;

	if (!directory || !streq(directory, lines[0]))
		return lstat(saved, &st) == 0 && st.st_mtime < time(NULL) - UNSEEN_CLAIM_SECONDS;

	g_autofree char *identity = file_identity(AT_FDCWD, lines[2], NULL);

	return identity ? !streq(identity, lines[1]) : errno == ENOENT;
}

static bool begin_full_sweep(const struct tmp_owners *owners)
{
	g_autofree char *stamp = g_strconcat(owners->directory, ".swept", NULL);
	struct stat st;

	if (stat(stamp, &st) == 0 && llabs(time(NULL) - st.st_mtime) < SECONDS_BETWEEN_FULL_SWEEPS)
		return false;

	AUTO_CLOSE int fd = open(stamp, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	futimens(fd, NULL);
	return true;
}

/* Forgets the claims whose files have gone, here and on disk. */
static void sweep(struct tmp_owners *owners)
{
	g_autoptr(GDir) dir = g_dir_open(owners->directory, 0, NULL);
	guint kept = 0;

	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		g_autofree char *saved = g_build_filename(owners->directory, name, NULL);

		if (is_stale(saved))
			unlink(saved);
		else if (++kept == SHORT_SWEEP && !begin_full_sweep(owners))
			break;
	}

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&owners->lock);

	g_hash_table_foreach_remove(owners->by_entry, has_gone, NULL);
	owners->until_sweep = CLAIMS_BETWEEN_SWEEPS + kept + g_hash_table_size(owners->by_entry);
}

bool tmp_is_claimed(struct tmp_owners *owners, const char *entry, int fd)
{
	return look_up(owners, entry, fd) > 0;
}

bool tmp_is_claimed_or_free(struct tmp_owners *owners, const char *path)
{
	g_autofree char *entry = dirs_scratch_entry(path);
	int found = entry ? look_up(owners, entry, -1) : 0;

	return found > 0 || found == -ENOENT;
}

static void add_new(struct tmp_owners *owners, const char *entry, const char *identity,
		    int64_t born_by)
{
	g_mutex_lock(&owners->lock);

	bool is_due = --owners->until_sweep == 0;

	g_mutex_unlock(&owners->lock);
	if (is_due)
		sweep(owners);
	add(owners, entry, identity, born_by);
}

int tmp_announce_claim(struct tmp_owners *owners, const char *path)
{
	if (!dirs_is_scratch_entry(path))
		return -1;
	mkdir(owners->directory, 0700);
	return lock(owners, LOCK_SH);
}

void tmp_claim(struct tmp_owners *owners, const char *path, int fd)
{
	g_autofree char *identity =
		dirs_is_scratch_entry(path) ? file_identity(fd, "", NULL) : NULL;

	if (!identity)
		return;
	add_new(owners, path, identity, 0);
	/* For sessions beside this one, and in case it crashes. A failure is retried at its end. */
	save(owners, path, identity);
}

void tmp_claim_by_time(struct tmp_owners *owners, const char *path, int64_t when)
{
	if (dirs_is_scratch_entry(path))
		add_new(owners, path, "", when + LONGEST_CALL);
}

void tmp_unclaim(struct tmp_owners *owners, const char *path)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&owners->lock);
	const struct claim *claim = g_hash_table_lookup(owners->by_entry, path);
	g_autofree char *saved = claim ? saved_path(owners, path, claim->identity) : NULL;

	/* A dry run's removal has yet to happen, and may fail. */
	if (saved && has_gone((char *)path, NULL, NULL))
		unlink(saved);
	g_hash_table_remove(owners->by_entry, path);
}

int tmp_owners_save(struct tmp_owners *owners, struct error *err)
{
	GHashTableIter all;
	int r = 0;

	sweep(owners);

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&owners->lock);

	g_hash_table_iter_init(&all, owners->by_entry);
	for (void *entry, *claim; r == 0 && g_hash_table_iter_next(&all, &entry, &claim);) {
		int64_t born;
		g_autofree char *identity = file_identity(AT_FDCWD, entry, &born);

		if (identity && fits(claim, identity, born))
			r = save(owners, entry, identity);
	}
	if (r == 0)
		return 0;
	error_errno(err, r, "cannot note the session's temporary files in %s", owners->directory);
	return error_hint(err, r,
			  "mend that folder, and remove those that a later session is refused");
}
