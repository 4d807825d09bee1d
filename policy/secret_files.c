/* Telling the credentials of a tool that no pack knows. */
#include <fcntl.h>

#include "agenttrace/common/files.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/secrets.h"

static bool holds_a_secret(int fd)
{
	g_autoptr(GBytes) content = file_is_binary(fd) ? NULL : file_read(fd, LARGEST_MASKED_FILE);
	g_autoptr(GBytes) masked = content ? secrets_mask_file(content, NULL) : NULL;

	return content && (!masked || !g_bytes_equal(content, masked));
}

static int open_regular(const char *path)
{
	return g_file_test(path, G_FILE_TEST_IS_REGULAR)
		       ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
		       : -1;
}

bool secrets_are_in_file(const char *path)
{
	AUTO_CLOSE int fd = open_regular(path);

	return fd >= 0 && holds_a_secret(fd);
}

bool secrets_may_be_in(const char *home, const char *path, int fd)
{
	const char *below = path_after(path, home);
	const char *name = path_name(path);
	AUTO_CLOSE int own = fd < 0 && below ? open_regular(path) : -1;
	struct stat st;

	if (!below || fstat(MAX(fd, own), &st) < 0 || !st.st_size ||
	    st.st_size > LARGEST_CREDENTIALS)
		return false;
	/* A program's source speaks of tokens. One near the top may be settings. */
	if (packs_name_has_role(name, "script") &&
	    strchr(below + 1, '/') != strrchr(below + 1, '/'))
		return false;
	return (below[1] == '.' && packs_name_has_role(below, "credentials")) ||
	       holds_a_secret(MAX(fd, own));
}

bool secrets_belong_to(const char *home, const char *path, const char *command)
{
	g_auto(GStrv) names = g_strsplit(path_after(path, home) ?: "", "/", -1);

	for (char **name = names; *name && name[1]; name++)
		if (streq(*name + (**name == '.'), command))
			return true;
	return false;
}
