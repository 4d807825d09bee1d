#include "agenttrace/policy/folders.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/places.h"
#include "agenttrace/schema/event.h"

static const char *const nature_names[NATURE_COUNT] = { "software", "system", "device",
							"personal", "shared", "state" };

static void add_class(GPtrArray *classes, enum nature nature, const char *glob)
{
	struct path_class *class = g_malloc(sizeof(*class) + strlen(glob) + 1);

	class->nature = nature;
	memcpy(class->glob, glob, strlen(glob) + 1);
	g_ptr_array_add(classes, class);
}

static void add_classes(GPtrArray *classes, struct places *places, enum nature nature,
			const char *pattern)
{
	bool holds_back = nature == NATURE_PERSONAL || nature == NATURE_SHARED;
	g_autoptr(GPtrArray) globs =
		places_expand(places, pattern, holds_back ? WHEREVER_IT_MAY_BE : WHERE_IT_IS);

	FOR_EACH_PTR(const char, glob, globs) {
		const char *rest;
		g_autofree char *base = glob_base(glob, &rest);
		g_autofree char *real = holds_back ? path_resolve(base, NULL, NULL) : NULL;
		g_autofree char *real_glob = glob_join(real ?: base, rest);

		add_class(classes, nature, real_glob);
	}
}

GPtrArray *path_classes_new(const struct dirs *dirs)
{
	GPtrArray *classes = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(Places) places = places_new(dirs, NULL);
	const GPtrArray *facts = packs_facts(FACT_FOLDER);

	FOR_EACH_PTR(const struct fact, fact, facts)
		for (char **pattern = fact->words + 2; *pattern; pattern++)
			add_classes(
				classes, places,
				(enum nature)name_index(nature_names, NATURE_COUNT, fact->words[1]),
				*pattern);
	return classes;
}
