/* The settings of sandbox-runtime, and of the two that share its shape: Claude Code and fence. */
#include "agenttrace/common/path.h"
#include "learner/export/caveats.h"
#include "learner/export/json.h"
#include "learner/export/mount_list.h"

/* All three launchers read these characters in a path as a pattern, and cannot quote them. */
#define UNFIT "[][*?{}\\\\]| $"

static json_t *json_paths(const GPtrArray *paths)
{
	json_t *array = json_array();

	FOR_EACH_PTR(const char, path, paths)
		json_array_append_new(array, json_string(path));
	return array;
}

static json_t *json_hosts(const struct export_model *model, bool deny, bool with_ports)
{
	json_t *array = json_array();

	FOR_EACH_PTR(const struct rule, rule, model->policy->pathless) {
		g_autofree char *host = rule->deny == deny ? export_model_host(rule) : NULL;

		if (host)
			json_array_append_new(array,
					      with_ports && rule->port >= 0
						      ? json_sprintf("%s:%d", host, rule->port)
						      : json_string(host));
	}
	return array;
}

static int settings_new(const struct export_model *model, const struct mount_list *mounts,
			bool with_ports, json_t **ret, struct error *err)
{
	if (mount_list_check(mounts, UNFIT, err) < 0)
		return -EINVAL;
	*ret = json_pack("{s:{s:o, s:o, s:o, s:o}, s:{s:o, s:o}}", "filesystem", "denyRead",
			 json_paths(mounts->hidden), "allowRead", json_paths(mounts->readable),
			 "allowWrite", json_paths(mounts->writable), "denyWrite",
			 json_paths(mounts->frozen), "network", "allowedDomains",
			 json_hosts(model, false, with_ports), "deniedDomains",
			 json_hosts(model, true, with_ports));
	return 0;
}

static json_t *paths_of(json_t *settings, const char *key)
{
	return json_object_get(json_object_get(settings, "filesystem"), key);
}

static int runtime_settings_new(const struct export_model *model, const struct mount_list *mounts,
				json_t **ret, struct error *err)
{
	g_auto(GStrv) withheld = NULL;

	if (export_model_plain_variables(model, &withheld, err) < 0 ||
	    settings_new(model, mounts, true, ret, err) < 0)
		return -EINVAL;

	json_t *variables = json_array();

	for (char **name = withheld; *name; name++)
		json_array_append_new(variables,
				      json_pack("{s:s, s:s}", "name", *name, "mode", "deny"));
	json_object_set_new(*ret, "credentials", json_pack("{s:o}", "envVars", variables));
	/* sandbox-runtime lets everything be read that is not denied, so deny the root. */
	json_array_insert_new(paths_of(*ret, "denyRead"), 0, json_string("/"));
	return 0;
}

/* srt starts each command through a helper program, which must be readable in the sandbox. */
static void allow_srt_helper(json_t *settings)
{
	g_autofree char *program = g_find_program_in_path("srt");
	g_autofree char *package = program ? path_resolve(program, NULL, NULL) : NULL;

	if (!package || !path_to_parent(package) || !path_to_parent(package))
		return;

	g_autofree char *helper = g_build_filename(package, "vendor/seccomp", NULL);
	g_autofree char *real = path_resolve(helper, NULL, NULL);
	struct error ignored;

	if (streq(real, helper) && g_file_test(helper, G_FILE_TEST_IS_DIR) &&
	    mount_list_check_path(helper, UNFIT, &ignored) == 0)
		json_array_append_new(paths_of(settings, "allowRead"), json_string(helper));
}

static int write_srt(const struct export_model *model, struct mount_list *mounts, GString *out,
		     struct error *err)
{
	json_t *settings;

	if (runtime_settings_new(model, mounts, &settings, err) < 0)
		return -EINVAL;
	allow_srt_helper(settings);
	json_append(out, settings);
	return 0;
}

static int write_claude(const struct export_model *model, struct mount_list *mounts, GString *out,
			struct error *err)
{
	json_t *settings;

	if (runtime_settings_new(model, mounts, &settings, err) < 0)
		return -EINVAL;
	/*
	 * By default Claude Code runs a command outside the sandbox if the sandbox cannot start, or
	 * if the command fails in it.
	 */
	json_object_update_new(settings,
			       json_pack("{s:b, s:b, s:b}", "enabled", true, "failIfUnavailable",
					 true, "allowUnsandboxedCommands", false));
	json_object_set_new(json_object_get(settings, "network"), "strictAllowlist", json_true());
	json_append(out, json_pack("{s:o}", "sandbox", settings));
	return 0;
}

/* A second mount of @directory is safe only if it is all read-only, and hides nothing. */
static bool can_be_mounted_twice(const struct mount_list *mounts, const char *directory)
{
	FOR_EACH_PTR(const char, path, mounts->hidden)
		if (path_is_within(path, directory))
			return false;
	return g_file_test(directory, G_FILE_TEST_IS_DIR) && any_holds(mounts->readable, directory);
}

/*
 * fence makes no symlinks, and a dynamic program needs /lib and /lib64. It resolves a plain path
 * before it mounts that, but mounts a pattern for a tree where it stands. It checks both spellings.
 */
static void allow_links_as_directories(const struct mount_list *mounts, json_t *readable)
{
	FOR_EACH_PTR(const char, link, mounts->symlinks) {
		g_autofree char *real = path_resolve(link, NULL, NULL);

		if (!real || !can_be_mounted_twice(mounts, real) ||
		    mount_list_check_path(link, UNFIT, &(struct error){ 0 }) < 0)
			continue;
		json_array_append_new(readable, json_string(link));
		json_array_append_new(readable, json_sprintf("%s/**", link));
	}
}

static int write_fence(const struct export_model *model, struct mount_list *mounts, GString *out,
		       struct error *err)
{
	json_t *settings;

	if (settings_new(model, mounts, false, &settings, err) < 0)
		return -EINVAL;
	allow_links_as_directories(mounts, paths_of(settings, "allowRead"));
	json_object_update_new(
		json_object_get(settings, "filesystem"),
		json_pack("{s:b, s:b}", "defaultDenyRead", true, "strictDenyRead", true));
	json_object_update_new(settings, json_pack("{s:{s:s}, s:b}", "devices", "mode", "minimal",
						   "allowPty", true));
	json_append(out, settings);
	return 0;
}

const struct format format_srt = {
	.name = "srt",
	.write = write_srt,
	.unsupported = { &unsupported_by_snapshots, &unsupported_by_mounts,
			 &unsupported_by_proxies },
	.general_caveats = { CAVEAT_SNAPSHOT, CAVEAT_VARIABLES, CAVEAT_SYMLINKS,
			     "/sys, the files directly in / and srt's helper can be read, and /tmp/claude written" },
};

const struct format format_claude = {
	.name = "claude",
	.write = write_claude,
	.foremost_caveat =
		"Only shell commands are confined: not Claude's file tools, hooks or MCP servers",
	.unsupported = { &unsupported_by_snapshots, &unsupported_by_mounts,
			 &unsupported_by_proxies },
	.general_caveats = { CAVEAT_SNAPSHOT, CAVEAT_VARIABLES, CAVEAT_SYMLINKS,
			     "/sys and the files directly in / can be read, and Claude's working and temporary folders written",
			     "Claude's other settings can add to these lists" },
};

static const struct unsupported unsupported_by_fence = { {
	[FEATURE_HOST] = "Every port of a host is open, to programs that use fence's proxy",
	[FEATURE_DENY_HOST] = "Every port of a denied host is closed",
	[FEATURE_VARIABLE] = "A denial of variables does not hold",
} };

const struct format format_fence = {
	.name = "fence",
	.write = write_fence,
	.unsupported = { &unsupported_by_fence, &unsupported_by_snapshots, &unsupported_by_mounts,
			 &unsupported_by_proxies },
	.general_caveats = { CAVEAT_SNAPSHOT, CAVEAT_SYMLINKS },
	.foremost_caveat = "No variable is withheld, whether it is denied or looks secret",
};
