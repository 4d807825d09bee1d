/* Masking keeps each argument in its place, only takes text away, and misses no plain password. */
#include "agenttrace/policy/secrets.h"
#include "tests/fuzz/fuzz.h"

/* Whether @masked is @word with stars in place of some of it. */
static bool comes_from(const char *masked, const char *word)
{
	if (!strstr(masked, "***"))
		return streq(masked, word);
	for (; *masked; masked++) {
		if (*masked == '*')
			continue;
		word = strchr(word, *masked);
		if (!word++)
			return false;
	}
	return true;
}

/* A NUL ends each argument. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);

	for (size_t at = 0; at < size; at += strlen(argv->pdata[argv->len - 1]) + 1)
		g_ptr_array_add(argv, g_strndup((const char *)data + at, size - at));

	guint given = argv->len;

	g_ptr_array_add(argv, g_strdup("--password=planted"));
	g_ptr_array_add(argv, g_strdup("--"));
	g_ptr_array_add(argv, NULL);

	g_auto(GStrv) masked = secrets_mask((char **)argv->pdata);

	REQUIRE(g_strv_length(masked) == given + 2);
	for (guint i = 0; masked[i]; i++)
		REQUIRE(comes_from(masked[i], argv->pdata[i]));
	REQUIRE(!strstr(masked[given], "planted") && streq(masked[given + 1], "--"));
	return 0;
}
