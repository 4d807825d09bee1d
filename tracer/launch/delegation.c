#include "tracer/launch/delegation.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include "agenttrace/common/path.h"
#include "agenttrace/policy/project.h"
#include "tracer/tracee/cgroup.h"

enum {
	PATIENCE_MILLISECONDS = 25000, /* as long as busctl waits */
};

static char *own_cgroup(const char *mount)
{
	g_autofree char *text = cgroup_read(AT_FDCWD, "/proc/self/cgroup");
	const char *line = g_str_has_prefix(text, "0::") ? text : strstr(text, "\n0::");
	char *path = g_canonicalize_filename(line ? strchr(line, '/') + 1 : "", mount);

	if (streq(path_name(path), OTHERS_CGROUP))
		path_to_parent(path);
	return path;
}

/* The first of @controllers that @cgroup lacks, or NULL. */
static const char *first_lacking(const char *cgroup, const char *const *controllers)
{
	g_autofree char *path = g_build_filename(cgroup, "cgroup.controllers", NULL);
	g_autofree char *text = cgroup_read(AT_FDCWD, path);
	g_auto(GStrv) present = g_strsplit(text, " ", -1);

	for (; *controllers; controllers++)
		if (!g_strv_contains((const char *const *)present, *controllers))
			return *controllers;
	return NULL;
}

static bool is_ours(const char *cgroup)
{
	g_autofree char *path = g_build_filename(cgroup, "cgroup.procs", NULL);

	return access(cgroup, W_OK) == 0 && access(path, W_OK) == 0;
}

/* systemd may undo what is done in any other cgroup, even one that the user owns. */
static bool is_delegated_by_systemd(const char *cgroup)
{
	char mark = 0;

	return getxattr(cgroup, "user.delegate", &mark, 1) == 1 && mark == '1' && is_ours(cgroup);
}

/* Has systemd move this process into a new, delegated scope, as `systemd-run --scope` does. */
static bool ask_systemd(const char *mount, const struct dirs *dirs)
{
	g_autofree char *busctl = dirs_find_program(dirs, "busctl");
	g_autofree char *pid = g_strdup_printf("%d", getpid());
	g_autofree char *unit = g_strdup_printf("agenttrace-%s-%08x.scope", pid, g_random_int());
	/* clang-format off */
	char *call[] = {
		busctl, geteuid() ? "--user" : "--system", "call", "org.freedesktop.systemd1",
		"/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager", "StartTransientUnit",
		"ssa(sv)a(sa(sv))", unit, "fail",
		"3", "PIDs", "au", "1", pid, "Delegate", "b", "true", "CollectMode", "s", "inactive-or-failed",
		"0", NULL,
	};
	/* clang-format on */
	int status;

	if (!busctl ||
	    !g_spawn_sync(NULL, call, NULL, G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
			  NULL, NULL, NULL, NULL, &status, NULL) ||
	    status != 0)
		return false;
	/* The answer only says that the job is queued. */
	for (int waited = 0; waited < PATIENCE_MILLISECONDS; waited++) {
		g_autofree char *own = own_cgroup(mount);

		if (streq(path_name(own), unit))
			return true;
		g_usleep(1000);
	}
	return false;
}

char *delegation_find(const char *const *controllers, const struct dirs *dirs, struct error *err)
{
	g_auto(GStrv) mounts = dirs_cgroup_mounts();
	g_autofree char *cgroup = *mounts ? own_cgroup(*mounts) : NULL;
	const char *lacking = cgroup ? first_lacking(*mounts, controllers) : *controllers;

	if (!cgroup || lacking) {
		error_set(err, 0, "there is no cgroup v2 with the %s controller here", lacking);
		error_hint(
			err, 0,
			"boot with systemd.unified_cgroup_hierarchy=1, or on WSL2 with "
			"cgroup_no_v1=all. In a container, set the limit on the container instead");
		return NULL;
	}

	bool has_systemd = g_file_test("/run/systemd/system", G_FILE_TEST_IS_DIR);
	bool is_delegated =
		has_systemd && (is_delegated_by_systemd(cgroup) || ask_systemd(*mounts, dirs));

	g_free(cgroup);
	cgroup = own_cgroup(*mounts);
	/* Root can write every cgroup, and a user those of their service manager. */
	if (!is_ours(cgroup) ||
	    (has_systemd && !is_delegated && (geteuid() == 0 || strstr(cgroup, "/user@")))) {
		error_set(err, 0, "no cgroup is delegated to you: this process is in %s", cgroup);
		error_hint(err, 0, HINT_DELEGATE);
		return NULL;
	}
	/* The nearest, so as to stay under as many of the user's own limits as we can. */
	while ((lacking = first_lacking(cgroup, controllers)))
		if (is_delegated || !path_to_parent(cgroup) || !is_ours(cgroup))
			break;
	if (!lacking)
		return g_steal_pointer(&cgroup);
	error_set(err, 0, "the %s controller of cgroup v2 is not delegated to you", lacking);
	error_hint(err, 0,
		   "run `sudo systemctl edit user@.service`, add \"Delegate=memory pids\" under "
		   "[Service], and log in anew");
	return NULL;
}
