/* Options for bwrap --args, each ended by a NUL. */
#include <fcntl.h>

#include "agenttrace/common/path.h"
#include "learner/export/mount_list.h"

#define ADD(out, ...) add_words(out, (const char *const[]){ __VA_ARGS__, NULL })

static void add_words(GString *out, const char *const *words)
{
	for (; *words; words++)
		g_string_append_len(out, *words, (gssize)strlen(*words) + 1);
}

static void add_system(GString *out, const struct export_model *model)
{
	ADD(out, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp");
	FOR_EACH_PTR(const char, directory, model->private_directories)
		ADD(out, "--tmpfs", directory);
}

static void add_binds(GString *out, const struct export_model *model, const char *option,
		      const GPtrArray *paths)
{
	FOR_EACH_PTR(const char, path, paths) {
		ADD(out, path_is_within(path, "/dev") ? "--dev-bind" : option, path, path);
		if (streq(path, "/"))
			add_system(out, model);
	}
}

static int add_masks(GString *out, const struct mount_list *mounts, struct error *err)
{
	FOR_EACH_PTR(const char, path, mounts->hidden) {
		if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
			error_set(
				err, -EINVAL,
				"%s must stay hidden, and nothing can be mounted there while it is absent",
				path);
			return error_hint(err, -EINVAL, "create that folder, and export again");
		}
		if (g_file_test(path, G_FILE_TEST_IS_DIR))
			ADD(out, "--tmpfs", path, "--remount-ro", path);
		else
			ADD(out, "--ro-bind", "/dev/null", path);
	}
	return 0;
}

static int write_arguments(const struct export_model *model, GString *out, struct error *err)
{
	g_autoptr(MountList) mounts = mount_list_new(model);
	g_auto(GStrv) withheld = export_model_withheld_variables(model);

	/*
	 * Without --as-pid-1, process 1 is bwrap itself. --unsetenv does not change its
	 * /proc/1/environ, where the command could read the withheld variables.
	 */
	ADD(out, "--unshare-all", "--die-with-parent", "--new-session", "--as-pid-1");
	if (model->uses_network)
		ADD(out, "--share-net");
	for (char **name = withheld; *name; name++)
		ADD(out, "--unsetenv", *name);
	add_system(out, model);
	FOR_EACH_PTR(const char, directory, mounts->directories)
		ADD(out, "--dir", directory);
	FOR_EACH_PTR(const char, link, mounts->symlinks) {
		g_autofree char *target = path_read_link(AT_FDCWD, link);

		if (target)
			ADD(out, "--symlink", target, link);
	}
	add_binds(out, model, "--ro-bind", mounts->readable);
	add_binds(out, model, "--bind", mounts->writable);
	add_binds(out, model, "--bind", mounts->pinned);
	add_binds(out, model, "--ro-bind", mounts->frozen);
	return add_masks(out, mounts, err);
}

const struct format format_bwrap_args = {
	.name = "bwrap-args",
	.write = write_arguments,
	.unsupported = { &unsupported_by_snapshots, &unsupported_by_mounts,
			 &unsupported_by_shared_network },
	.general_warnings = { WARNING_SOCKETS, WARNING_SNAPSHOT, WARNING_VARIABLES,
			      "The command is process 1, and has no controlling terminal." },
};
