/* A path, a NUL and a .gitignore for each directory: what is ignored ends where a name does. */
#include "agenttrace/common/ignores.h"
#include "tests/fuzz/fuzz.h"

static GBytes *read_rules(const char *path, void *rules)
{
	return g_bytes_ref(rules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *given =
		g_strdup_printf("top/%.*s", (int)size, size ? (const char *)data : "");
	g_autofree char *path = g_canonicalize_filename(given, "/");
	size_t start = MIN(strlen(given) - strlen("top"), size);
	g_autoptr(GBytes) rules = g_bytes_new(size ? data + start : NULL, size - start);
	struct ignores *ignores = ignores_new(read_rules, rules);
	size_t length = ignores_match(ignores, path + 1);

	REQUIRE(length < strlen(path) && (!length || strchr("/", path[length + 1])));
	REQUIRE(ignores_match(ignores, path + 1) == length);
	ignores_free(ignores);
	return 0;
}
