/* The rule that a user means by an operation and a target on the command line. */
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/learner/learner.h"
#include "agenttrace/policy/secrets.h"

static char *absolute_path(const struct dirs *dirs, const char *op, const char *target,
			   bool as_pattern)
{
	bool searched = streq(op, "exec") && !strchr(target, '/') && !strchr(target, '*');
	g_autofree char *found = searched ? g_find_program_in_path(target) : NULL;
	g_autofree char *glob =
		as_pattern && !found ? g_strdup(target) : glob_quote(found ?: target);
	g_autofree char *expanded = streq(glob, "~") || g_str_has_prefix(glob, "~/") || *glob == '$'
					    ? dirs_expand(dirs, glob)
					    : g_strdup(glob);
	g_autofree char *here = getcwd(NULL, 0);

	if (!expanded || *expanded == '@')
		return g_steal_pointer(&expanded);

	g_autofree char *quoted_here = glob_quote(here ?: "/");
	g_autofree char *whole = *expanded == '/' ? g_strdup(expanded)
						  : g_build_filename(quoted_here, expanded, NULL);
	const char *rest;
	g_autofree char *base = glob_base(whole, &rest);
	g_autofree char *real = path_resolve(base, NULL, NULL);
	bool is_directory = g_file_test(base, G_FILE_TEST_IS_DIR) || g_str_has_suffix(target, "/");
	bool means_content = as_pattern && is_directory && (!*rest || streq(rest, "/")) &&
			     (streq(op, "read") || streq(op, "write") || streq(op, "exec"));
	g_autofree char *resolved = glob_join(real ?: base, means_content ? "/**" : rest);

	return as_pattern ? dirs_abbreviate_glob(dirs, resolved) : g_steal_pointer(&resolved);
}

int rule_from_arguments(const struct dirs *dirs, const char *op, const char *target,
			bool as_pattern, struct rule **ret, struct error *err)
{
	int index = name_index(op_names, OP_COUNT, op);
	enum rule_kind kind;

	if (index >= 0 && op_changes_files((enum op)index))
		kind = RULE_WRITE;
	else if (index == OP_DNS)
		kind = RULE_CONNECT;
	else if (!rule_kind_from_name(op, &kind))
		return error_set(err, -EINVAL, "unknown operation \"%s\"", op);

	bool on_network = rule_kind_is_network(kind);
	bool on_socket =
		on_network && (g_str_has_prefix(target, "unix:") || strchr("/.~@$", *target));
	g_autofree char *text = NULL;

	if (kind >= RULE_ENV || (on_network && !on_socket) ||
	    (as_pattern && g_str_has_prefix(target, "$SCRATCH"))) {
		text = g_strconcat(target, index == OP_DNS ? ":*" : "", NULL);
	} else {
		g_autofree char *path = absolute_path(
			dirs, op, target + (on_socket && *target == 'u' ? strlen("unix:") : 0),
			as_pattern);

		if (!path)
			return error_set(err, -EINVAL, "this folder is too wide to be $PROJECT");
		text = g_strconcat(on_socket ? "unix:" : "", path, NULL);
	}

	/* The user may have typed a profile's escapes, which only the parser of lines reads. */
	g_autofree char *line = rule_line(kind, false, text);

	/* Stars show that a pattern is meant. */
	if (as_pattern && strchr(target, '*') &&
	    g_regex_match_simple("\\{.*,.*\\}|\\?", target, G_REGEX_RAW, 0)) {
		error_set(err, -EINVAL, "a rule has only stars, and no ? or { }");
		return error_hint(err, -EINVAL, "allow each in turn");
	}
	return rule_parse(line, ret, err);
}

int credential_from_arguments(const struct dirs *dirs, const char *source, const char *endpoint,
			      struct rule **ret, struct error *err)
{
	bool is_file = strpbrk(source, "/.") ||
		       (!g_getenv(source) && g_file_test(source, G_FILE_TEST_IS_REGULAR));
	g_autofree char *path = is_file ? absolute_path(dirs, "read", source, true) : NULL;
	g_autofree char *target = g_strjoin(" ", path ?: source, endpoint, NULL);
	g_auto(GStrv) masked = secrets_mask((char *[]){ (char *)source, NULL });

	/* The shell has put the value in, which must not reach the profile or the screen. */
	if (!streq(*masked, source)) {
		error_set(err, -EINVAL, "that looks like the token itself");
		return error_hint(err, -EINVAL, "give the variable's name, with no $ before it");
	}
	return rule_new(RULE_CREDENTIAL, false, target, ret, err);
}
