#include "agenttrace/common/dirs.h"

#include <mntent.h>

#include <stdlib.h>
#include <sys/stat.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"

const char *const scratch_directories[2] = { "/tmp", "/dev/shm" };

/* The XDG specification says to ignore a relative value, which GLib would take as it is. */
static char *our_directory(const char *variable, const char *fallback)
{
	const char *base = g_getenv(variable);

	if (base && *base == '/')
		return g_build_filename(base, "agenttrace", NULL);
	return g_build_filename(g_get_home_dir(), fallback, "agenttrace", NULL);
}

char *dirs_state_directory(void)
{
	return our_directory("XDG_STATE_HOME", ".local/state");
}

char *dirs_config_directory(void)
{
	return our_directory("XDG_CONFIG_HOME", ".config");
}

char *dirs_cache_directory(void)
{
	return our_directory("XDG_CACHE_HOME", ".cache");
}

char **dirs_cgroup_mounts(void)
{
	g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
	FILE *table = setmntent("/proc/self/mounts", "re");

	for (const struct mntent *mount; table && (mount = getmntent(table));)
		if (streq(mount->mnt_type, "cgroup2"))
			g_strv_builder_add(paths, mount->mnt_dir);
	if (table)
		endmntent(table);
	return g_strv_builder_end(paths);
}

bool dirs_is_temporary_root(const char *path)
{
	return streq(path, "/tmp") || streq(path, "/var/tmp") || streq(path, "/dev/shm");
}

/* Where the name of the entry that @path is or lies in ends, or NULL. */
static const char *scratch_entry_end(const char *path)
{
	FOR_EACH(directory, scratch_directories) {
		const char *rest = path_after(path, *directory);

		if (rest && *rest)
			return strchrnul(rest + 1, '/');
	}
	return NULL;
}

char *dirs_scratch_entry(const char *path)
{
	const char *end = scratch_entry_end(path);

	return end ? g_strndup(path, (size_t)(end - path)) : NULL;
}

bool dirs_is_scratch_entry(const char *path)
{
	const char *end = scratch_entry_end(path);

	return end && !*end;
}

bool dirs_is_temporary(const struct dirs *dirs, const char *path)
{
	return scratch_entry_end(path) && !path_is_within(path, dirs->project) &&
	       !path_is_within(path, dirs->home);
}

void dirs_clear(struct dirs *dirs)
{
	g_clear_pointer(&dirs->home, g_free);
	g_clear_pointer(&dirs->project, g_free);
	g_clear_pointer(&dirs->state, g_free);
	g_clear_pointer(&dirs->config, g_free);
}

char *dirs_expand(const struct dirs *dirs, const char *glob)
{
	if (*glob == '~')
		return glob_join(dirs->home, glob + 1);
	if (streq(glob, SCRATCH_GLOB))
		return glob_join(scratch_directories[0], "/**");
	if (!g_str_has_prefix(glob, "$PROJECT"))
		return g_strdup(glob);
	return dirs->project ? glob_join(dirs->project, glob + strlen("$PROJECT")) : NULL;
}

static char *abbreviate(const char *home, const char *project, const char *path)
{
	const char *rest = path_after(path, project);

	if (rest)
		return g_strconcat("$PROJECT", rest, NULL);
	rest = streq(home, "/") ? NULL : path_after(path, home);
	return rest ? g_strconcat("~", rest, NULL) : g_strdup(path);
}

char *dirs_abbreviate(const struct dirs *dirs, const char *path)
{
	return abbreviate(dirs->home, dirs->project, path);
}

char *dirs_abbreviate_glob(const struct dirs *dirs, const char *glob)
{
	g_autofree char *home = glob_quote(dirs->home);
	g_autofree char *project = dirs->project ? glob_quote(dirs->project) : NULL;

	return abbreviate(home, project, glob);
}
