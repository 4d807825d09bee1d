#include "policy/scripts.h"

#include <fcntl.h>

#include "agenttrace/common/dirs.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"

enum {
	MOST_LEVELS = 3, /* between a script and its package's top */
};

/* Replaced by its first group, it turns "${DIR:-.}"/x into "$DIR/x. */
static const char noise_pattern[] = "\\\\*[\"'](?=/)(?<=[\\w}][\"']|[\\w}]\\\\\")"
				    "|(?<=\\$)\\{(\\w+)[^}]*\\}(?:\\\\*\"(?=/))?";
/* A quoted path with a space in it, a byte after which a command starts, or any other word. */
static const char word_pattern[] =
	"(?<=[\"'])[~/$.][^\"'\\\\. ]*(?:/\\.[^\"'\\\\. ]*)* [\\w /]*(?<! )\\.\\w+(?=\\\\*[\"'])"
	"|[;&|(`]"
	"|[^\\s\"'`\\\\,;&|<>()\\[\\]!]+";

/* A data file is no script for having an x bit, as all files do on some file systems. */
static bool is_program(const char *path)
{
	bool may_run = g_file_test(path, G_FILE_TEST_IS_REGULAR) && access(path, X_OK) == 0;
	AUTO_CLOSE int fd = may_run ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	char start[5] = "";

	return fd >= 0 && read(fd, start, sizeof(start) - 1) > 0 &&
	       (g_str_has_prefix(start, "#!") || streq(start, "\177ELF"));
}

/* What the variable that @word starts with stands for, or NULL. */
static const char *value_of(const char *word, const char *home, const char *directory)
{
	g_autofree char *name = g_strndup(word + 1, strcspn(word + 1, "/"));

	if (*word == '~')
		return *name ? NULL : home;
	if (packs_name_has_role(name, "project-variable"))
		return directory;
	return streq(name, "HOME") ? home : g_getenv(name);
}

static char *path_of(const char *word, const char *home, const char *directory)
{
	bool has_variable = strchr("~$", *word);
	const char *from = has_variable	  ? value_of(word, home, directory)
			   : *word == '/' ? "/"
					  : directory;

	if (!from || *from != '/' || strpbrk(word + 1, "$*"))
		return NULL;

	g_autofree char *path =
		g_build_filename(from, has_variable ? strchrnul(word, '/') : word, NULL);
	char *plain = g_canonicalize_filename(path, NULL);

	if (from == directory && !path_is_within(plain, directory))
		g_clear_pointer(&plain, g_free);
	return plain;
}

/* With @is_run, the word stands where a command or its script does. */
static void add_script(GPtrArray *scripts, const char *word, bool is_run, const char *home,
		       const char *directory)
{
	g_autofree char *path = path_of(word, home, directory);

	if (!path || path_is_within(path, "/usr") || path_is_within(path, "/bin") ||
	    g_file_test(path, G_FILE_TEST_IS_DIR))
		return;
	/* One that is not there yet would run as soon as a session made it. */
	if ((is_run && packs_name_has_role(path_name(path), "script")) ||
	    (strchr(word, '/') &&
	     (is_program(path) || (is_run && strchr("./~$", *word) && access(path, F_OK) < 0))))
		g_ptr_array_add(scripts, g_steal_pointer(&path));
}

static void add_words(GPtrArray *scripts, const GPtrArray *words, const char *home,
		      const char *start)
{
	g_autofree char *directory = g_strdup(start);
	const char *before = "";
	bool is_run = true;

	FOR_EACH_PTR(const char, word, words) {
		if (packs_name_has_role(before, "change-directory")) {
			g_autofree char *old = g_steal_pointer(&directory);

			directory = path_of(word, home, old);
		} else if (strchr(";&|(`", *word) ||
			   packs_name_has_role(path_name(word), "runner")) {
			add_script(scripts, word, false, home, directory);
			is_run = true;
		} else if (*word != '-' && !strchr(word, '=')) {
			add_script(scripts, word, is_run, home, directory);
			is_run = false;
		}
		before = word;
	}
}

GPtrArray *scripts_in(const char *command, const char *home, const char *directory)
{
	static GRegex *noise, *word;
	GPtrArray *scripts = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) text = g_string_new(command);

	/* So a path from the top of the work tree counts as one from @directory. */
	g_string_replace(text, "$(git rev-parse --show-toplevel)", "$PWD", 0);

	g_autofree char *plain = g_regex_replace(packs_regex_once(&noise, noise_pattern), text->str,
						 -1, 0, "\\1", 0, NULL);

	packs_add_matches(packs_regex_once(&word, word_pattern), plain ?: "", words);
	add_words(scripts, words, home, directory);
	return scripts;
}

char *scripts_package_of(const char *script, const char *home)
{
	g_auto(GStrv) marks = packs_names("package-file");
	g_autofree char *directory = g_strdup(script);

	for (int level = 0; level < MOST_LEVELS && path_to_parent(directory) &&
			    !path_is_within(home, directory) && !dirs_is_temporary_root(directory);
	     level++)
		for (char **mark = marks; *mark; mark++) {
			g_autofree char *path = g_build_filename(directory, *mark, NULL);

			if (access(path, F_OK) == 0)
				return g_steal_pointer(&directory);
		}
	return NULL;
}
