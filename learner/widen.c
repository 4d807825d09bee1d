#include "learner/widen.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/secrets.h"
#include "learner/directories.h"

struct widened widened_exact(enum section section, enum rule_kind kind, const char *path)
{
	return (struct widened){ section, kind, glob_quote(path) };
}

struct widened widened_tree(enum section section, enum rule_kind need, const char *directory)
{
	return (struct widened){ section, need == RULE_LIST ? RULE_READ : need,
				 glob_join(directory, "/**") };
}

struct widened widened_leave_out(struct widened rule, const char *why, const char *what)
{
	g_autofree char *reason = g_strconcat(why, what, NULL);

	rule.section = SECTION_LEFT_OUT;
	rule.left_out = g_intern_string(reason);
	return rule;
}

static struct widened widen_software(const char *root, enum rule_kind need)
{
	if (need == RULE_WRITE)
		return widened_leave_out(
			widened_tree(0, need, root),
			"it changes installed software, which is better done outside `run`", "");
	return widened_tree(SECTION_SOFTWARE, RULE_EXEC, root);
}

static bool is_in_scratch(const struct widener *w, const char *path)
{
	g_autofree char *entry = dirs_scratch_entry(path);
	const struct use *use = entry ? usage_find(w->usage, entry) : NULL;

	return use && use->created;
}

/*
 * Whether @directory is named for a program that ran or for the user, as tools name theirs:
 * node-compile-cache, pytest-of-USER, tsx-UID. Any other in /tmp may hold the user's own work.
 */
static bool is_named_by_a_tool(const struct widener *w, const char *directory)
{
	g_autofree char *first =
		g_strndup(path_name(directory), strcspn(path_name(directory), "-_"));
	g_autofree char *uid = g_strdup_printf("%u", getuid());
	const char *owners[] = { uid, g_get_user_name() };

	FOR_EACH(owner, owners) {
		size_t before = strlen(directory) - strlen(*owner) - 1;

		if (g_str_has_suffix(path_name(directory), *owner) &&
		    strchr("-_", directory[before]))
			return true;
	}
	return g_hash_table_contains(w->usage->programs, first);
}

/*
 * A tool keeps its directory in /tmp from one session to the next, but makes new names in it each
 * time, so only a rule on the whole directory will last. Returns it, or NULL.
 */
static char *lasting_temporary_directory(struct widener *w, const struct use *use)
{
	g_autofree char *entry = dirs_scratch_entry(use->path);
	g_autofree char *created =
		entry ? directory_outermost(w, use->path, directory_was_created) : NULL;

	if (!entry || (!use->created && !created) || !is_named_by_a_tool(w, entry) ||
	    directory_is_shared(w, entry) || path_is_within(w->dirs->project, entry))
		return NULL;
	return g_steal_pointer(&entry);
}

/* Thread and process ids differ every time. */
static char *with_numbers_as_stars(const char *path)
{
	g_autofree char *quoted = glob_quote(path);
	g_auto(GStrv) names = g_strsplit(quoted, "/", -1);

	for (char **name = names; *name; name++)
		if (**name && !(*name)[strspn(*name, G_CSET_DIGITS)])
			memcpy(*name, "*", 2);
	return g_strjoinv("/", names);
}

static struct widened widen_system(const struct path_class *row, const struct use *use,
				   enum rule_kind need)
{
	const char *name = path_name(use->path);

	if (row->nature == NATURE_DEVICE || need == RULE_READ || need == RULE_LIST)
		return (struct widened){ SECTION_SYSTEM, need == RULE_LIST ? RULE_READ : need,
					 g_strdup(row->glob) };
	/*
	 * A program writes these to set up a user namespace for its own sandbox. Such a sandbox
	 * cannot work under a profile, so a rule would not help.
	 */
	if (streq(name, "uid_map") || streq(name, "gid_map") || streq(name, "setgroups"))
		return (struct widened){ 0 };

	struct widened rule = { SECTION_SYSTEM, need, with_numbers_as_stars(use->path) };

	if (need == RULE_WRITE && !path_is_within(use->path, "/proc/self"))
		return widened_leave_out(rule, "it changes the system, or another process", "");
	return rule;
}

static struct widened widen_other(struct widener *w, const struct use *use, enum rule_kind need)
{
	g_autofree char *created = directory_outermost(w, use->path, directory_was_created);
	const struct use *top = created ? usage_find(w->usage, created) : use;
	g_autofree char *pattern = widen_temporary_name(w, top);

	if (pattern) {
		bool has_content = top != use || use->moved || (use->is_directory && !use->removed);

		return (struct widened){ SECTION_FILES, need == RULE_EXEC ? need : RULE_WRITE,
					 g_strconcat(pattern, has_content ? "/**" : "", NULL) };
	}
	if ((created && top != use) || (use->moved && need == RULE_WRITE))
		return widened_tree(SECTION_FILES, need, top->path);

	bool reads = need == RULE_READ || need == RULE_LIST;
	g_autofree char *whole =
		reads ? directory_outermost(w, use->path, directory_was_read_whole) : NULL;
	bool system = path_is_within(use->path, "/etc") || path_is_within(use->path, "/dev") ||
		      path_is_within(use->path, "/run");

	if (whole)
		return widened_tree(SECTION_FILES, need, whole);
	return widened_exact(system ? SECTION_SYSTEM : SECTION_FILES, need, use->path);
}

static struct widened widen_path(struct widener *w, const struct use *use, enum rule_kind need)
{
	const struct path_class *known = directory_known_as(w, use->path);

	/*
	 * The policy allows mkdir of any directory on the way to a writable path. So making a
	 * shared directory such as ~/.cache needs no rule, and a rule on it would allow too much.
	 */
	if (need == RULE_WRITE && use->is_directory && directory_is_shared(w, use->path))
		return (struct widened){ 0 };
	if (path_is_within(use->path, w->dirs->project))
		return widened_tree(SECTION_PROJECT, need, w->dirs->project);

	g_autofree char *software = directory_outermost(w, use->path, directory_is_known_software);

	/* A search of PATH, as for a python, is no use of what lies there. */
	if (software && need == RULE_LIST && streq(path_name(use->path), "bin"))
		return widened_exact(SECTION_SOFTWARE, need, use->path);
	if (software)
		return widen_software(software, need);
	if (known && (known->nature == NATURE_SYSTEM || known->nature == NATURE_DEVICE))
		return widen_system(known, use, need);
	if (is_in_scratch(w, use->path))
		return (struct widened){ SECTION_STATE, need == RULE_EXEC ? need : RULE_WRITE,
					 g_strdup(SCRATCH_GLOB) };

	g_autofree char *lasting = lasting_temporary_directory(w, use);

	if (lasting)
		return widened_tree(SECTION_STATE, need == RULE_EXEC ? need : RULE_WRITE, lasting);

	g_autofree char *state = directory_outermost(w, use->path, directory_is_state);
	g_autofree char *other = directory_outermost(w, use->path, directory_is_other_software);
	const struct use *directory = state ? usage_find(w->usage, state) : NULL;

	if (other && !(directory && directory->created))
		return widen_software(other, need);
	if (state && !(directory && directory->removed) &&
	    (need == RULE_WRITE || use->created || directory_is_named_for_a_program(w, state)))
		return widened_tree(SECTION_STATE, need, state);
	return widen_other(w, use, need);
}

static const char *secret_in(const struct widener *w, const char *path)
{
	const struct sensitive *row = sensitive_find(w->sensitive, SENSITIVE_SECRET, path);

	if (row)
		return row->what;
	return !path_is_within(path, w->dirs->project) && sensitive_as_project_secret(path)
		       ? "another project's"
		       : NULL;
}

static struct widened leave_out_row(const struct sensitive *row, const struct use *use,
				    enum rule_kind need, const char *why)
{
	bool is_whole = glob_is_tree(row->glob) && glob_match(row->glob, use->path);

	return widened_leave_out(is_whole ? (struct widened){ 0,
							      need == RULE_LIST ? RULE_READ : need,
							      g_strdup(row->glob) }
					  : widened_exact(0, need, use->path),
				 why, row->what);
}

/*
 * Returns false unless it is guarded. *@ret is then the rule that would name it, if any is called
 * for.
 */
static bool widen_guarded(const struct widener *w, const struct use *use, enum rule_kind need,
			  struct widened *ret)
{
	const struct sensitive *ours = sensitive_find(w->sensitive, SENSITIVE_OURS, use->path);
	const char *secret = secret_in(w, use->path);
	bool writes = need == RULE_WRITE;
	const struct sensitive *runs_later =
		writes ? sensitive_find(w->sensitive, SENSITIVE_RUNS_LATER, use->path) : NULL;
	const struct sensitive *cache =
		writes ? sensitive_find(w->sensitive, SENSITIVE_CACHE, use->path) : NULL;
	const struct rule *guard = policy_guard_on(w->policy, need, use->path);

	if (ours || secret)
		*ret = widened_leave_out(
			widened_exact(0, need, use->path),
			ours ? "always out of reach: " : "a secret: ", ours ? ours->what : secret);
	else if (runs_later && use->is_directory && use->created && use->removed)
		*ret = (struct widened){ 0 };
	else if (writes && guard && guard->is_shallow && !cache && !guard->spares_project &&
		 glob_is_tree(guard->pattern))
		*ret = widened_leave_out(
			(struct widened){ 0, need, dirs_expand(w->dirs, guard->pattern) },
			"it is better changed outside `run`: ", guard->guards);
	else if (runs_later)
		*ret = leave_out_row(runs_later, use, need, "it runs code later: ");
	else if (cache)
		*ret = leave_out_row(cache, use, need, "your own tools run code from it: ");
	else if (guard && !guard->spares_project)
		*ret = widened_leave_out(widened_exact(0, need, use->path),
					 "it is guarded: ", guard->guards);
	else
		return false;
	return true;
}

static struct widened widen_file(struct widener *w, const struct use *use, enum rule_kind need)
{
	struct widened rule;

	/* The pack allows saving settings, but in the project only if that may be written. */
	bool is_draft = need == RULE_WRITE && sensitive_is_draft(w->sensitive, use->path);

	if (is_draft && !path_is_within(use->path, w->dirs->project))
		return (struct widened){ 0 };
	if (!is_draft && widen_guarded(w, use, need, &rule))
		return rule;

	rule = widen_path(w, use, need);
	if (rule.glob && !rule.left_out && (glob_is_literal(rule.glob) || use->flagged) &&
	    !use->created && secrets_may_be_in(w->dirs->home, use->path, -1)) {
		g_free(rule.glob);
		return widened_leave_out(widened_exact(0, need, use->path), "a secret: ",
					 "it holds what looks like a password or a token");
	}
	return rule;
}

struct widened widen(struct widener *w, const struct use *use, enum rule_kind need)
{
	struct widened rule;

	if (use->host)
		rule = widen_endpoint(use, need);
	else if (rule_kind_is_network(need))
		rule = widen_socket(w, use, need);
	else
		rule = widen_file(w, use, need);
	if (rule.left_out || !rule.glob || !(use->flagged & 1U << need))
		return rule;
	g_free(rule.glob);
	return widened_leave_out(widened_exact(0, need, use->path),
				 "flagged: ", "see agenttrace report");
}

char *widened_target(const struct widener *w, const struct use *use, const struct widened *rule)
{
	bool is_socket = !use->host && rule_kind_is_network(rule->kind);
	g_autofree char *base = glob_base(rule->glob, NULL);
	/* A project can itself be a guarded directory, which $PROJECT does not name. */
	bool is_guarded_project =
		rule->left_out && streq(base, w->dirs->project) && glob_is_tree(rule->glob);
	g_autofree char *brief = dirs_abbreviate_glob(
		is_guarded_project ? &(struct dirs){ w->dirs->home } : w->dirs, rule->glob);

	return g_strconcat(is_socket ? "unix:" : "", brief, NULL);
}
