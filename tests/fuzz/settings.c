/* Settings that stay as they are pass, if they parse. A key that runs a command never does. */
#include "agenttrace/policy/settings.h"

#include "policy/settings/entries.h"
#include "tests/fuzz/fuzz.h"

static GBytes *between(const char *start, const uint8_t *data, size_t size, const char *end)
{
	GString *text = g_string_append_len(g_string_new(start), (const char *)data, (gssize)size);

	return g_string_free_to_bytes(g_string_append(text, end));
}

static void check(const struct settings_file *file, const uint8_t *data, size_t size,
		  const char *start, const char *end)
{
	g_autoptr(GBytes) none = g_bytes_new(NULL, 0);
	g_autoptr(GBytes) plain = between("", data, size, "");
	g_autoptr(GBytes) planted = between(start, data, size, end);
	g_autoptr(GPtrArray) entries = entries_parse(file->format, plain);

	REQUIRE(settings_review(file, plain, plain).outcome ==
		(entries ? REVIEW_HARMLESS : REVIEW_OBJECTION));
	REQUIRE(settings_review(file, none, planted).outcome == REVIEW_OBJECTION);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check(&(struct settings_file){ "git", "git-config" }, data, size, "",
	      "\n\n[core]\npager = planted\n");
	check(&(struct settings_file){ "claude", "json" }, data, size,
	      "{\"model\":", ",\"apiKeyHelper\":\"planted\"}");
	check(&(struct settings_file){ "codex", "toml" }, data, size, "",
	      "\n\nnotify = [\"planted\"]\n");

	g_autoptr(GBytes) index = between("DIRC", data, size, "");

	git_index_is_harmless(index, 20);
	REQUIRE(git_indexes_agree(index, index));
	return 0;
}
