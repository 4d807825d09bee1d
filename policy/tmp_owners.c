/*
 * A claim is saved as a link, so that it appears whole. Its name is a hash of what is claimed and
 * for whom. Its target, for sweeping, has three lines: the identities of the shared directory and
 * of the file, and the entry.
 */
#include "policy/tmp_owners.h"

#include <fcntl.h>
#include <sys/file.h>

#include "agenttrace/common/files.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/policy.h"

enum {
	CLAIMS_BETWEEN_SWEEPS = 1024,
	/* How long after we saw a call the kernel may take to carry it out. */
	LONGEST_CALL = G_USEC_PER_SEC,
	/* For claims in a /tmp that we do not see: a container's, or one from before a reboot. */
	UNSEEN_CLAIM_SECONDS = 30 * 24 * 3600,
};

struct claim {
	int64_t born_by; /* if we did not make the file ourselves, and do not know its identity */
	char identity[];
};

struct claims {
	char *directory; /* of the saved ones */
	char *profile;
	GHashTable *by_entry;
	guint until_sweep;
};

struct claims *claims_new(const char *state, const char *profile)
{
	struct claims *claims = g_new(struct claims, 1);

	*claims = (struct claims){ g_build_filename(state, "scratch", NULL), g_strdup(profile),
				   string_table_new(g_free), CLAIMS_BETWEEN_SWEEPS };
	return claims;
}

void claims_free(struct claims *claims)
{
	g_hash_table_unref(claims->by_entry);
	g_free(claims->profile);
	g_free(claims->directory);
	g_free(claims);
}

static char *saved_path(const struct claims *claims, const char *entry, const char *identity)
{
	g_autofree char *text = g_strjoin("//", claims->profile, entry, identity, NULL);
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

	return g_build_filename(claims->directory, hash, NULL);
}

static char *identity_of_directory(const char *entry)
{
	g_autofree char *directory = g_path_get_dirname(entry);

	return file_identity(AT_FDCWD, directory, NULL);
}

static int save(const struct claims *claims, const char *entry, const char *identity)
{
	g_autofree char *path = saved_path(claims, entry, identity);
	g_autofree char *directory = identity_of_directory(entry);
	g_autofree char *target = g_strjoin("\n", directory ?: "", identity, entry, NULL);

	mkdir(claims->directory, 0700);
	return symlink(target, path) < 0 && errno != EEXIST ? -errno : 0;
}

static int lock(const struct claims *claims, int operation)
{
	int fd = open(claims->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0)
		TEMP_FAILURE_RETRY(flock(fd, operation));
	return fd;
}

static bool is_saved(const struct claims *claims, const char *entry, const char *identity)
{
	g_autofree char *saved = saved_path(claims, entry, identity);

	if (g_file_test(saved, G_FILE_TEST_IS_SYMLINK))
		return true;

	/* Another session may have made it, and be about to say so. */
	AUTO_CLOSE int waited = lock(claims, LOCK_EX);

	return waited >= 0 && g_file_test(saved, G_FILE_TEST_IS_SYMLINK);
}

static void add(struct claims *claims, const char *entry, const char *identity, int64_t born_by)
{
	struct claim *claim = g_malloc(sizeof(*claim) + strlen(identity) + 1);

	claim->born_by = born_by;
	memcpy(claim->identity, identity, strlen(identity) + 1);
	g_hash_table_insert(claims->by_entry, g_strdup(entry), claim);
}

static bool fits(const struct claim *claim, const char *identity, int64_t born)
{
	return claim && (streq(claim->identity, identity) || (born && born <= claim->born_by));
}

int claims_hold(struct claims *claims, const char *entry, int fd)
{
	int64_t born;
	g_autofree char *identity = file_identity(fd, fd < 0 ? entry : "", &born);

	if (!identity)
		return -errno;
	if (fits(g_hash_table_lookup(claims->by_entry, entry), identity, born))
		return 1;
	if (!is_saved(claims, entry, identity))
		return 0;
	add(claims, entry, identity, 0);
	return 1;
}

static gboolean has_gone(void *entry, void *claim, void *unused)
{
	return faccessat(AT_FDCWD, entry, F_OK, AT_SYMLINK_NOFOLLOW) < 0;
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

static void sweep(struct claims *claims)
{
	g_autoptr(GDir) dir = g_dir_open(claims->directory, 0, NULL);

	g_hash_table_foreach_remove(claims->by_entry, has_gone, NULL);
	claims->until_sweep = CLAIMS_BETWEEN_SWEEPS + g_hash_table_size(claims->by_entry);
	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		g_autofree char *saved = g_build_filename(claims->directory, name, NULL);

		if (is_stale(saved))
			unlink(saved);
		else
			claims->until_sweep++;
	}
}

bool policy_owns(const struct policy *policy, const char *entry, int fd)
{
	return claims_hold(policy->claims, entry, fd) > 0;
}

static bool is_entry(const char *path)
{
	g_autofree char *entry = dirs_scratch_entry(path);

	return entry && streq(entry, path);
}

static void add_new(struct claims *claims, const char *entry, const char *identity, int64_t born_by)
{
	if (--claims->until_sweep == 0)
		sweep(claims);
	add(claims, entry, identity, born_by);
}

int policy_announce_claim(struct policy *policy, const char *path)
{
	if (!is_entry(path))
		return -1;
	mkdir(policy->claims->directory, 0700);
	return lock(policy->claims, LOCK_SH);
}

void policy_claim(struct policy *policy, const char *path, int fd)
{
	g_autofree char *identity = is_entry(path) ? file_identity(fd, "", NULL) : NULL;

	if (!identity)
		return;
	add_new(policy->claims, path, identity, 0);
	/* For sessions beside this one, and in case it crashes. A failure is retried at its end. */
	save(policy->claims, path, identity);
}

void policy_claim_by_time(struct policy *policy, const char *path, int64_t when)
{
	if (is_entry(path))
		add_new(policy->claims, path, "", when + LONGEST_CALL);
}

void policy_unclaim(struct policy *policy, const char *path)
{
	const struct claim *claim = g_hash_table_lookup(policy->claims->by_entry, path);
	g_autofree char *saved = claim ? saved_path(policy->claims, path, claim->identity) : NULL;

	/* A dry run's removal has yet to happen, and may fail. */
	if (saved && has_gone((char *)path, NULL, NULL))
		unlink(saved);
	g_hash_table_remove(policy->claims->by_entry, path);
}

int policy_save_claims(struct policy *policy, struct error *err)
{
	struct claims *claims = policy->claims;
	GHashTableIter all;
	int r = 0;

	sweep(claims);
	g_hash_table_iter_init(&all, claims->by_entry);
	for (void *entry, *claim; r == 0 && g_hash_table_iter_next(&all, &entry, &claim);) {
		int64_t born;
		g_autofree char *identity = file_identity(AT_FDCWD, entry, &born);

		if (identity && fits(claim, identity, born))
			r = save(claims, entry, identity);
	}
	if (r == 0)
		return 0;
	error_errno(err, r, "cannot note the session's temporary files in %s", claims->directory);
	return error_hint(err, r,
			  "mend that folder, and remove those that a later session is refused");
}
