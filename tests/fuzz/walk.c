/* Our walk ends where the kernel's does, in a small tree with every kind of link. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "agenttrace/common/path.h"
#include "tests/fuzz/fuzz.h"
#include "tracer/tracee/mount_ns.h"
#include "tracer/tracee/tasks.h"
#include "tracer/tracee/walk.h"

static struct caller plant_tree(void)
{
	g_autofree char *here = g_get_current_dir();
	const char *const links[][2] = { { "a/b", "d" }, { "..", "a/u" },
					 { "l", "l" },	 { "x", "n" },
					 { "f", "s" },	 { "../f/", "a/t" },
					 { here, "h" },	 { "/proc/self/cwd", "p" } };
	AUTO_CLOSE int file = open("f", O_CREAT | O_WRONLY, 0600);

	REQUIRE(file >= 0 && g_mkdir_with_parents("a/b", 0700) == 0);
	FOR_EACH(link, links)
		REQUIRE(symlink((*link)[0], (*link)[1]) == 0 || errno == EEXIST);
	return (struct caller){ .tid = getpid(),
				.pid = getpid(),
				.tasks = tasks_new(NULL),
				.mount_ns = mount_ns_new() };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const pieces[] = { "a/", "b/", "d/", "u/", "../", "./", "/", "h/", "p/",
					      "a",  "d",  "f",	"l",  "n",   "s",  "t", "..", "p" };
	static const uint64_t modes[] = {
		0, 0, RESOLVE_BENEATH, RESOLVE_IN_ROOT, RESOLVE_NO_SYMLINKS, RESOLVE_NO_MAGICLINKS
	};
	static struct caller caller;
	g_autoptr(GString) path = g_string_new(NULL);
	AUTO_RESOLVED_PATH struct resolved_path place = RESOLVED_PATH_INIT;
	struct stat st;

	if (!size)
		return 0;
	if (!caller.pid)
		caller = plant_tree();
	for (size_t i = 1; i < MIN(size, 100); i++)
		g_string_append(path, pieces[data[i] % G_N_ELEMENTS(pieces)]);

	bool follow = data[0] & 0x80;
	struct open_how how = { O_PATH | (follow ? 0 : O_NOFOLLOW),
				.resolve = modes[data[0] % G_N_ELEMENTS(modes)] };
	AUTO_CLOSE int fd = or_errno(syscall(SYS_openat2, AT_FDCWD, path->str, &how, sizeof(how)));

	REQUIRE(walk(&caller, AT_FDCWD, path->str, follow ? WALK_FOLLOW : 0, how.resolve, &place) ==
		0);

	int error = place.error ?: place.slash && !S_ISDIR(place.st.st_mode) ? ENOTDIR : 0;

	if (fd == -EAGAIN) /* a rename elsewhere on the machine made the kernel unsure */
		return 0;
	if (error != -MIN(fd, 0))
		g_error("\"%s\" (resolve %d, follow %d): %d, and the kernel %d", path->str,
			(int)how.resolve, follow, error, fd);
	REQUIRE(error || (fstat(fd, &st) == 0 && st.st_ino == place.st.st_ino &&
			  path_leads_to(place.path, &st)));
	return 0;
}
