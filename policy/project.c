#include "agenttrace/policy/project.h"

#include "agenttrace/common/path.h"

static bool is_too_wide(const char *directory, const char *home)
{
	return path_is_within(home, directory);
}

/*
 * Only the presence of .git counts. Its content, and so git's own answer, is under the control of
 * earlier sessions. So is a .git in a shared temporary directory.
 */
char *dirs_in_work_tree(const char *home, const char *path)
{
	g_autofree char *directory = g_strdup(path);

	while (path_to_parent(directory) && !is_too_wide(directory, home) &&
	       !dirs_is_temporary_root(directory)) {
		g_autofree char *git = g_build_filename(directory, ".git", NULL);
		struct stat st;

		if (lstat(git, &st) == 0)
			return g_steal_pointer(&directory);
	}
	return NULL;
}

char *dirs_work_tree_of(const char *home, const char *directory)
{
	g_autofree char *inside = g_build_filename(directory, "name", NULL);

	return dirs_in_work_tree(home, inside);
}

static char *find_project(const char *start, const char *home)
{
	char *work_tree = dirs_work_tree_of(home, start);

	return work_tree || is_too_wide(start, home) ? work_tree : g_strdup(start);
}

/* A session can turn a directory of its project into a link, and wait for the user to go there. */
static bool stays_in_its_project(const char *link, void *home)
{
	g_autofree char *project = dirs_in_work_tree(home, link);
	g_autofree char *target = project ? path_resolve(link, NULL, NULL) : NULL;

	return !project || path_is_within(target, project);
}

static int choose_project(const char *given, const char *home, char **ret, struct error *err)
{
	g_autofree char *here = g_get_current_dir(); /* $PWD, if that is right */
	g_autofree char *spelled =
		g_build_filename(given && *given == '/' ? "/" : here, given, NULL);
	g_autofree char *start = path_resolve(spelled, stays_in_its_project, (void *)home);

	if (!start) {
		error_set(err, -ELOOP, "%s is reached by a link that leads out of a project",
			  spelled);
		return error_hint(
			err, -ELOOP,
			"if you mean the folder that it leads to, use that one's real path (cd -P .)");
	}
	if (!given) {
		*ret = find_project(start, home);
		return 0;
	}
	if (!g_file_test(start, G_FILE_TEST_IS_DIR))
		return error_set(err, -ENOTDIR,
				 "cannot use %s as the project: there is no such folder", given);
	if (is_too_wide(start, home)) {
		error_set(err, -EINVAL, "cannot use %s as the project: it holds the home folder",
			  given);
		return error_hint(err, -EINVAL, "give --project the folder of one project");
	}
	*ret = g_steal_pointer(&start);
	return 0;
}

int dirs_find(const char *project, struct dirs *ret, struct error *err)
{
	g_autofree char *state = dirs_state_directory();
	g_autofree char *config = dirs_config_directory();
	AUTO_DIRS struct dirs found = {
		.home = path_resolve(g_get_home_dir(), NULL, NULL),
		.state = path_resolve(state, NULL, NULL),
		.config = path_resolve(config, NULL, NULL),
	};

	if (*g_get_home_dir() != '/' || !found.home || !found.state || !found.config) {
		error_set(err, -EINVAL, "cannot find the home folder from \"%s\"",
			  g_get_home_dir());
		return error_hint(err, -EINVAL, "set HOME to an absolute path");
	}

	int r = choose_project(project, found.home, &found.project, err);

	if (r < 0)
		return r;
	*ret = (struct dirs){ g_steal_pointer(&found.home), g_steal_pointer(&found.project),
			      g_steal_pointer(&found.state), g_steal_pointer(&found.config) };
	return 0;
}

char **dirs_trusted_path(const struct dirs *dirs)
{
	g_auto(GStrv) entries = g_strsplit(g_getenv("PATH") ?: "/usr/bin:/bin", ":", -1);
	g_autoptr(GStrvBuilder) trusted = g_strv_builder_new();

	for (char **entry = entries; *entry; entry++) {
		g_autofree char *real = **entry == '/' ? path_resolve(*entry, NULL, NULL) : NULL;
		g_autofree char *work_tree = real ? dirs_work_tree_of(dirs->home, *entry) : NULL;
		/* Version managers are clones too, and live in hidden directories. */
		bool is_in_a_project = work_tree && !strstr(work_tree, "/.");

		if (real && !is_in_a_project && !path_is_within(real, dirs->project) &&
		    !path_is_within(*entry, dirs->project) && !dirs_is_temporary(dirs, real))
			g_strv_builder_add(trusted, *entry);
	}
	return g_strv_builder_end(trusted);
}

char *dirs_find_program(const struct dirs *dirs, const char *name)
{
	g_auto(GStrv) directories = dirs_trusted_path(dirs);

	for (char **directory = directories; *directory; directory++) {
		g_autofree char *path = g_build_filename(*directory, name, NULL);
		g_autofree char *real = path_resolve(path, NULL, NULL);

		if (real && !path_is_within(real, dirs->project) &&
		    g_file_test(real, G_FILE_TEST_IS_EXECUTABLE))
			return g_steal_pointer(&path);
	}
	return NULL;
}
