#include "policy/own_names.h"

#include "agenttrace/common/files.h"
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/repository.h"

enum {
	LONGEST_DASHED = 200, /* a longer one is cut, and gets a hash */
};

/* As JavaScript does it, by units of UTF-16. */
static char *with_dashes(const char *path)
{
	g_autofree char *valid = g_utf8_make_valid(path, -1);
	g_autofree gunichar2 *units = g_utf8_to_utf16(valid, -1, NULL, NULL, NULL);
	GString *name = g_string_new(NULL);

	for (const gunichar2 *unit = units; *unit; unit++)
		g_string_append_c(name, *unit < 0x80 && g_ascii_isalnum(*unit) ? (char)*unit : '-');
	if (name->len > LONGEST_DASHED)
		g_string_append(g_string_truncate(name, LONGEST_DASHED), "-*");
	return g_string_free(name, FALSE);
}

struct marking {
	const char *path;
	GPtrArray *found;
};

static void add_if_marked(const char *mark, void *data)
{
	const struct marking *marking = data;
	g_autofree char *text = file_read_text(mark, PATH_MAX);
	g_autofree char *directory = g_path_get_dirname(mark);

	if (text && streq(g_strchomp(text), marking->path))
		g_ptr_array_add(marking->found, glob_quote(directory));
}

static void find_for(const char *path, const char *how, const char *glob, GPtrArray *found)
{
	if (streq(how, "marked")) {
		glob_expand(glob, add_if_marked, &(struct marking){ path, found });
		return;
	}

	g_autofree char *name = streq(how, "sha1")
					? g_compute_checksum_for_string(G_CHECKSUM_SHA1, path, -1)
					: with_dashes(path);

	const char *place = strrchr(glob, '%');

	if (place)
		g_ptr_array_add(found, g_strdup_printf("%.*s%s%s", (int)(place - glob), glob, name,
						       place + 1));
}

void own_names_find(const struct dirs *dirs, const char *how, const char *glob, GPtrArray *found)
{
	g_autofree char *here = getcwd(NULL, 0);
	g_autofree char *main_checkout = repository_main_checkout(dirs);
	const char *paths[] = { dirs->project, main_checkout,
				here && (!dirs->project || path_is_within(here, dirs->project))
					? here
					: NULL };

	FOR_EACH(path, paths)
		if (*path)
			find_for(*path, how, glob, found);
}
