/* What the reader of git's history must have from before the session: the refs, as plain bytes. */
#include <fcntl.h>
#include <sys/mman.h>

#include "agenttrace/common/confine.h"
#include "agenttrace/common/files.h"
#include "agenttrace/common/glob.h"
#include "agenttrace/policy/repository.h"
#include "tracer/launch/launch.h"

enum {
	MOST_LOOSE_REFS = 2000,
};

static void add_file(const char *path, void *left)
{
	AUTO_CLOSE int fd = --*(int *)left < 0
				    ? -1
				    : open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	struct stat st;

	if (fstat(fd, &st) == 0 && S_ISREG(st.st_mode))
		file_copy(fd, STDIN_FILENO);
}

/* The helper's stdin has the git folder's path, a NUL, and then text with the ids of commits in it.
 */
static bool note_refs(const struct dirs *dirs)
{
	static const char *const in_common[] = { "/packed-refs", "/logs/refs/stash",
						 "/refs/heads/**", "/refs/remotes/**",
						 "/refs/tags/**" };
	AUTO_REPOSITORY struct repository repository = repository_of(dirs);
	g_autofree char *head = g_build_filename(repository.own, "HEAD", NULL);
	AUTO_CLOSE int refs = memfd_create("refs", MFD_CLOEXEC);
	int left = MOST_LOOSE_REFS;

	if (dup2(refs, STDIN_FILENO) < 0 ||
	    write(STDIN_FILENO, repository.common, strlen(repository.common) + 1) < 0)
		return false;
	add_file(head, &left);
	FOR_EACH(pattern, in_common) {
		g_autofree char *glob = glob_join(repository.common, *pattern);

		glob_expand(glob, add_file, &left);
	}
	return true;
}

void history_stand_by(const struct launch *launch, int channel)
{
	g_auto(GStrv) environment = helper_bare_environment(launch->environment);
	char byte = 0;

	confine_close_others(&(int){ channel }, 1);
	confine_detach("agenttrace-git");
	if (note_refs(launch->options->dirs) && send(channel, &byte, 1, MSG_NOSIGNAL) == 1 &&
	    recv(channel, &byte, 1, MSG_PEEK) == 1)
		helper_exec(launch->helpers[HELPER_HISTORY], channel, environment);
	_exit(0);
}
