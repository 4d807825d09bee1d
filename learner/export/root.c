#include "learner/export/root.h"

#include <fcntl.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "learner/export/copies.h"

#define SHELL "/bin/sh"

static int check_fit(const struct rooted *rooted, const char *path, struct error *err)
{
	if (!streq(path, "/") && !g_regex_match_simple(rooted->unfit, path, G_REGEX_RAW, 0))
		return 0;
	error_set(err, -EINVAL, "%s cannot take the path %s", rooted->name, path);
	return error_hint(err, -EINVAL, "rename it, or export as bwrap");
}

static int make_empty(const char *path, bool is_directory)
{
	g_autofree char *parent = g_path_get_dirname(path);

	if (g_mkdir_with_parents(is_directory ? path : parent, 0755) < 0)
		return -errno;
	return is_directory || mknod(path, S_IFREG | 0644, 0) == 0 || errno == EEXIST ? 0 : -errno;
}

/* Makes what @mount needs in the root: the thing itself, or a place to mount it on. */
static int make_place(const char *root, const struct mount *mount)
{
	g_autofree char *place = g_build_filename(root, mount->path, NULL);
	g_autofree char *parent = g_path_get_dirname(place);
	g_autofree char *target = path_read_link(AT_FDCWD, mount->path);

	if (mount->kind == MOUNT_SYMLINK)
		return make_empty(parent, true) ?: or_errno(symlink(target ?: ".", place));

	int r = make_empty(place, g_file_test(mount->source, G_FILE_TEST_IS_DIR));

	return r ?: mount->kind == MOUNT_PRIVATE ? or_errno(chmod(place, 01777)) : 0;
}

/* To g_free(); NULL if it needs no bind. */
static char *source_of(const struct launch_plan *plan, const char *root, const struct mount *mount)
{
	bool is_directory = g_file_test(mount->path, G_FILE_TEST_IS_DIR);

	switch (mount->kind) {
	case MOUNT_DIRECTORY:
	case MOUNT_SYMLINK:
		return NULL;
	case MOUNT_PRIVATE:
		return mount_list_shows(plan->list, mount->path)
			       ? g_build_filename(root, mount->path, NULL)
			       : NULL;
	case MOUNT_MASKED:
		return copies_of_masked(plan->list, plan->scratch, mount->path);
	case MOUNT_HIDDEN:
		return g_build_filename(plan->scratch, is_directory ? "folder" : "file", NULL);
	default:
		return g_strdup(mount->source);
	}
}

static int make_frame(const struct launch_plan *plan)
{
	static const char *const directories[] = { "folder",	"root/dev", "root/etc",
						   "root/proc", "root/run", "root/sys" };
	g_autofree char *file = g_build_filename(plan->scratch, "file", NULL);
	int r = make_empty(file, false);

	FOR_EACH(name, directories) {
		g_autofree char *path = g_build_filename(plan->scratch, *name, NULL);

		r = r ?: make_empty(path, true);
	}
	return r;
}

struct builder {
	struct launch_plan *plan;
	const struct rooted *rooted;
	const char *root;
	struct error *err;
	int result;
};

static int add_mount(const struct builder *builder, const struct mount *mount)
{
	const struct rooted *rooted = builder->rooted;
	g_autofree char *source = source_of(builder->plan, builder->root, mount);

	if (source && (check_fit(rooted, mount->path, builder->err) < 0 ||
		       check_fit(rooted, source, builder->err) < 0))
		return -EINVAL;
	if (source)
		rooted->bind(builder->plan, source, mount->path, mount_is_writable(mount));

	int r = builder->plan->is_preview ? 0 : make_place(builder->root, mount);

	return r < 0 ? error_errno(builder->err, r, "cannot make %s in %s", mount->path,
				   builder->root)
		     : 0;
}

static void add_entry(const char *path, void *data)
{
	struct builder *builder = data;
	const struct mount_list *list = builder->plan->list;
	bool is_symlink = g_file_test(path, G_FILE_TEST_IS_SYMLINK);

	if (builder->result == 0 && !any_holds(list->hidden, path) &&
	    !any_holds(list->masked, path))
		builder->result = add_mount(
			builder,
			&(struct mount){ path, is_symlink ? MOUNT_SYMLINK : MOUNT_READ_ONLY,
					 path });
}

/* No place can be made in a read-only mount, so that directory is then mounted entry by entry. */
static bool lacks_own_file(const struct rooted *rooted, const struct mount *mount)
{
	g_autofree char *directory = rooted->own_file ? g_path_get_dirname(rooted->own_file) : NULL;

	return mount->kind == MOUNT_READ_ONLY && streq(mount->path, directory) &&
	       !g_file_test(rooted->own_file, G_FILE_TEST_EXISTS);
}

char *root_build(struct launch_plan *plan, const struct rooted *rooted, struct error *err)
{
	g_autofree char *root = g_build_filename(plan->scratch, "root", NULL);
	struct builder builder = { plan, rooted, root, err,
				   plan->is_preview ? 0 : make_frame(plan) };

	if (builder.result < 0)
		error_errno(err, builder.result, "cannot build a root folder in %s", plan->scratch);
	else if (check_fit(rooted, root, err) < 0 ||
		 (!streq(plan->here, "/") && check_fit(rooted, plan->here, err) < 0))
		return NULL;
	for (guint i = 0; builder.result == 0 && i < plan->mounts->len; i++) {
		const struct mount *mount = &g_array_index(plan->mounts, struct mount, i);
		g_autofree char *entries = glob_join(mount->path, "/*");

		if (lacks_own_file(rooted, mount))
			glob_expand(entries, add_entry, &builder);
		/* Both mount a /sys of their own, in which the cgroups are read-only. */
		else if (!path_is_within(mount->path, "/sys"))
			builder.result = add_mount(&builder, mount);
	}
	return builder.result < 0 ? NULL : g_steal_pointer(&root);
}

/* A value on the command line could be read with ps, and only those of packs go there. */
void root_add_variables(struct launch_plan *plan, const char *option)
{
	for (char **entry = plan->inner; *entry; entry++) {
		g_autofree char *name = g_strndup(*entry, strcspn(*entry, "="));
		bool is_same = g_strv_contains((const char *const *)plan->outer, *entry);

		if (export_model_is_identifier(name))
			plan_add_format(plan, "%s=%s", option, is_same ? name : *entry);
	}
}

int root_checks(const struct launch_plan *plan, bool checks_network, char ***ret, struct error *err)
{
	static const char *const files[RESOURCE_COUNT] = { "memory.max", "pids.max" };
	const struct policy *policy = plan->model->policy;
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_autoptr(GString) checks = g_string_new(NULL);

	FOR_EACH(limit, policy->limits)
		if (*limit)
			g_string_append_printf(
				checks,
				"{ read -r seen </proc/self/cgroup && read -r seen <\"/sys/fs/cgroup${seen#0::}/%s\"; } 2>/dev/null && "
				"[ \"$seen\" != max ] || stop 'limit %s does not hold; see agenttrace doctor'; ",
				files[(*limit)->resource], (*limit)->pattern);
	/* A new network has no UNIX sockets, so their list is only a heading. */
	if (checks_network)
		g_string_append(checks, "{ read -r seen && ! read -r seen; } </proc/net/unix || "
					"stop 'the network is not private'; ");
	if (checks->len && !plan_shows_program(plan, SHELL)) {
		error_set(err, -EINVAL, "the sandbox is checked from inside, which needs " SHELL);
		return error_hint(err, -EINVAL,
				  "add \"use core\" to the profile, and export again");
	}
	if (checks->len) {
		g_string_prepend(
			checks,
			"stop() { echo \"agenttrace: the command was not started: $1\" >&2; exit 125; }; ");
		g_string_append(checks, "exec \"$@\"");
		g_strv_builder_add_many(words, SHELL, "-c", checks->str, "sh", NULL);
	}
	*ret = g_strv_builder_end(words);
	return 0;
}
