/* Options for bwrap --args, each ended by a NUL. */
#include <fcntl.h>

#include "agenttrace/common/path.h"
#include "learner/export/view.h"

#define ADD(out, ...) add_words(out, (const char *const[]){ __VA_ARGS__, NULL })

static void add_words(GString *out, const char *const *words)
{
	for (; *words; words++)
		g_string_append_len(out, *words, (gssize)strlen(*words) + 1);
}

static void add_system(GString *out, const struct plan *plan)
{
	ADD(out, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp");
	FOR_EACH_PTR(const char, directory, plan->private_directories)
		ADD(out, "--tmpfs", directory);
}

static void add_binds(GString *out, const struct plan *plan, const char *option,
		      const GPtrArray *paths)
{
	FOR_EACH_PTR(const char, path, paths) {
		ADD(out, path_is_within(path, "/dev") ? "--dev-bind" : option, path, path);
		if (streq(path, "/"))
			add_system(out, plan);
	}
}

static int add_masks(GString *out, const struct view *view, struct error *err)
{
	FOR_EACH_PTR(const char, path, view->hidden) {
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

static int write_arguments(const struct plan *plan, GString *out, struct error *err)
{
	g_autoptr(View) view = view_new(plan);
	g_auto(GStrv) withheld = plan_withheld_variables(plan);

	/* bwrap's own first process would show the withheld variables in /proc/1/environ. */
	ADD(out, "--unshare-all", "--die-with-parent", "--new-session", "--as-pid-1");
	if (plan->uses_network)
		ADD(out, "--share-net");
	for (char **name = withheld; *name; name++)
		ADD(out, "--unsetenv", *name);
	add_system(out, plan);
	FOR_EACH_PTR(const char, directory, view->directories)
		ADD(out, "--dir", directory);
	FOR_EACH_PTR(const char, link, view->links) {
		g_autofree char *target = path_read_link(AT_FDCWD, link);

		if (target)
			ADD(out, "--symlink", target, link);
	}
	add_binds(out, plan, "--ro-bind", view->readable);
	add_binds(out, plan, "--bind", view->writable);
	add_binds(out, plan, "--bind", view->pinned);
	add_binds(out, plan, "--ro-bind", view->frozen);
	return add_masks(out, view, err);
}

const struct format format_bwrap_args = {
	.name = "bwrap-args",
	.write = write_arguments,
	.lacks = { &lacks_of_snapshots, &lacks_of_mounts, &lacks_of_shared_network },
	.caveats = { CAVEAT_SOCKETS, CAVEAT_SNAPSHOT, CAVEAT_VARIABLES,
		     "The command is process 1, and has no controlling terminal." },
};
