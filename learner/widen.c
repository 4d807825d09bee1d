#include "learner/widen.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "agenttrace/glob.h"
#include "agenttrace/path.h"

enum {
	FEWEST_FILES_FOR_TREE = 12,
	FIRST_EPHEMERAL_PORT = 32768,
	SSH_PORT = 22,
};

struct widener *widener_new(const struct session_info *session, const struct usage *usage)
{
	struct widener *w = g_new0(struct widener, 1);
	g_autofree char *name = command_name(session->command);

	*w = (struct widener){
		.places = &session->places,
		.usage = usage,
		.agent = agent_find(name),
		.sensitive = sensitive_set_new(&session->places),
		.known = glob_index_new(),
		.known_globs = g_ptr_array_new_with_free_func(g_free),
		.facts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	for (const struct known_place *row = known_places; row->glob; row++) {
		char *glob = places_expand(w->places, row->glob);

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

static void keep_first(const void *row, void *data)
{
	const void **first = data;

	if (!*first || row < *first)
		*first = row;
}

static const struct known_place *known_place(const struct widener *w, const char *path)
{
	const void *row = NULL;

	glob_index_match(w->known, path, keep_first, &row);
	return row;
}

static bool is_a(const struct widener *w, const char *path, enum nature nature)
{
	const struct known_place *row = known_place(w, path);

	return row && row->nature == nature;
}

/* Whether @folder holds the things of many, so that no rule may take it in as a whole. */
static bool is_shared(const struct widener *w, const char *folder)
{
	return path_is_within(w->places->home, folder) || places_is_temporary_root(folder) ||
	       is_a(w, folder, NATURE_SHARED) || path_is_within(folder, "/etc") ||
	       folder == strrchr(folder, '/');
}

typedef bool folder_test(struct widener *w, const char *folder);

/* The outermost folder at or above @path that passes @test. */
static char *outermost(struct widener *w, const char *path, folder_test *test)
{
	g_autofree char *folder = g_strdup(path);
	char *found = NULL;

	do {
		if (test(w, folder)) {
			g_free(found);
			found = g_strdup(folder);
		}
	} while (path_to_parent(folder));
	return found;
}

static bool is_known_software(struct widener *w, const char *folder)
{
	return is_a(w, folder, NATURE_SOFTWARE);
}

static bool is_created_folder(struct widener *w, const char *folder)
{
	const struct use *use = usage_find(w->usage, folder);

	return use && use->created && use->is_folder && !is_shared(w, folder);
}

static bool has_entry(const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* Remembers @find(folder), a number of 0 or more, under @topic. */
static int fact(struct widener *w, char topic, const char *folder,
		int (*find)(struct widener *w, const char *folder))
{
	g_autofree char *key = g_strdup_printf("%c%s", topic, folder);
	void *value;

	if (!g_hash_table_lookup_extended(w->facts, key, NULL, &value)) {
		value = GINT_TO_POINTER(find(w, folder));
		g_hash_table_insert(w->facts, g_steal_pointer(&key), value);
	}
	return GPOINTER_TO_INT(value);
}

static int looks_like_prefix(struct widener *w, const char *folder)
{
	return has_entry(folder, "bin") && has_entry(folder, "lib") && !has_entry(folder, ".git");
}

/* A package tree, or a prefix laid out like /usr: a virtual environment, a toolchain. */
static bool is_other_software(struct widener *w, const char *folder)
{
	const struct use *use = usage_find(w->usage, folder);

	if (is_shared(w, folder) || (use && (use->created || !use->is_folder)))
		return false;
	return streq(path_name(folder), "node_modules") || fact(w, 'p', folder, looks_like_prefix);
}

static bool is_state_folder(struct widener *w, const char *folder)
{
	const struct use *use = usage_find(w->usage, folder);

	return (!use || use->is_folder) && is_a(w, folder, NATURE_STATE);
}

static bool is_named_for_a_program(const struct widener *w, const char *folder)
{
	const char *name = path_name(folder);

	return g_hash_table_contains(w->usage->programs, name + (*name == '.'));
}

/* One more than the number of files below @folder if the session read them all, and else 0. */
static int count_if_all_read(struct widener *w, const char *folder)
{
	const struct use *listed = usage_find(w->usage, folder);
	g_autoptr(GDir) dir = listed && !is_shared(w, folder) ? g_dir_open(folder, 0, NULL) : NULL;
	int count = 1;

	if (!dir)
		return 0;
	for (const char *name; (name = g_dir_read_name(dir));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);
		struct stat st;

		if (lstat(path, &st) < 0 || S_ISLNK(st.st_mode))
			continue;

		int found = S_ISDIR(st.st_mode) ? fact(w, 'r', path, count_if_all_read)
						: 2 * (usage_find(w->usage, path) != NULL);

		if (!found)
			return 0;
		count += found - 1;
	}
	return count;
}

static bool was_read_whole(struct widener *w, const char *folder)
{
	return fact(w, 'r', folder, count_if_all_read) > FEWEST_FILES_FOR_TREE;
}

static struct widened exact(enum section section, enum rule_kind kind, const char *path)
{
	return (struct widened){ section, kind, glob_quote(path) };
}

static struct widened tree(enum section section, enum rule_kind need, const char *folder)
{
	return (struct widened){ section, need == RULE_LIST ? RULE_READ : need,
				 glob_join(folder, "/**") };
}

static struct widened leave_out(struct widened rule, const char *why, const char *what)
{
	g_autofree char *reason = g_strconcat(why, what, NULL);

	rule.section = SECTION_LEFT_OUT;
	rule.left_out = g_intern_string(reason);
	return rule;
}

static struct widened widen_endpoint(const struct use *use, enum rule_kind need)
{
	g_autofree char *host = g_strdup(use->path + (*use->path == '['));
	char *colon = strrchr(host, ':');
	int port = (int)strtol(colon + 1, NULL, 10);
	struct ip ip = { 0 };

	colon[*use->path == '[' ? -1 : 0] = '\0';

	bool is_address = ip_parse(host, &ip);
	bool loopback = is_address ? ip_is_loopback(&ip) : streq(host, "localhost");
	struct widened rule = { SECTION_NETWORK, need };

	if (need == RULE_LISTEN && loopback)
		rule.glob = g_strdup("localhost:*");
	else if (need == RULE_LISTEN)
		rule.glob = endpoint_format(host, port && port < FIRST_EPHEMERAL_PORT ? port : -1);
	else if (port || streq(colon + 1, "*"))
		rule.glob = g_strdup(use->path);
	if (need == RULE_CONNECT && loopback && !port)
		return leave_out(rule, "a way out: ", "every server on this machine");
	if (need == RULE_CONNECT && loopback && port == SSH_PORT)
		return leave_out(rule, "a way out: ", "ssh to this machine");
	if (need == RULE_CONNECT && ip_is_cloud_metadata(&ip))
		return leave_out(rule, "a way out: ", "the cloud's credentials");
	return rule;
}

static struct widened widen_socket(struct widener *w, const struct use *use, enum rule_kind need)
{
	const struct sensitive *row = sensitive_find(w->sensitive, SENSITIVE_WAY_OUT, use->path);
	struct widened rule = exact(SECTION_NETWORK, need, use->path);

	if (row && need == RULE_CONNECT)
		return leave_out(rule, "a way out: ", row->what);
	/* Servers name their abstract sockets at random. */
	if (need == RULE_LISTEN) {
		g_free(rule.glob);
		rule.glob = g_strdup_printf(
			"%.*s*/**", (int)strspn(use->path, "@/-_." G_CSET_a_2_z), use->path);
	}
	return rule;
}

static struct widened widen_software(const char *root, enum rule_kind need)
{
	if (need == RULE_WRITE)
		return leave_out(tree(0, need, root), "installed software stays read-only", "");
	return tree(SECTION_SOFTWARE, RULE_EXEC, root);
}

static bool widen_agent_state(const struct widener *w, const struct use *use, enum rule_kind need,
			      struct widened *ret)
{
	for (size_t i = 0; w->agent && w->agent->state[i]; i++) {
		g_autofree char *glob = places_expand(w->places, w->agent->state[i]);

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
	g_autofree char *entry = places_scratch_entry(path);
	const struct use *use = entry ? usage_find(w->usage, entry) : NULL;

	return use && use->created;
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

static struct widened widen_system(const struct known_place *row, const struct use *use,
				   enum rule_kind need)
{
	const char *name = path_name(use->path);

	if (row->nature == NATURE_DEVICE || need == RULE_READ || need == RULE_LIST)
		return (struct widened){ SECTION_SYSTEM, need == RULE_LIST ? RULE_READ : need,
					 g_strdup(row->glob) };
	/* Only a sandbox of its own writes these, and that cannot run under a profile. */
	if (streq(name, "uid_map") || streq(name, "gid_map") || streq(name, "setgroups"))
		return (struct widened){ 0 };

	struct widened rule = { SECTION_SYSTEM, need, with_numbers_as_stars(use->path) };

	if (need == RULE_WRITE && !path_is_within(use->path, "/proc/self"))
		return leave_out(rule, "it changes the system, or another process", "");
	return rule;
}

static struct widened widen_other(struct widener *w, const struct use *use, enum rule_kind need)
{
	g_autofree char *created = outermost(w, use->path, is_created_folder);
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
	g_autofree char *whole = reads ? outermost(w, use->path, was_read_whole) : NULL;
	bool system = path_is_within(use->path, "/etc") || path_is_within(use->path, "/dev") ||
		      path_is_within(use->path, "/run");

	if (whole)
		return tree(SECTION_FILES, need, whole);
	return exact(system ? SECTION_SYSTEM : SECTION_FILES, need, use->path);
}

static struct widened widen_path(struct widener *w, const struct use *use, enum rule_kind need)
{
	const struct known_place *known = known_place(w, use->path);
	struct widened rule;

	/* Making the way to a writable folder needs no rule, and these must get no other. */
	if (need == RULE_WRITE && use->is_folder && is_shared(w, use->path))
		return (struct widened){ 0 };
	if (path_is_within(use->path, w->places->project))
		return tree(SECTION_PROJECT, need, w->places->project);

	g_autofree char *software = outermost(w, use->path, is_known_software);

	if (software)
		return widen_software(software, need);
	if (known && (known->nature == NATURE_SYSTEM || known->nature == NATURE_DEVICE))
		return widen_system(known, use, need);
	if (widen_agent_state(w, use, need, &rule))
		return rule;

	if (is_in_scratch(w, use->path))
		return (struct widened){ SECTION_STATE, need == RULE_EXEC ? need : RULE_WRITE,
					 g_strdup(SCRATCH_GLOB) };

	g_autofree char *state = outermost(w, use->path, is_state_folder);
	g_autofree char *other = outermost(w, use->path, is_other_software);
	const struct use *folder = state ? usage_find(w->usage, state) : NULL;

	if (other && !(folder && folder->created))
		return widen_software(other, need);
	if (state && !(folder && folder->removed) &&
	    (need == RULE_WRITE || use->created || is_named_for_a_program(w, state)))
		return tree(SECTION_STATE, need, state);
	return widen_other(w, use, need);
}

static struct widened widen_file(struct widener *w, const struct use *use, enum rule_kind need)
{
	const struct sensitive *row = sensitive_find(w->sensitive, SENSITIVE_OURS, use->path);

	if (row)
		return leave_out(exact(0, need, use->path), "always out of reach: ", row->what);

	const struct sensitive *secret = sensitive_find(w->sensitive, SENSITIVE_SECRET, use->path);

	if (secret && !widener_is_own_secret(w, secret))
		return leave_out(exact(0, need, use->path), "a secret: ", secret->what);
	row = need == RULE_WRITE ? sensitive_find(w->sensitive, SENSITIVE_RUNS_LATER, use->path)
				 : NULL;
	if (row && use->is_folder && use->created && use->removed)
		return (struct widened){ 0 };
	if (row && glob_is_tree(row->glob))
		return leave_out((struct widened){ 0, need, places_expand(w->places, row->glob) },
				 "it runs code later: ", row->what);
	if (row)
		return leave_out(exact(0, need, use->path), "it runs code later: ", row->what);

	struct widened rule = widen_path(w, use, need);

	rule.own_secret = secret ? secret->what : NULL;
	return rule;
}

struct widened widen(struct widener *w, const struct use *use, enum rule_kind need)
{
	struct widened rule;

	if (use->is_endpoint)
		rule = widen_endpoint(use, need);
	else if (need == RULE_CONNECT || need == RULE_LISTEN)
		rule = widen_socket(w, use, need);
	else
		rule = widen_file(w, use, need);
	if (rule.left_out || !rule.glob || !(use->flagged & 1U << need))
		return rule;
	g_free(rule.glob);
	return leave_out(exact(0, need, use->path), "flagged: ", "see agenttrace report");
}

struct widened widen_refused(struct widener *w, const struct use *use, enum rule_kind need)
{
	struct widened rule = widen(w, use, need);

	return rule.glob ? rule : exact(SECTION_FILES, need, use->path);
}

char *widened_target(const struct widener *w, const struct use *use, const struct widened *rule)
{
	bool is_socket =
		!use->is_endpoint && (rule->kind == RULE_CONNECT || rule->kind == RULE_LISTEN);
	g_autofree char *brief = places_abbreviate_glob(w->places, rule->glob);

	return g_strconcat(is_socket ? "unix:" : "", brief, NULL);
}
