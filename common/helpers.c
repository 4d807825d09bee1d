#include "agenttrace/common/helpers.h"

#include <fcntl.h>
#include <stdlib.h>

char **helper_search_path(const char *name)
{
	g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *directory = g_path_get_dirname(program ?: "/");
	g_autofree char *installed = g_build_filename("../libexec/agenttrace", name, NULL);
	char **paths = g_new0(char *, 3);

	paths[0] = g_build_filename(directory, name, NULL);
	if (!g_file_test(paths[0], G_FILE_TEST_EXISTS))
		paths[1] = g_canonicalize_filename(installed, directory);
	return paths;
}

char *helper_find(const char *name, struct error *err)
{
	g_auto(GStrv) paths = helper_search_path(name);
	const char *path = paths[1] ?: paths[0];

	if (access(path, X_OK) == 0)
		return g_strdup(path);
	error_errno(err, -errno, "cannot run %s, a part of agenttrace", paths[1] ? name : path);
	error_hint(err, 0,
		   "install agenttrace whole, with `make install`: %s belongs beside it, "
		   "or in ../libexec/agenttrace",
		   name);
	return NULL;
}

int helper_exec(const char *path, int fd, char **environment)
{
	g_autofree char *number = g_strdup_printf("%d", fd);
	g_autoptr(GPtrArray) kept = g_ptr_array_new();

	for (; *environment; environment++)
		if (g_str_has_prefix(*environment, "AGENTTRACE_") ||
		    g_str_has_prefix(*environment, "LD_LIBRARY_PATH=") ||
		    g_pattern_match_simple("*SAN_OPTIONS=*", *environment))
			g_ptr_array_add(kept, *environment);
	g_ptr_array_add(kept, NULL);
	fcntl(fd, F_SETFD, 0);
	execve(path, (char *[]){ (char *)path, VERSION, number, NULL }, (char **)kept->pdata);
	return -errno;
}

int helper_read_arguments(int argc, char **argv)
{
	if (argc == 3 && streq(argv[1], VERSION))
		return (int)strtol(argv[2], NULL, 10);
	say("%s is a part of agenttrace " VERSION ", and only that can start it", argv[0]);
	exit(EXIT_TROUBLE);
}
