#include "forensics/changes/git_paths.h"

#include "agenttrace/common/glob.h"

bool git_holds(const struct change *change)
{
	for (const char *at = change->path; (at = strstr(at, ".git")); at++)
		if ((at == change->path || at[-1] == '/') && (!at[4] || at[4] == '/'))
			return true;
	return false;
}

bool git_path_matches(const struct change *change, const char *glob)
{
	if (!git_holds(change))
		return false;

	g_autofree char *rooted = g_strconcat("/", change->path, NULL);
	g_autofree char *whole = g_strconcat("/**/.git", glob, NULL);

	return glob_match(whole, rooted);
}

const char *git_ref_name(const struct change *change)
{
	bool is_ref = git_path_matches(change, "/**/refs/*/**") &&
		      !git_path_matches(change, "/**/logs/refs/**");

	return is_ref ? strstr(strstr(change->path, ".git/"), "/refs/") + 1 : NULL;
}
