/*
 * A saved claim is a link to the entry, named by a hash, so that sessions need no lock to add one.
 */
#include "schema/profile/scratch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "agenttrace/path.h"

enum {
	FEWEST_BEFORE_SWEEP = 1024,
};

struct scratch {
	char *folder; /* of the saved claims */
	char *profile;
	GHashTable *claims; /* entry -> its identity, or NULL for whatever is there */
	guint sweep_at;
};

struct scratch *scratch_new(const char *state, const char *profile)
{
	struct scratch *scratch = g_new(struct scratch, 1);

	*scratch = (struct scratch){
		.folder = g_build_filename(state, "scratch", NULL),
		.profile = g_strdup(profile),
		.claims = string_table_new(g_free),
		.sweep_at = FEWEST_BEFORE_SWEEP,
	};
	return scratch;
}

void scratch_free(struct scratch *scratch)
{
	g_hash_table_unref(scratch->claims);
	g_free(scratch->profile);
	g_free(scratch->folder);
	g_free(scratch);
}

/* NULL with errno set if there is no such entry. */
static char *identity_of(const char *entry)
{
	struct statx st = { 0 };

	if (statx(AT_FDCWD, entry, AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &st) < 0)
		return NULL;
	return g_strdup_printf("%" PRIu64 " %" PRId64 ".%09u", (uint64_t)st.stx_ino,
			       (int64_t)st.stx_btime.tv_sec, st.stx_btime.tv_nsec);
}

static char *saved_claim(const struct scratch *scratch, const char *entry, const char *identity)
{
	g_autofree char *text = g_strjoin("//", scratch->profile, entry, identity, NULL);
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

	return g_build_filename(scratch->folder, hash, NULL);
}

static bool is_claimed(const struct scratch *scratch, const char *entry, const char *identity)
{
	void *claimed;

	return g_hash_table_lookup_extended(scratch->claims, entry, NULL, &claimed) &&
	       (!claimed || streq(claimed, identity));
}

bool scratch_is_own(struct scratch *scratch, const char *entry)
{
	g_autofree char *identity = identity_of(entry);

	if (!identity)
		return errno == ENOENT;
	if (is_claimed(scratch, entry, identity))
		return true;

	g_autofree char *saved = saved_claim(scratch, entry, identity);

	if (!g_file_test(saved, G_FILE_TEST_IS_SYMLINK))
		return false;
	g_hash_table_insert(scratch->claims, g_strdup(entry), g_steal_pointer(&identity));
	return true;
}

static gboolean has_gone(void *entry, void *identity, void *unused)
{
	return faccessat(AT_FDCWD, entry, F_OK, AT_SYMLINK_NOFOLLOW) < 0;
}

void scratch_claim(struct scratch *scratch, const char *entry, bool ahead)
{
	if (g_hash_table_size(scratch->claims) >= scratch->sweep_at) {
		g_hash_table_foreach_remove(scratch->claims, has_gone, NULL);
		scratch->sweep_at = FEWEST_BEFORE_SWEEP + 2 * g_hash_table_size(scratch->claims);
	}

	char *identity = ahead ? NULL : identity_of(entry);

	if (identity || ahead)
		g_hash_table_insert(scratch->claims, g_strdup(entry), identity);
}

static void forget_what_has_gone(const struct scratch *scratch)
{
	g_autoptr(GDir) dir = g_dir_open(scratch->folder, 0, NULL);

	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		g_autofree char *saved = g_build_filename(scratch->folder, name, NULL);
		g_autofree char *entry = path_read_link(AT_FDCWD, saved);

		if (entry && has_gone(entry, NULL, NULL))
			unlink(saved);
	}
}

void scratch_save(struct scratch *scratch)
{
	GHashTableIter claims;

	if (!g_hash_table_size(scratch->claims))
		return;
	forget_what_has_gone(scratch);
	mkdir(scratch->folder, 0700);
	g_hash_table_iter_init(&claims, scratch->claims);
	for (void *entry; g_hash_table_iter_next(&claims, &entry, NULL);) {
		g_autofree char *identity = identity_of(entry);

		if (!identity || !is_claimed(scratch, entry, identity))
			continue;

		g_autofree char *saved = saved_claim(scratch, entry, identity);

		if (symlink(entry, saved) < 0 && errno != EEXIST)
			return;
	}
}
