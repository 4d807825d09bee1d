/* The settings of sandbox-runtime, and of the two that share its shape: Claude Code and fence. */
#include "agenttrace/common/path.h"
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

static int settings_new(const struct export_model *model, bool with_ports, json_t **ret,
			struct error *err)
{
	g_autoptr(MountList) mounts = mount_list_new(model);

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

static int runtime_settings_new(const struct export_model *model, json_t **ret, struct error *err)
{
	g_auto(GStrv) withheld = NULL;

	if (export_model_plain_variables(model, &withheld, err) < 0 ||
	    settings_new(model, true, ret, err) < 0)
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

static int write_srt(const struct export_model *model, GString *out, struct error *err)
{
	json_t *settings;

	if (runtime_settings_new(model, &settings, err) < 0)
		return -EINVAL;
	allow_srt_helper(settings);
	json_append(out, settings);
	return 0;
}

static int write_claude(const struct export_model *model, GString *out, struct error *err)
{
	json_t *settings;

	if (runtime_settings_new(model, &settings, err) < 0)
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

static int write_fence(const struct export_model *model, GString *out, struct error *err)
{
	json_t *settings;

	if (settings_new(model, false, &settings, err) < 0)
		return -EINVAL;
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
	.general_warnings = { WARNING_SNAPSHOT, WARNING_VARIABLES, WARNING_SYMLINKS,
			      "/sys, the files directly in / and srt's helper can be read, and /tmp/claude written." },
};

const struct format format_claude = {
	.name = "claude",
	.write = write_claude,
	.unsupported = { &unsupported_by_snapshots, &unsupported_by_mounts,
			 &unsupported_by_proxies },
	.general_warnings = { WARNING_SNAPSHOT, WARNING_VARIABLES, WARNING_SYMLINKS,
			      "Only shell commands are confined: not Claude's file tools, hooks or MCP servers.",
			      "/sys and the files directly in / can be read, and Claude's working and temporary folders written.",
			      "Claude's other settings can add to these lists." },
};

static const struct unsupported unsupported_by_fence = { {
	[FEATURE_HOST] = "Every port is open, to programs that use fence's proxy, in place of",
	[FEATURE_DENY_HOST] = "Every port is closed for",
	[FEATURE_VARIABLE] = "These are not held",
} };

const struct format format_fence = {
	.name = "fence",
	.write = write_fence,
	.unsupported = { &unsupported_by_fence, &unsupported_by_snapshots, &unsupported_by_mounts,
			 &unsupported_by_proxies },
	.general_warnings = { WARNING_SNAPSHOT, WARNING_SYMLINKS,
			      "No variable is withheld, whether it is denied or looks secret." },
};
