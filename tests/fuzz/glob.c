/*
 * A pattern, a newline and a path: the index agrees with the matcher, and that with its shortcuts.
 */
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/schema/profile.h"
#include "tests/fuzz/fuzz.h"

static void note_match(const void *value, void *found)
{
	*(bool *)found = true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text =
		g_strdup_printf("read /%.*s", (int)size, size ? (const char *)data : "");
	char *second = strchr(text, '\n');
	g_autoptr(Rule) rule = NULL;

	if (!second)
		return 0;
	*second = '\0';
	if (rule_parse(text, &rule, &(struct error){ 0 }) < 0)
		return 0;

	g_autofree char *path = g_canonicalize_filename(second + 1 + strspn(second + 1, "/"), "/");
	g_autofree char *literal = glob_quote(path);
	g_autofree char *base = glob_base(rule->pattern, NULL);
	struct glob_index *index = glob_index_new();
	bool matches = glob_match(rule->pattern, path), indexed = false;

	glob_index_add(index, rule->pattern, rule);
	glob_index_match(index, path, note_match, &indexed);
	glob_index_free(index);
	REQUIRE(indexed == matches && glob_match(literal, path));
	REQUIRE(!matches || path_is_within(path, base));
	REQUIRE(!matches || !path_to_parent(path) || glob_reaches_below(rule->pattern, path));
	return 0;
}
