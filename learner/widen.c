#include "learner/widen.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "learner/directories.h"

struct widener *widener_new(const struct session_info *session, const struct usage *usage)
{
	struct widener *w = g_new0(struct widener, 1);
	g_autofree char *name = command_name(session->command);

	*w = (struct widener){
		.dirs = &session->dirs,
		.usage = usage,
		.agent = agent_find(name),
		.sensitive = sensitive_set_new(&session->dirs),
		.known = glob_index_new(),
		.known_globs = g_ptr_array_new_with_free_func(g_free),
		.facts = string_table_new(NULL),
	};
	for (const struct path_class *row = known_dirs; row->glob; row++) {
		char *glob = dirs_expand(w->dirs, row->glob);

		g_ptr_array_add(w->known_globs, glob);
		glob_index_add(w->known, glob, row);
	}
	return w;
}

void widener_free(struct widener *w)
{
	sensitive_set_free(w->sensitive);
	glob_index_free(w->known);
	g_ptr_array_unref(w->known_globs);
	g_hash_table_unref(w->facts);
	g_free(w);
}

bool widener_is_own_secret(const struct widener *w, const struct sensitive *row)
{
	return w->agent && streq(row->users, w->agent->name);
}

static struct widened exact(enum section section, enum rule_kind kind, const char *path)
{
	return (struct widened){ section, kind, glob_quote(path) };
}

static struct widened tree(enum section section, enum rule_kind need, const char *directory)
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
		return widened_leave_out(tree(0, need, root), "installed software stays read-only",
					 "");
	return tree(SECTION_SOFTWARE, RULE_EXEC, root);
}

static bool widen_agent_state(const struct widener *w, const struct use *use, enum rule_kind need,
			      struct widened *ret)
{
	for (size_t i = 0; w->agent && w->agent->state[i]; i++) {
		g_autofree char *glob = dirs_expand(w->dirs, w->agent->state[i]);

		if (glob_match(glob, use->path)) {
			*ret = (struct widened){ SECTION_STATE,
						 need == RULE_EXEC ? need : RULE_WRITE,
						 g_steal_pointer(&glob) };
			return true;
		}
	}
	return false;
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
		bool has_content = top != use || use->moved;

		return (struct widened){ SECTION_FILES, need == RULE_EXEC ? need : RULE_WRITE,
					 g_strconcat(pattern, has_content ? "/**" : "", NULL) };
	}
	if ((created && top != use) || (use->moved && need == RULE_WRITE))
		return tree(SECTION_FILES, need, top->path);

	bool reads = need == RULE_READ || need == RULE_LIST;
	g_autofree char *whole =
		reads ? directory_outermost(w, use->path, directory_was_read_whole) : NULL;
	bool system = path_is_within(use->path, "/etc") || path_is_within(use->path, "/dev") ||
		      path_is_within(use->path, "/run");

	if (whole)
		return tree(SECTION_FILES, need, whole);
	return exact(system ? SECTION_SYSTEM : SECTION_FILES, need, use->path);
}

static struct widened widen_path(struct widener *w, const struct use *use, enum rule_kind need)
{
	const struct path_class *known = directory_known_as(w, use->path);
	struct widened rule;

	/*
	 * The policy allows mkdir of any directory on the way to a writable path. So making a
	 * shared directory such as ~/.cache needs no rule, and a rule on it would allow too much.
	 */
	if (need == RULE_WRITE && use->is_directory && directory_is_shared(w, use->path))
		return (struct widened){ 0 };
	if (path_is_within(use->path, w->dirs->project))
		return tree(SECTION_PROJECT, need, w->dirs->project);

	g_autofree char *software = directory_outermost(w, use->path, directory_is_known_software);

	if (software)
		return widen_software(software, need);
	if (known && (known->nature == NATURE_SYSTEM || known->nature == NATURE_DEVICE))
		return widen_system(known, use, need);
	if (widen_agent_state(w, use, need, &rule))
		return rule;

	if (is_in_scratch(w, use->path))
		return (struct widened){ SECTION_STATE, need == RULE_EXEC ? need : RULE_WRITE,
					 g_strdup(SCRATCH_GLOB) };

	g_autofree char *lasting = lasting_temporary_directory(w, use);

	if (lasting)
		return tree(SECTION_STATE, need == RULE_EXEC ? need : RULE_WRITE, lasting);

	g_autofree char *state = directory_outermost(w, use->path, directory_is_state);
	g_autofree char *other = directory_outermost(w, use->path, directory_is_other_software);
	const struct use *directory = state ? usage_find(w->usage, state) : NULL;

	if (other && !(directory && directory->created))
		return widen_software(other, need);
	if (state && !(directory && directory->removed) &&
	    (need == RULE_WRITE || use->created || directory_is_named_for_a_program(w, state)))
		return tree(SECTION_STATE, need, state);
	return widen_other(w, use, need);
}

static struct widened widen_file(struct widener *w, const struct use *use, enum rule_kind need)
{
	const struct sensitive *row = sensitive_find(w->sensitive, SENSITIVE_OURS, use->path);

	if (row)
		return widened_leave_out(exact(0, need, use->path),
					 "always out of reach: ", row->what);

	const struct sensitive *secret = sensitive_find(w->sensitive, SENSITIVE_SECRET, use->path);

	if (secret && !widener_is_own_secret(w, secret))
		return widened_leave_out(exact(0, need, use->path), "a secret: ", secret->what);
	row = need == RULE_WRITE ? sensitive_find(w->sensitive, SENSITIVE_RUNS_LATER, use->path)
				 : NULL;
	if (row && use->is_directory && use->created && use->removed)
		return (struct widened){ 0 };
	if (row && glob_is_tree(row->glob))
		return widened_leave_out(
			(struct widened){ 0, need, dirs_expand(w->dirs, row->glob) },
			"it runs code later: ", row->what);
	if (row)
		return widened_leave_out(exact(0, need, use->path),
					 "it runs code later: ", row->what);

	struct widened rule = widen_path(w, use, need);

	rule.own_secret = secret ? secret->what : NULL;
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
	return widened_leave_out(exact(0, need, use->path), "flagged: ", "see agenttrace report");
}

struct widened widen_refused(struct widener *w, const struct use *use, enum rule_kind need)
{
	struct widened rule = widen(w, use, need);

	return rule.glob ? rule : exact(SECTION_FILES, need, use->path);
}

char *widened_target(const struct widener *w, const struct use *use, const struct widened *rule)
{
	bool is_socket = !use->host && rule_kind_is_network(rule->kind);
	g_autofree char *brief = dirs_abbreviate_glob(w->dirs, rule->glob);

	return g_strconcat(is_socket ? "unix:" : "", brief, NULL);
}
