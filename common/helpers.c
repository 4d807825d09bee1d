#include "agenttrace/common/helpers.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "agenttrace/common/confine.h"
#include "agenttrace/common/glob.h"

static const char *const names[HELPER_COUNT] = {
	[HELPER_MONITOR] = "agenttrace-monitor", [HELPER_RECORDER] = "agenttrace-recorder",
	[HELPER_RELAY] = "agenttrace-relay",	 [HELPER_HISTORY] = "agenttrace-history",
	[HELPER_COMPARE] = "agenttrace-compare", [HELPER_WEB] = "agenttrace-web",
};

char **helper_search_path(enum helper helper)
{
	const char *name = names[helper];
	g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *directory = g_path_get_dirname(program ?: "/");
	g_autofree char *installed = g_build_filename("../libexec/agenttrace", name, NULL);
	char **paths = g_new0(char *, 3);

	paths[0] = g_build_filename(directory, name, NULL);
	if (!g_file_test(paths[0], G_FILE_TEST_EXISTS))
		paths[1] = g_canonicalize_filename(installed, directory);
	return paths;
}

char *helper_find(enum helper helper, struct error *err)
{
	g_auto(GStrv) paths = helper_search_path(helper);
	const char *path = paths[1] ?: paths[0];
	int r = or_errno(access(path, X_OK));
	g_autofree char *tried = g_strjoinv(" or ", paths);

	if (r == 0)
		return g_strdup(path);
	error_errno(err, r, "cannot run %s, a part of agenttrace", tried);
	error_hint(err, 0, "install agenttrace whole, with `make install`, or copy %s beside it",
		   names[helper]);
	return NULL;
}

char **helper_bare_environment(char *const *environment)
{
	g_autoptr(GStrvBuilder) kept = g_strv_builder_new();

	for (; *environment; environment++)
		if (g_str_has_prefix(*environment, "AGENTTRACE_") ||
		    g_str_has_prefix(*environment, "LD_LIBRARY_PATH=") ||
		    g_str_has_prefix(*environment, "G_SLICE=") ||
		    wildcard_match("*SAN_OPTIONS=*", *environment))
			g_strv_builder_add(kept, *environment);
	return g_strv_builder_end(kept);
}

int helper_exec(const char *path, int fd, char *const *environment)
{
	g_autofree char *number = g_strdup_printf("%d", fd);

	fcntl(fd, F_SETFD, 0);
	execve(path, (char *[]){ (char *)path, VERSION, number, NULL }, environment);
	return -errno;
}

int helper_start(enum helper helper, const char *variable, pid_t *ret_pid, struct error *err)
{
	g_autofree char *program = helper_find(helper, err);
	g_auto(GStrv) bare = helper_bare_environment(environ);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	int ends[2];

	if (!program)
		return -ENOENT;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, -errno, "cannot start %s", program);
	g_strv_builder_addv(builder, (const char **)bare);
	g_strv_builder_add(builder, variable);

	g_auto(GStrv) environment = g_strv_builder_end(builder);
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return error_errno(err, -errno, "cannot start %s", program);
	if (pid == 0) {
		confine_close_others(&theirs, 1);
		helper_exec(program, theirs, environment);
		_exit(EXIT_TROUBLE);
	}
	*ret_pid = pid;
	return take_fd(&ours);
}

int helper_read_arguments(int argc, char **argv)
{
	if (argc == 3 && streq(argv[1], VERSION))
		return (int)strtol(argv[2], NULL, 10);
	say("%s is a part of agenttrace " VERSION ", and only that can start it", argv[0]);
	exit(EXIT_TROUBLE);
}
