#include "agenttrace/policy/packs.h"

#include "agenttrace/common/files.h"
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"

#define SUFFIX ".pack"
/* The Makefile joins the files of packs/, each after a line with this and its name. */
#define HEADING "\n==> "

EMBED(built_in_packs, "packs.txt");

static GPtrArray *all;
static GPtrArray *by_kind[FACT_KIND_COUNT];

static void add(struct pack *pack)
{
	g_ptr_array_add(all, pack);
	FOR_EACH_PTR(struct fact, fact, pack->facts)
		g_ptr_array_add(by_kind[fact->kind], fact);
}

static void load_built_ins(void)
{
	g_auto(GStrv) parts = g_strsplit(built_in_packs, HEADING, -1);

	all = g_ptr_array_new();
	FOR_EACH(facts, by_kind)
		*facts = g_ptr_array_new();
	for (char **part = parts + 1; *part; part++) {
		char *text = *part;
		const char *name = strsep(&text, "\n");
		struct pack *pack;
		struct error err;

		if (pack_parse(name, NULL, text, &pack, &err) < 0)
			g_error("%s", err.message);
		add(pack);
	}
}

const GPtrArray *packs_all(void)
{
	static gsize is_loaded;

	if (g_once_init_enter(&is_loaded)) {
		load_built_ins();
		g_once_init_leave(&is_loaded, 1);
	}
	return all;
}

const GPtrArray *packs_facts(enum fact_kind kind)
{
	packs_all();
	return by_kind[kind];
}

GPtrArray *packs_facts_in(const GPtrArray *packs, enum fact_kind kind)
{
	GPtrArray *facts = g_ptr_array_new();

	FOR_EACH_PTR(const struct pack, pack, packs)
		FOR_EACH_PTR(struct fact, fact, pack->facts)
			if (fact->kind == kind)
				g_ptr_array_add(facts, fact);
	return facts;
}

static int load_user_pack(const char *path, struct error *err)
{
	g_autofree char *name =
		g_strndup(path_name(path), strlen(path_name(path)) - strlen(SUFFIX));
	g_autofree char *text = file_read_text(path, PACK_MAX_BYTES);
	struct pack *pack;

	if (!text) {
		error_errno(err, -errno, "cannot read the pack %s", path);
		return error_hint(err, -EINVAL, "a pack is UTF-8 text of at most %d MiB",
				  PACK_MAX_BYTES >> 20);
	}
	if (!pack_name_is_valid(name)) {
		error_set(err, -EINVAL, "%s has no name that a profile could use", path);
		return error_hint(err, -EINVAL, "name it with a-z, 0-9, - and _");
	}
	if (pack_parse(name, path, text, &pack, err) < 0)
		return -EINVAL;
	add(pack);
	return 0;
}

int packs_load_users(struct error *err)
{
	g_autofree char *config = dirs_config_directory();
	g_autofree char *directory = g_build_filename(config, "packs", NULL);
	g_autoptr(GDir) dir = g_dir_open(directory, 0, NULL);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

	for (const char *name; dir && (name = g_dir_read_name(dir));)
		if (*name != '.' && g_str_has_suffix(name, SUFFIX))
			g_ptr_array_add(paths, g_build_filename(directory, name, NULL));
	if (!paths->len)
		return 0;
	g_ptr_array_sort(paths, compare_strings);
	packs_all();
	FOR_EACH_PTR(const char, path, paths)
		if (load_user_pack(path, err) < 0)
			return -EINVAL;
	FOR_EACH_PTR(const struct pack, pack, all)
		if (pack->path && packs_check(pack, err) < 0)
			return -EINVAL;
	return 0;
}

const struct pack *packs_find(const char *name)
{
	const GPtrArray *packs = packs_all();

	FOR_EACH_PTR(const struct pack, pack, packs)
		if (streq(pack->name, name))
			return pack;
	return NULL;
}

int packs_check_name(const char *name, struct error *err)
{
	if (packs_find(name))
		return 0;
	error_set(err, -ENOENT, "there is no pack \"%s\"", name);
	FOR_EACH_PTR(const struct fact, fact, by_kind[FACT_TOOLCHAIN])
		if (packs_any_matches(fact->words + 1, name))
			return error_hint(err, -ENOENT, "%s is in the pack %s", name,
					  fact->pack->name);
	return error_hint(err, -ENOENT, "`agenttrace packs` lists them");
}

void packs_gather(const char *name, GPtrArray *packs)
{
	const GPtrArray *known = packs_all();

	FOR_EACH_PTR(struct pack, pack, known) {
		if (!streq(pack->name, name) || g_ptr_array_find(packs, pack, NULL))
			continue;
		g_ptr_array_add(packs, pack);
		FOR_EACH_PTR(const struct fact, fact, pack->facts)
			for (char **used = fact->words + 1; fact->kind == FACT_USE && *used; used++)
				packs_gather(*used, packs);
	}
}

bool packs_any_matches(char *const *patterns, const char *name)
{
	for (; name && *patterns; patterns++)
		if (wildcard_match(*patterns, name))
			return true;
	return false;
}

bool packs_name_has_role(const char *name, const char *role)
{
	const GPtrArray *facts = packs_facts(FACT_NAMES);

	FOR_EACH_PTR(const struct fact, fact, facts)
		if (streq(fact->words[1], role) && packs_any_matches(fact->words + 2, name))
			return true;
	return false;
}

char **packs_names(const char *role)
{
	const GPtrArray *facts = packs_facts(FACT_NAMES);
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();

	FOR_EACH_PTR(const struct fact, fact, facts)
		if (streq(fact->words[1], role))
			g_strv_builder_addv(names, (const char **)fact->words + 2);
	return g_strv_builder_end(names);
}

const struct fact *packs_commands_in(const char *format)
{
	const GPtrArray *facts = packs_facts(FACT_COMMANDS);

	FOR_EACH_PTR(const struct fact, fact, facts)
		if (streq(fact->words[1], format))
			return fact;
	return NULL;
}

char *packs_draft_of(const char *file, const char *suffix)
{
	const char *end = *suffix == '/' ? strrchr(file, '/') : strchr(file, '\0');

	return g_strdup_printf("%.*s%s", (int)(end - file), file, suffix);
}

GRegex *packs_regex(const char *pattern, GError **ret_error)
{
	return g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, ret_error);
}

GRegex *packs_regex_once(GRegex **cache, const char *pattern)
{
	if (g_once_init_enter(cache))
		g_once_init_leave(cache, packs_regex(pattern, NULL));
	return *cache;
}

void packs_add_matches(const GRegex *regex, const char *text, GPtrArray *matches)
{
	g_autoptr(GMatchInfo) match = NULL;

	for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL))
		g_ptr_array_add(matches, g_match_info_fetch(match, 0));
}
