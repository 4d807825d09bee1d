/* A saved claim is a link to the entry, named by a hash, so sessions need no lock to add one. */
#include "schema/profile/claims.h"

#include <fcntl.h>

#include "agenttrace/files.h"
#include "agenttrace/path.h"
#include "agenttrace/policy.h"

enum {
	CLAIMS_BETWEEN_SWEEPS = 1024,
	/* How long after we saw a call the kernel may take to carry it out. */
	LONGEST_CALL = G_USEC_PER_SEC,
};

struct claim {
	int64_t born_by; /* if we did not make the file ourselves, and do not know its identity */
	char identity[];
};

struct claims {
	char *folder; /* of the saved ones */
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
	g_free(claims->folder);
	g_free(claims);
}

static char *saved_path(const struct claims *claims, const char *entry, const char *identity)
{
	g_autofree char *text = g_strjoin("//", claims->profile, entry, identity, NULL);
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

	return g_build_filename(claims->folder, hash, NULL);
}

/* If this fails, later sessions have less within reach. */
static int save(const struct claims *claims, const char *entry, const char *identity)
{
	g_autofree char *path = saved_path(claims, entry, identity);

	mkdir(claims->folder, 0700);
	return or_errno(symlink(entry, path));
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

	g_autofree char *saved = saved_path(claims, entry, identity);

	if (!g_file_test(saved, G_FILE_TEST_IS_SYMLINK))
		return 0;
	add(claims, entry, identity, 0);
	return 1;
}

static gboolean has_gone(void *entry, void *claim, void *unused)
{
	return faccessat(AT_FDCWD, entry, F_OK, AT_SYMLINK_NOFOLLOW) < 0;
}

static void sweep(struct claims *claims)
{
	g_autoptr(GDir) dir = g_dir_open(claims->folder, 0, NULL);

	g_hash_table_foreach_remove(claims->by_entry, has_gone, NULL);
	claims->until_sweep = CLAIMS_BETWEEN_SWEEPS + g_hash_table_size(claims->by_entry);
	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		g_autofree char *saved = g_build_filename(claims->folder, name, NULL);
		g_autofree char *entry = path_read_link(AT_FDCWD, saved);

		if (entry && has_gone(entry, NULL, NULL))
			unlink(saved);
	}
}

bool policy_owns(const struct policy *policy, const char *entry, int fd)
{
	return claims_hold(policy->claims, entry, fd) > 0;
}

static bool is_entry(const char *path)
{
	g_autofree char *entry = places_scratch_entry(path);

	return entry && streq(entry, path);
}

static void add_new(struct claims *claims, const char *entry, const char *identity, int64_t born_by)
{
	if (--claims->until_sweep == 0)
		sweep(claims);
	add(claims, entry, identity, born_by);
}

void policy_claim(struct policy *policy, const char *path, int fd)
{
	g_autofree char *identity = is_entry(path) ? file_identity(fd, "", NULL) : NULL;
	struct stat st;

	if (!identity)
		return;
	add_new(policy->claims, path, identity, 0);
	/* Sessions that run side by side share tools' folders there, and this one may crash. */
	if (fstat(fd, &st) == 0 && S_ISDIR(st.st_mode))
		save(policy->claims, path, identity);
}

void policy_claim_by_time(struct policy *policy, const char *path, int64_t when)
{
	if (is_entry(path))
		add_new(policy->claims, path, "", when + LONGEST_CALL);
}

void policy_unclaim(struct policy *policy, const char *path)
{
	g_hash_table_remove(policy->claims->by_entry, path);
}

static void save_if_still_there(void *entry, void *claim, void *claims)
{
	int64_t born;
	g_autofree char *identity = file_identity(AT_FDCWD, entry, &born);

	if (identity && fits(claim, identity, born))
		save(claims, entry, identity);
}

void policy_save_claims(struct policy *policy)
{
	sweep(policy->claims);
	g_hash_table_foreach(policy->claims->by_entry, save_if_still_there, policy->claims);
}
