#include "tracer/launch/ruleset.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/decide.h"
#include "agenttrace/schema/tmp_owners.h"

#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif

struct builder {
	const struct policy *policy;
	struct tmp_owners *tmp_owners;
	struct ruleset *ruleset;
};

static bool allows(const struct builder *builder, struct request request)
{
	request.is_own_tmp = tmp_is_claimed_or_free(builder->tmp_owners, request.path);
	return decide(builder->policy, &request).allowed;
}

/* The root of a mount keeps its inode. Below it, these may make a new one at each lookup. */
static bool has_unstable_inode(int fd)
{
	struct statx st = { 0 };
	struct statfs fs;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &st) < 0 || st.stx_dev_major ||
	    (st.stx_attributes & STATX_ATTR_MOUNT_ROOT))
		return false;
	/* statfs goes to the server, and a FUSE server need not answer it. */
	return fstatfs(fd, &fs) < 0 || fs.f_type == V9FS_MAGIC || fs.f_type == FUSE_SUPER_MAGIC;
}

/* What is absent, or lies behind a symlink, is left to the broker or to another binding. */
static int add_rule(struct builder *builder, const char *path, uint64_t rights, bool tree)
{
	struct ruleset *ruleset = builder->ruleset;
	AUTO_CLOSE int fd = open_without_symlinks(AT_FDCWD, path, O_PATH, 0, 0);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0 || (S_ISDIR(st.st_mode) && !tree))
		return 0;
	if (!S_ISDIR(st.st_mode))
		rights &= ~(uint64_t)LANDLOCK_ACCESS_FS_READ_DIR;

	struct landlock_rule rule = { (char *)path, rights, st.st_dev, st.st_ino,
				      has_unstable_inode(fd) };
	int r = landlock_grant(ruleset->fd, fd, rights);

	landlock_note(ruleset->landlock, &rule);
	if (rule.is_unstable && rights == FS_RUNNING) {
		g_array_append_vals(ruleset->held, &(int){ take_fd(&fd) }, 1);
		ruleset->unstable_programs = ruleset->unstable_programs ?: g_strdup(path);
	}
	return r;
}

/* /dev/pts never is: the judge must see each open there, to tell whose terminal it is. */
static bool is_wholly_readable(const struct builder *builder, const char *directory)
{
	return allows(builder, (struct request){ RULE_READ, directory, .whole_tree = true }) &&
	       allows(builder, (struct request){ RULE_LIST, directory, .whole_tree = true }) &&
	       !path_is_within("/dev/pts", directory) && !path_is_within(directory, "/dev/pts");
}

static bool may_be_replaced(const struct builder *builder, const char *path)
{
	enum write_kind write =
		g_file_test(path, G_FILE_TEST_EXISTS) ? WRITE_NAME : WRITE_DIRECTORY;

	return allows(builder, (struct request){ RULE_WRITE, path, .write = write });
}

static int add_running(struct builder *builder, const struct binding *binding)
{
	g_autofree char *path = g_strdup(binding->base);
	g_autofree char *real = path_resolve(path, NULL, NULL);
	bool tree = !glob_is_literal(binding->glob);

	if (!streq(path, real))
		return 0;
	/* A rule stays with its inode. What the command may make anew needs one on its parent. */
	while (may_be_replaced(builder, path)) {
		g_autofree char *parent = g_path_get_dirname(path);

		if (access(parent, W_OK) < 0 && errno != ENOENT)
			break;
		if (!path_to_parent(path))
			break;
		tree = true;
	}
	if (!tree && !allows(builder, (struct request){ RULE_EXEC, path }))
		return 0;
	if (tree && g_file_test(path, G_FILE_TEST_EXISTS) && !is_wholly_readable(builder, path))
		builder->ruleset->landlock->broker_all_opens = true;
	return add_rule(builder, path, FS_RUNNING, tree);
}

/* Single files are left to the broker: one that is replaced from outside would lose its rule. */
static int add_binding(struct builder *builder, const struct binding *binding)
{
	const struct rule *rule = binding->rule;
	int r = 0;

	if (rule->deny || !rule_governs(rule, RULE_READ))
		return 0;
	/* Most of what a pack names is not there, and cannot be made. */
	if (rule->pack && access(binding->base, F_OK) < 0 &&
	    !(rule->kind == RULE_EXEC && may_be_replaced(builder, binding->base)))
		return 0;
	if (glob_is_tree(binding->glob) && is_wholly_readable(builder, binding->base))
		r = add_rule(builder, binding->base, FS_READING, true);
	return r == 0 && rule->kind == RULE_EXEC ? add_running(builder, binding) : r;
}

static int add_devices(struct builder *builder)
{
	static const char *const devices[] = { "/dev/null",   "/dev/zero",    "/dev/full",
					       "/dev/random", "/dev/urandom", "/dev/tty" };
	int r = 0;

	FOR_EACH(device, devices) {
		bool writable = allows(builder, (struct request){ RULE_WRITE, *device });

		if (r == 0 && allows(builder, (struct request){ RULE_READ, *device }))
			r = add_rule(builder, *device,
				     LANDLOCK_ACCESS_FS_READ_FILE |
					     (writable ? LANDLOCK_ACCESS_FS_WRITE_FILE : 0),
				     false);
	}
	return r;
}

int ruleset_check_version(int abi, struct error *err)
{
	if (abi >= ABI_OLDEST)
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

int ruleset_build(const struct policy *policy, struct ruleset *ret, struct error *err)
{
	g_autoptr(TmpOwners) tmp_owners =
		tmp_owners_new(policy->dirs->state, policy->profile->path);
	struct builder builder = { policy, tmp_owners, ret };
	int abi = landlock_version();

	*ret = (struct ruleset){ -1, landlock_new(abi), g_array_new(FALSE, FALSE, sizeof(int)) };
	if (ruleset_check_version(abi, err) < 0)
		return -ENOSYS;
	ret->fd = landlock_new_ruleset(abi, NET_TCP | NET_UDP);

	int r = MIN(ret->fd, 0) ?: add_devices(&builder);

	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		r = r ?: add_binding(&builder, binding);
	return r < 0 ? error_errno(err, r, "cannot build the Landlock ruleset") : 0;
}

void ruleset_clear(struct ruleset *ruleset)
{
	for (guint i = 0; ruleset->held && i < ruleset->held->len; i++)
		close(g_array_index(ruleset->held, int, i));
	g_clear_pointer(&ruleset->held, g_array_unref);
	g_clear_pointer(&ruleset->landlock, landlock_free);
	g_clear_pointer(&ruleset->unstable_programs, g_free);
	close_fd(&ruleset->fd);
}
