#include "tracer/judge/pointers.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"

static bool may(const struct policy *policy, enum rule_kind kind, const char *path,
		enum write_kind write)
{
	return decide(policy, &(struct request){ kind, path, .write = write, .is_own_tmp = true })
		.allowed;
}

/*
 * No symlink can be made in a .git. And @above, or a directory that holds it, cannot be replaced
 * without moving the pointer, which is then judged anew.
 */
static bool could_become_symlink(const struct policy *policy, const char *name, const char *above)
{
	if (g_file_test(name, G_FILE_TEST_IS_SYMLINK))
		return true;
	return !path_is_within(above, name) && !glob_match("/**/.git/**", name) &&
	       may(policy, RULE_WRITE, name, WRITE_SYMLINK);
}

/*
 * Where @text leads from the directory @from, to g_free(); or NULL if a session could make it lead
 * elsewhere later. A ".." counts only at the start, where it climbs real directories.
 */
static char *firm_target(const struct policy *policy, const char *from, const char *text)
{
	const char *names = text;

	while (g_str_has_prefix(names, "../"))
		names += strlen("../");
	if (strstr(names, "/..") || strpbrk(text, "\r\n\""))
		return NULL;

	g_autofree char *target = g_canonicalize_filename(text, from);
	g_autofree char *name = g_strdup(target);
	g_autofree char *climb = g_strndup(text, (size_t)(names - text));
	g_autofree char *above = g_canonicalize_filename(climb, from);

	/* Those lead elsewhere for each process. */
	if (g_str_has_prefix(target, "//") || path_is_within(target, "/proc"))
		return NULL;
	do {
		if (could_become_symlink(policy, name, above))
			return NULL;
	} while (path_to_parent(name));
	return g_steal_pointer(&target);
}

static const char *git_file_objection(const struct policy *policy, const char *path,
				      const char *text)
{
	static const char prefix[] = "gitdir: ";

	if (!g_str_has_prefix(text, prefix))
		return NULL;

	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *target = firm_target(policy, directory, text + strlen(prefix));
	g_autofree char *head = target ? g_build_filename(target, "HEAD", NULL) : NULL;

	if (!target || path_is_within(path, target))
		return "leads to a git folder that a session could swap for another";
	/* A package can bring along such a file from its author's machine. */
	if (may(policy, RULE_WRITE, head, WRITE_NAME) ||
	    (text[strlen(prefix)] == '/' && access(target, F_OK) < 0))
		return NULL;
	return "leads to another project's git folder";
}

static const char *alternates_objection(const struct policy *policy, const char *path,
					const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	g_autofree char *objects = g_canonicalize_filename("../..", path);

	for (char **line = lines; *line; line++) {
		g_autofree char *target = firm_target(policy, objects, *line);

		if (!target || !may(policy, RULE_LIST, target, WRITE_ATTRIBUTES))
			return "leads to objects that could be another project's";
	}
	return NULL;
}

const char *pointer_objection(const struct policy *policy, enum part_kind kind, const char *path,
			      const char *text)
{
	g_autofree char *two_up = g_canonicalize_filename("../..", path);

	if (kind == PART_GIT_FILE)
		return git_file_objection(policy, path, text);
	if (kind == PART_ALTERNATES)
		return alternates_objection(policy, path, text);
	if (kind != PART_COMMONDIR || !*text ||
	    (streq(text, "../..") && streq(path_name(two_up), "worktrees")))
		return NULL;
	return "leads elsewhere than to its own repository";
}

char *pointer_work_tree(const char *project, const char *path, const char *value, char **ret_top)
{
	const char *git = g_strrstr(path, "/.git/");
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *target = g_canonicalize_filename(value, folder);
	g_autofree char *spelled = g_build_filename(*value == '/' ? "/" : folder, value, NULL);
	g_autofree char *real = path_resolve(spelled, NULL, NULL);
	g_autofree char *top = path_is_within(target, project) ? g_strdup(project)
			       : git ? g_strndup(path, (size_t)(git - path))
				     : NULL;
	const char *below = path_after(target, top);
	bool is_submodule =
		strstr(git ?: path, "/modules/") && below && *below && !strstr(below, "/.git/");

	/* Agents keep snapshots of the project in a git folder of their own. */
	if (!streq(real, target) || !(is_submodule || streq(value, project)))
		return NULL;
	*ret_top = g_steal_pointer(&top);
	return g_steal_pointer(&target);
}
