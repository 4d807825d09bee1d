#include "agenttrace/policy/probes.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/places.h"

struct probe {
	const char *kind;
	char *const *programs;
	char *pattern; /* for a path, or else for a host or a call */
};

struct probes {
	GPtrArray *all;
	GPtrArray *pathless;
	struct glob_index *by_path;
};

static void probe_free(void *data)
{
	g_free(((struct probe *)data)->pattern);
	g_free(data);
}

static void add(struct probes *probes, const struct fact *fact, char *pattern)
{
	struct probe *probe = g_new(struct probe, 1);

	*probe = (struct probe){ fact->words[1], fact->words + 3, pattern };
	g_ptr_array_add(probes->all, probe);
	if (*pattern == '/')
		glob_index_add(probes->by_path, pattern, probe);
	else
		g_ptr_array_add(probes->pathless, probe);
}

static void add_fact(struct probes *probes, struct places *places, const struct fact *fact)
{
	const char *target = fact->words[2];
	g_autoptr(Rule) endpoint = NULL;

	if (g_str_has_prefix(target, "unix:"))
		target += strlen("unix:");
	else if (streq(fact->words[1], "connect") || streq(fact->words[1], "listen"))
		rule_new(RULE_CONNECT, false, target, &endpoint, &(struct error){ 0 });
	if (!strchr("/~$", *target)) {
		add(probes, fact, g_strdup(endpoint ? endpoint->pattern : target));
		return;
	}

	g_autoptr(GPtrArray) globs = places_expand(places, target, WHEREVER_IT_MAY_BE);

	FOR_EACH_PTR(const char, glob, globs) {
		const char *rest;
		g_autofree char *base = glob_base(glob, &rest);
		g_autofree char *real = path_resolve(base, NULL, NULL);

		add(probes, fact, glob_join(real ?: base, rest));
	}
}

struct probes *probes_new(const struct dirs *dirs)
{
	struct probes probes = { g_ptr_array_new_with_free_func(probe_free), g_ptr_array_new(),
				 glob_index_new() };
	g_autoptr(Places) places = places_new(dirs, NULL);
	const GPtrArray *facts = packs_facts(FACT_PROBE);

	FOR_EACH_PTR(const struct fact, fact, facts)
		add_fact(&probes, places, fact);
	return g_memdup2(&probes, sizeof(probes));
}

void probes_free(struct probes *probes)
{
	glob_index_free(probes->by_path);
	g_ptr_array_unref(probes->pathless);
	g_ptr_array_unref(probes->all);
	g_free(probes);
}

static bool is_of_kind(const struct probe *probe, enum op op)
{
	if (op_changes_files(op))
		return streq(probe->kind, "write") ||
		       (op == OP_WRITE && streq(probe->kind, "overwrite")) ||
		       (op == OP_LINK && streq(probe->kind, "link"));
	if (op == OP_LIST && streq(probe->kind, "read"))
		return true;
	return streq(probe->kind, op == OP_DNS	   ? "connect"
				  : op == OP_OTHER ? "call"
						   : op_names[op]);
}

static enum probe_kind fits(const struct probe *probe, const struct event *event)
{
	if (!is_of_kind(probe, event->op) ||
	    (*probe->programs && !packs_any_matches(probe->programs, event->name)))
		return NO_PROBE;
	return streq(probe->kind, "overwrite") ? PROBE_OF_WRITING : PROBE_HARMLESS;
}

struct search {
	const struct event *event;
	enum probe_kind found;
};

static void try_probe(const void *probe, void *data)
{
	struct search *search = data;

	search->found = search->found ?: fits(probe, search->event);
}

static enum probe_kind matches_path(const struct probes *probes, const struct event *event,
				    const char *path)
{
	struct search search = { event };

	glob_index_match(probes->by_path, path, try_probe, &search);
	return search.found;
}

enum probe_kind probes_match(const struct probes *probes, const struct event *event)
{
	if (event->path && *event->path == '/' && event->op != OP_OTHER)
		return event->new_path && !matches_path(probes, event, event->new_path)
			       ? NO_PROBE
			       : matches_path(probes, event, event->path);

	const char *name = event->op == OP_OTHER
				   ? event->call
				   : event->missing.host ?: event->host ?: event->path ?: event->addr;

	FOR_EACH_PTR(const struct probe, probe, probes->pathless)
		if (name && fits(probe, event) && wildcard_match(probe->pattern, name))
			return PROBE_HARMLESS;
	return NO_PROBE;
}
