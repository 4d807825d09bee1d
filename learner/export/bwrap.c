/* A shell script that runs any command under bubblewrap. Its fixed part is bwrap.sh. */
#include <sys/ioctl.h>

#include "agenttrace/bpf.h"
#include "agenttrace/glob.h"
#include "agenttrace/path.h"
#include "agenttrace/secrets.h"
#include "agenttrace/text.h"
#include "learner/export/shell.h"

EMBED(bwrap_runtime, "learner/export/bwrap.sh");

/*
 * bwrap's own cure for TIOCSTI, --new-session, costs the terminal's resize and Ctrl-C signals. This
 * filter is for every architecture that we support, so that the script can be copied.
 */
static int terminal_filter(GArray *program)
{
	static const uint32_t arches[] = { SCMP_ARCH_X86_64, SCMP_ARCH_X86, SCMP_ARCH_X32,
					   SCMP_ARCH_AARCH64, SCMP_ARCH_ARM };
	static const uint32_t requests[] = { TIOCSTI, TIOCLINUX };
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int r = filter ? 0 : -ENOMEM;

	FOR_EACH(arch, arches)
		if (r == 0 && *arch != seccomp_arch_native())
			r = seccomp_arch_add(filter, *arch);
	FOR_EACH(request, requests)
		r = r
			    ?: seccomp_rule_add(
				       filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1,
				       SCMP_A1_64(SCMP_CMP_MASKED_EQ, UINT32_MAX, *request));
	r = r ?: bpf_append(program, filter);
	seccomp_release(filter);
	return r;
}

static int write_terminal_filter(GString *out, struct error *err)
{
	g_autoptr(GArray) program = g_array_new(FALSE, FALSE, sizeof(struct sock_filter));
	int r = terminal_filter(program);

	if (r < 0)
		return error_errno(err, r, "cannot build the filter against TIOCSTI");
	g_string_append(
		out, "# A seccomp filter that refuses TIOCSTI and TIOCLINUX, which type into the "
		     "terminal.\nterminal_filter() {");
	for (size_t i = 0; i < program->len * sizeof(struct sock_filter); i++)
		g_string_append_printf(out, "%s\\%o",
				       i == 0	? "\n\tprintf '"
				       : i % 32 ? ""
						: "'\n\tprintf '",
				       (unsigned char)program->data[i]);
	g_string_append(out, "'\n}\n\n");
	return 0;
}

static const char *verb_for(const struct grant *grant)
{
	if (grant->deny)
		return grant->kind == RULE_WRITE  ? "read_only"
		       : grant->kind == RULE_LIST ? NULL
						  : "hide";
	if (grant->deep || grant->kind == RULE_LISTEN)
		return NULL;
	if (grant->kind == RULE_LIST)
		return "folder";
	if (grant->kind == RULE_WRITE)
		return grant->tree ? "write_tree" : "write_file";
	return grant->tree ? "read_tree" : "read_file";
}

/* find's star also crosses slashes, which for a denial errs on the safe side. */
static void write_search(GString *out, const struct plan *plan, const struct grant *grant)
{
	const char *rest;
	g_autofree char *base = glob_base(grant->stem, &rest);
	g_autoptr(GString) pattern = g_string_new(".");

	for (; *rest; rest++) {
		if (g_str_has_prefix(rest, "/**")) {
			g_string_append_c(pattern, '*');
			rest += 2;
			continue;
		}
		if (*rest == '\\')
			g_string_append_c(pattern, *rest++);
		else if (*rest == '?' || *rest == '[')
			g_string_append_c(pattern, '\\');
		g_string_append_c(pattern, *rest);
	}
	g_string_append_printf(out, "\tsearch %s", verb_for(grant));
	shell_path(out, plan->policy->places, base);
	shell_word(out, pattern->str);
}

/* The shell's star passes over names that start with a dot, and a profile's does not. */
static void write_with_dot_names(GString *out, const struct places *places, const char *done,
				 const char *rest)
{
	const char *star = strstr(rest, "/*");

	if (!star) {
		g_autofree char *glob = g_strconcat(done, rest, NULL);

		shell_glob(out, places, glob);
		return;
	}
	for (int dot = 0; dot < 2; dot++) {
		g_autofree char *head = g_strdup_printf("%s%.*s/%s*", done, (int)(star - rest),
							rest, dot ? "." : "");

		write_with_dot_names(out, places, head, star + 2);
	}
	if (star[2] == '.') {
		g_autofree char *head = g_strdup_printf("%s%.*s/", done, (int)(star - rest), rest);

		write_with_dot_names(out, places, head, star + 2);
	}
}

static void write_grants(GString *out, const struct plan *plan, bool denials)
{
	g_autoptr(GHashTable) written =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	FOR_EACH_PTR(const struct grant, grant, plan->grants) {
		g_autoptr(GString) line = g_string_new(NULL);

		if (grant->deny != denials || !verb_for(grant))
			continue;
		if (grant->deep) {
			write_search(line, plan, grant);
		} else {
			g_string_printf(line, "\t%s", verb_for(grant));
			write_with_dot_names(line, plan->policy->places, "", grant->stem);
		}
		if (g_hash_table_add(written, g_strdup(line->str)))
			g_string_append_printf(out, "%s\n", line->str);
	}
}

static void write_each(GString *out, const struct plan *plan, const char *verb,
		       const GPtrArray *paths)
{
	FOR_EACH_PTR(const char, path, paths) {
		g_string_append_printf(out, "\t%s", verb);
		shell_path(out, plan->policy->places, path);
		g_string_append_c(out, '\n');
	}
}

static void write_variables(GString *out, const struct plan *plan, const char *name, bool deny)
{
	g_autoptr(GString) patterns = g_string_new(NULL);

	FOR_EACH_PTR(const struct rule, rule, plan->policy->pathless)
		if (rule->kind == RULE_ENV && rule->deny == deny)
			g_string_append_printf(patterns, "%s%s", patterns->len ? "|" : "",
					       rule->pattern);
	g_string_replace(patterns, ".", "[.]", 0);
	g_string_replace(patterns, "*", ".*", 0);
	g_string_append_printf(out, "%s='^(%s)$'\n", name, patterns->str);
}

static int write_script(const struct plan *plan, GString *out, struct error *err)
{
	g_string_append(out,
			"#!/bin/sh\n# Runs a command under bubblewrap: sh THIS-FILE COMMAND...\n"
			"# Exported by agenttrace from ");
	text_append(out, path_name(plan->policy->profile->path), "");
	g_string_append(out, ". Keep it where the command cannot write.\n");
	if (plan->losses->len)
		g_string_append(out, "#\n# bubblewrap cannot hold these rules as they stand.\n");
	shell_comments(out, plan->losses);
	g_string_append(out, "\ndenials() {\n");
	write_grants(out, plan, true);
	g_string_append(out, "}\n\nbinds() {\n");
	write_each(out, plan, "private", plan->private_folders);
	write_each(out, plan, "link", plan->links);
	write_grants(out, plan, false);
	g_string_append_printf(out, "\t%s\n}\n\n",
			       plan->uses_network ? "option --share-net" : ": no network");
	write_variables(out, plan, "kept_variables", false);
	write_variables(out, plan, "denied_variables", true);
	g_string_append_printf(out, "secret_names='%s'\nsecret_values='%s'\n\n",
			       secrets_name_pattern, secrets_value_pattern);

	int r = write_terminal_filter(out, err);

	g_string_append(out, strstr(bwrap_runtime, "# The rest"));
	return r;
}

const struct format format_bwrap = {
	"bwrap",
	write_script,
	{
		[FEATURE_EXEC] = "Whatever can be read can be run, not only",
		[FEATURE_DENY_EXEC] = "These are hidden, which does not stop a copy from elsewhere",
		[FEATURE_LIST] = "These folders show only what other rules put in them",
		[FEATURE_WRITE_NAMES] =
			"Only names that exist at launch are kept, and they cannot be renamed over",
		[FEATURE_WRITE_FILE] = "These must exist at launch, and cannot be renamed over",
		[FEATURE_DEEP] = "These are left out",
		[FEATURE_DENY_NAMES] = "Only names that exist at launch are protected",
		[FEATURE_DENY_ABSENT] =
			"These can be created while absent; the script says so if they were",
		[FEATURE_HOST] =
			"The whole network is open, this machine's servers included, in place of",
		[FEATURE_ADDRESS] =
			"The whole network is open, this machine's servers included, in place of",
		[FEATURE_DENY_NETWORK] = "These are not held",
		[FEATURE_LISTEN] = "It shares the network, and can listen anywhere, in place of",
		[FEATURE_ABSTRACT] = "Abstract sockets are open or closed with the whole network",
	},
};
