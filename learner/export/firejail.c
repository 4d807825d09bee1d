/*
 * A firejail profile. firejail starts from the host's whole file tree. Whitelisting a path hides
 * everything else in the top directory that holds it, such as /etc or the home directory.
 */
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "learner/export/caveats.h"
#include "learner/export/mount_list.h"

/* The characters in a path that firejail rejects, expands, takes for a comment or trims. */
#define UNFIT "[][\\\\&!?\"'<>%^(){};,*#$]|\\.\\.|  | $"

/*
 * Where firejail takes itself to be in a sandbox already, as in most containers, it reads no
 * profile and runs the command unconfined. So the profile is also a shell script, which starts the
 * command only if a variable shows that the profile was read. To firejail, its one line is an
 * "ignore".
 */
static const char self_check[] =
	"\n# firejail passes over this line, and sh gets no further. In a container firejail may run a\n"
	"# command unconfined, without reading this file. Then the variable is not set, and nothing runs.\n"
	"ignore () { :; }; exec env -u AGENTTRACE_FIREJAIL container=lxc firejail --quiet --profile=\"$0\" -- "
	"/bin/sh -c '[ -n \"$AGENTTRACE_FIREJAIL\" ] && exec \"$@\"; "
	"echo \"firejail does not confine here, so the command was not started: export as bwrap\" >&2; "
	"exit 125' sh \"${@:?give the command to run}\"\n"
	"env AGENTTRACE_FIREJAIL=1\n";

static void write_each(GString *out, const char *command, const GPtrArray *paths)
{
	FOR_EACH_PTR(const char, path, paths)
		g_string_append_printf(out, "%s %s\n", command, path);
}

static void add_top_directory(const char *path, void *directories)
{
	if (g_file_test(path, G_FILE_TEST_IS_DIR) && !g_file_test(path, G_FILE_TEST_IS_SYMLINK) &&
	    !export_model_is_provided(path) && !streq(path, "/sys") && !streq(path, "/usr") &&
	    access(path, X_OK) == 0)
		g_ptr_array_add(directories, g_strdup(path));
}

/* firejail's top directories, the outer before the inner. */
static GPtrArray *top_directories(const char *home)
{
	GPtrArray *directories = g_ptr_array_new_with_free_func(g_free);

	glob_expand("/*", add_top_directory, directories);
	glob_expand("/usr/*", add_top_directory, directories);
	g_ptr_array_add(directories, g_strdup_printf("/run/user/%u", getuid()));
	g_ptr_array_add(directories, g_strdup(home));
	return directories;
}

/* Whitelisting anything in a top directory that is wholly shown would empty the rest of it. */
static bool needs_whitelist(const struct mount_list *mounts, const GPtrArray *tops,
			    const char *path)
{
	const char *innermost = NULL;

	FOR_EACH_PTR(const char, top, tops)
		if (path_is_within(path, top))
			innermost = top;
	return innermost && !mount_list_shows(mounts, innermost);
}

static void *copy_path(const void *path, void *data)
{
	return g_strdup(path);
}

static int write_whitelist(GString *out, const struct mount_list *mounts, const char *home,
			   struct error *err)
{
	g_autoptr(GPtrArray) tops = top_directories(home);
	g_autoptr(GPtrArray) wanted = g_ptr_array_new_with_free_func(g_free);

	/*
	 * One whitelisted name empties the rest of its top directory, even if nothing has that
	 * name.
	 */
	FOR_EACH_PTR(const char, top, tops)
		g_ptr_array_add(wanted, g_build_filename(top, ".agenttrace-nothing", NULL));
	g_ptr_array_extend(wanted, mounts->readable, copy_path, NULL);
	g_ptr_array_extend(wanted, mounts->writable, copy_path, NULL);
	/*
	 * Whitelisting a symlink makes firejail show its target too, so list only the symlinks
	 * whose target is shown anyway.
	 */
	FOR_EACH_PTR(const char, link, mounts->symlinks) {
		g_autofree char *real = path_resolve(link, NULL, NULL);

		if (real && mount_list_shows(mounts, real) && needs_whitelist(mounts, tops, real))
			g_ptr_array_add(wanted, g_strdup(link));
	}
	FOR_EACH_PTR(const char, path, wanted) {
		if (!needs_whitelist(mounts, tops, path))
			continue;
		if (mount_list_check_path(path, UNFIT, err) < 0)
			return -EINVAL;
		g_string_append_printf(out, "whitelist %s\n", path);
	}
	return 0;
}

static int write_variables(GString *out, const struct export_model *model, struct error *err)
{
	g_auto(GStrv) withheld = NULL;
	int r = export_model_plain_variables(model, &withheld, err);

	for (char **name = withheld; r == 0 && *name; name++)
		g_string_append_printf(out, "rmenv %s\n", *name);
	return r;
}

static int write_profile(const struct export_model *model, struct mount_list *mounts, GString *out,
			 struct error *err)
{
	if (mount_list_check(mounts, UNFIT, err) < 0)
		return -EINVAL;
	g_string_append(out,
			"#!/bin/sh\n# Runs a command under firejail: sh THIS-FILE COMMAND...\n");
	caveats_as_comments(model, mounts, out);
	g_string_append(out, self_check);
	g_string_append(
		out,
		"\ncaps.drop all\nnonewprivs\nnoroot\nseccomp\nipc-namespace\nprivate-dev\n"
		"nosound\nno3d\nnodvd\nnoinput\nnotv\nnou2f\nnovideo\ndbus-user none\ndbus-system none\n");
	if (!model->uses_network)
		g_string_append(out, "net none\n");
	g_string_append(
		out,
		"\n# What is below /var is left to the lines that follow.\nwritable-var\nkeep-var-tmp\n");
	if (write_whitelist(out, mounts, model->policy->dirs->home, err) < 0)
		return -EINVAL;
	write_each(out, "read-only", mounts->readable);
	write_each(out, "read-write", mounts->writable);
	/*
	 * Renaming a directory would move a denied path in it out of its denial. Making it
	 * read-only and then writable again leaves a mount point there, which cannot be renamed.
	 */
	FOR_EACH_PTR(const char, directory, mounts->pinned)
		g_string_append_printf(out, "read-only %s\nread-write %s\n", directory, directory);
	write_each(out, "read-only", mounts->frozen);
	write_each(out, "blacklist", mounts->hidden);
	return write_variables(out, model, err);
}

const struct format format_firejail = {
	.name = "firejail",
	.write = write_profile,
	.has_comments = true,
	.unsupported = { &unsupported_by_snapshots, &unsupported_by_mounts,
			 &unsupported_by_shared_network },
	.general_caveats = { CAVEAT_SOCKETS, CAVEAT_SNAPSHOT, CAVEAT_VARIABLES, CAVEAT_SYMLINKS,
			     "Most of /sys, and the files directly in /, can be read" },
};
