#include "tracer/judge/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"

/* Newer than the headers that we build with. */
#define FS_REFER (1ULL << 13)
#define FS_TRUNCATE (1ULL << 14)
#define FS_RESOLVE_UNIX (1ULL << 16)
#define NET_TCP 0x3ULL
#define NET_UDP 0xcULL
#define SCOPE_SOCKETS_AND_SIGNALS 0x3ULL

#define READING (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define RUNNING (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE)

struct ruleset_attributes {
	uint64_t files;
	uint64_t network;
	uint64_t scopes;
};

/* A rule of the ruleset. It stays with the inode, which the path may cease to name. */
struct anchor {
	char *path;
	char *glob;
	uint64_t rights;
	struct stat st;
};

int landlock_version(void)
{
	int abi = or_errno(
		syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION));
	/* Lets the tests take older kernels' paths. It can only make us trap more. */
	const char *cap = g_getenv("AGENTTRACE_LANDLOCK_ABI");

	return cap && abi > 0 ? MIN(abi, (int)strtol(cap, NULL, 10)) : abi;
}

static int create_ruleset(int abi)
{
	struct ruleset_attributes handled = {
		.files = (FS_REFER << 1) - 1,
		.network = (abi >= ABI_TCP ? NET_TCP : 0) | (abi >= ABI_UDP ? NET_UDP : 0),
		.scopes = abi >= ABI_SCOPES ? SCOPE_SOCKETS_AND_SIGNALS : 0,
	};

	handled.files |= (abi >= ABI_TRUNCATE ? FS_TRUNCATE : 0) |
			 (abi >= ABI_UNIX_SOCKETS ? FS_RESOLVE_UNIX : 0);
	return or_errno(syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0));
}

/* What is absent, or lies behind a link, is left to the broker or to another binding. */
static int add_anchor(struct landlock *landlock, const char *path, uint64_t rights, bool tree)
{
	AUTO_CLOSE int fd = open_without_symlinks(AT_FDCWD, path, O_PATH, 0, 0);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0 || (S_ISDIR(st.st_mode) && !tree))
		return 0;
	if (!S_ISDIR(st.st_mode))
		rights &= ~(uint64_t)LANDLOCK_ACCESS_FS_READ_DIR;

	struct landlock_path_beneath_attr rule = { rights, fd };

	if (syscall(SYS_landlock_add_rule, landlock->ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule,
		    0) < 0)
		return -errno;

	struct anchor *anchor = g_new(struct anchor, 1);

	*anchor = (struct anchor){ g_strdup(path), glob_join(path, "/**"), rights, st };
	g_ptr_array_add(landlock->anchors, anchor);
	glob_index_add(landlock->index, anchor->glob, anchor);
	return 0;
}

/* Which terminals may be opened is not a matter of paths alone. */
static bool is_wholly_readable(const struct policy *policy, const char *directory)
{
	return policy_allows_tree(policy, RULE_READ, directory) &&
	       policy_allows_tree(policy, RULE_LIST, directory) &&
	       !path_is_within("/dev/pts", directory) && !path_is_within(directory, "/dev/pts");
}

static int add_running(struct landlock *landlock, const struct policy *policy,
		       const struct binding *binding)
{
	g_autofree char *path = g_strdup(binding->base);
	g_autofree char *real = path_resolve(path, NULL, NULL);
	bool tree = !glob_is_literal(binding->glob);

	if (!streq(path, real))
		return 0;
	/* What the command may create or replace needs the rule of the directory around it. */
	while (g_file_test(path, G_FILE_TEST_EXISTS)
		       ? policy_move(policy, path).allowed
		       : policy_make_directory(policy, path).allowed) {
		g_autofree char *parent = g_path_get_dirname(path);

		if (access(parent, W_OK) < 0 && errno != ENOENT)
			break;
		if (!path_to_parent(path))
			break;
		tree = true;
	}
	if (!tree && !policy_path(policy, RULE_EXEC, path).allowed)
		return 0;
	if (tree && g_file_test(path, G_FILE_TEST_EXISTS) && !is_wholly_readable(policy, path))
		landlock->broker_all_opens = true;
	return add_anchor(landlock, path, RUNNING, tree);
}

/* Single files are left to the broker: one that is replaced from outside would lose its rule. */
static int add_binding(struct landlock *landlock, const struct policy *policy,
		       const struct binding *binding)
{
	const struct rule *rule = binding->rule;
	int r = 0;

	if (rule->deny || !rule_governs(rule, RULE_READ))
		return 0;
	if (glob_is_tree(binding->glob) && is_wholly_readable(policy, binding->base))
		r = add_anchor(landlock, binding->base, READING, true);
	return r == 0 && rule->kind == RULE_EXEC ? add_running(landlock, policy, binding) : r;
}

static int add_devices(struct landlock *landlock, const struct policy *policy)
{
	static const char *const devices[] = { "/dev/null",   "/dev/zero",    "/dev/full",
					       "/dev/random", "/dev/urandom", "/dev/tty" };
	int r = 0;

	FOR_EACH(device, devices) {
		bool writable = policy_path(policy, RULE_WRITE, *device).allowed;

		if (r == 0 && policy_path(policy, RULE_READ, *device).allowed)
			r = add_anchor(landlock, *device,
				       LANDLOCK_ACCESS_FS_READ_FILE |
					       (writable ? LANDLOCK_ACCESS_FS_WRITE_FILE : 0),
				       false);
	}
	return r;
}

int landlock_check_version(int abi, struct error *err)
{
	if (abi >= 2)
		return 0;
	if (abi == -EOPNOTSUPP) {
		error_set(err, abi,
			  "cannot enforce a profile: Landlock is switched off in this kernel");
		return error_hint(err, abi,
				  "add \"landlock\" to the lsm= boot parameter, and reboot");
	}
	error_set(err, -ENOSYS,
		  "cannot enforce a profile: Landlock is missing, too old or filtered out");
	return error_hint(err, -ENOSYS,
			  "`run` needs Linux 5.19 or later with Landlock; "
			  "`agenttrace export --format bwrap` does not");
}

int landlock_build(const struct policy *policy, struct landlock **ret, struct error *err)
{
	int abi = landlock_version();

	if (landlock_check_version(abi, err) < 0)
		return -ENOSYS;

	struct landlock *landlock = g_new0(struct landlock, 1);

	*landlock = (struct landlock){ create_ruleset(abi), abi, .anchors = g_ptr_array_new(),
				       .index = glob_index_new() };

	int r = landlock->ruleset < 0 ? landlock->ruleset : add_devices(landlock, policy);

	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		r = r ?: add_binding(landlock, policy, binding);
	*ret = landlock;
	return r < 0 ? error_errno(err, r, "cannot build the Landlock ruleset") : 0;
}

struct search {
	uint64_t wanted;
	bool found;
};

static void try_anchor(const void *value, void *data)
{
	const struct anchor *anchor = value;
	struct search *search = data;
	struct stat st;

	if (!search->found && (anchor->rights & search->wanted) == search->wanted)
		search->found = lstat(anchor->path, &st) == 0 && is_same_inode(&st, &anchor->st);
}

bool landlock_holds(const struct landlock *landlock, enum rule_kind access,
		    const struct resolved_path *place)
{
	static const uint64_t rights[] = {
		[RULE_READ] = LANDLOCK_ACCESS_FS_READ_FILE,
		[RULE_LIST] = LANDLOCK_ACCESS_FS_READ_DIR,
		[RULE_WRITE] = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE,
		[RULE_EXEC] = RUNNING,
	};
	struct search search = { rights[access] };

	if (!place->anonymous)
		glob_index_match(landlock->index, place->path, try_anchor, &search);
	return search.found;
}
