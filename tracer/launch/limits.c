#include "tracer/launch/limits.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>

#include "tracer/launch/delegation.h"
#include "tracer/tracee/cgroup.h"

#define SESSION_PREFIX "agenttrace-session-"

enum {
	MOST_ROUNDS = 1000,
	ROUND_MICROSECONDS = 2000,
};

static const char *const controllers[RESOURCE_COUNT] = { "memory", "pids" };

/* Any session can open the directory and hold its lock, so the wait is bounded. */
static bool lock(int cgroup)
{
	for (int round = 0; round < MOST_ROUNDS; round++) {
		if (flock(cgroup, LOCK_EX | LOCK_NB) == 0)
			return true;
		g_usleep(ROUND_MICROSECONDS);
	}
	return false;
}

/* Moves the processes of one list to another. They may fork meanwhile. */
static int move_all(int cgroup, const char *from, const char *to)
{
	for (int round = 0; round < MOST_ROUNDS; round++) {
		g_autofree char *list = cgroup_read(cgroup, from);
		g_auto(GStrv) pids = g_strsplit(list, "\n", -1);

		if (!*pids)
			return 0;
		for (char **pid = pids; *pid; pid++) {
			int r = cgroup_write(cgroup, to, *pid);

			if (r < 0 && r != -ESRCH)
				return r;
		}
	}
	return -EBUSY;
}

/*
 * A cgroup can have processes or limited children, and not both. So while sessions run, its
 * processes are in a child that has no limits. Only the machine's root cgroup, which has no
 * cgroup.type, is exempt.
 */
static int step_aside(int parent)
{
	g_autofree char *pids = cgroup_read(parent, "cgroup.procs");

	if (!*pids || faccessat(parent, "cgroup.type", F_OK, 0) < 0)
		return 0;
	if (mkdirat(parent, OTHERS_CGROUP, 0755) < 0 && errno != EEXIST)
		return -errno;
	return move_all(parent, "cgroup.procs", OTHERS_CGROUP "/cgroup.procs");
}

/* Removes the cgroups of sessions that were killed. Returns whether any session's is left. */
static bool sweep_sessions(int parent)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", parent);
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	bool any_left = !dir;

	for (const char *name; dir && (name = g_dir_read_name(dir));)
		if (g_str_has_prefix(name, SESSION_PREFIX))
			any_left |= kill((pid_t)strtol(name + strlen(SESSION_PREFIX), NULL, 10),
					 0) == 0 ||
				    unlinkat(parent, name, AT_REMOVEDIR) < 0;
	return any_left;
}

/* A process that is exiting is in no list, and still keeps its cgroup busy for a moment. */
static void remove_cgroup(int parent, const char *name)
{
	for (int round = 0; round < MOST_ROUNDS; round++) {
		if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno != EBUSY)
			return;
		g_usleep(ROUND_MICROSECONDS);
	}
}

static void step_back(int parent)
{
	if (sweep_sessions(parent) || faccessat(parent, OTHERS_CGROUP, F_OK, 0) < 0)
		return;
	if (cgroup_write(parent, "cgroup.subtree_control", "-memory -pids") == 0 &&
	    move_all(parent, OTHERS_CGROUP "/cgroup.procs", "cgroup.procs") == 0)
		remove_cgroup(parent, OTHERS_CGROUP);
}

static int set_limit(const struct limited *limited, const struct rule *limit)
{
	const char *controller = controllers[limit->resource];
	g_autofree char *enable = g_strconcat("+", controller, NULL);
	g_autofree char *file = g_strconcat(controller, ".max", NULL);
	g_autofree char *amount = g_strdup_printf("%" PRIu64, limit->amount);
	int r = cgroup_write(limited->parent, "cgroup.subtree_control", enable)
			?: cgroup_write(limited->cgroup, file, amount);

	if (r < 0 || limit->resource != RESOURCE_MEMORY)
		return r;
	/* Or a runaway would go on into swap. A kernel that has no swap lacks the file. */
	r = cgroup_write(limited->cgroup, "memory.swap.max", "0");
	return r == -ENOENT ? 0 : r;
}

static int make_cgroup(const struct rule *const *limits, struct limited *limited)
{
	int r = step_aside(limited->parent)
			?: or_errno(mkdirat(limited->parent, limited->name, 0755));

	if (r == 0)
		limited->cgroup =
			or_errno(openat(limited->parent, limited->name, O_DIRECTORY | O_CLOEXEC));
	r = r ?: MIN(limited->cgroup, 0);
	for (enum resource resource = 0; r == 0 && resource < RESOURCE_COUNT; resource++)
		if (limits[resource])
			r = set_limit(limited, limits[resource]);
	return r;
}

int limited_open(const struct rule *const limits[RESOURCE_COUNT], const struct dirs *dirs,
		 struct limited *ret, struct error *err)
{
	const char *needed[RESOURCE_COUNT + 1] = { 0 }, **next = needed;

	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
		if (limits[resource])
			*next++ = controllers[resource];

	g_autofree char *path = delegation_find(needed, dirs, err);

	if (!path)
		return -EPERM;

	struct limited limited = { -1, open(path, O_DIRECTORY | O_CLOEXEC),
				   g_strdup_printf(SESSION_PREFIX "%d-%08x", getpid(),
						   g_random_int()) };

	int r = lock(limited.parent) ? make_cgroup(limits, &limited) : -errno;

	flock(limited.parent, LOCK_UN);
	if (r < 0) {
		limited_close(&limited);
		error_errno(err, r, "cannot make a cgroup in %s", path);
		return error_hint(err, r, HINT_DELEGATE);
	}
	*ret = limited;
	return 0;
}

void limited_close(struct limited *limited)
{
	if (!limited->name)
		return;
	cgroup_write(limited->cgroup, "cgroup.kill", "1");
	close_fd(&limited->cgroup);
	remove_cgroup(limited->parent, limited->name);
	if (lock(limited->parent))
		step_back(limited->parent);
	flock(limited->parent, LOCK_UN);
	close_fd(&limited->parent);
	g_clear_pointer(&limited->name, g_free);
}
