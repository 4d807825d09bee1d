/*
 * Masking a file keeps its length and its lines, only puts in placeholders, and misses no plain
 * token.
 */
#include "agenttrace/policy/secrets.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char planted[] = "\nexport SOME_TOKEN=planted\n";
	GByteArray *text = g_byte_array_append(g_byte_array_new(), data, (guint)size);
	g_autoptr(GBytes) content = g_byte_array_free_to_bytes(
		g_byte_array_append(text, (const uint8_t *)planted, sizeof(planted) - 1));
	g_autoptr(GBytes) masked = secrets_mask_file(content, NULL);

	REQUIRE(masked && g_bytes_get_size(masked) == g_bytes_get_size(content));

	const char *before = g_bytes_get_data(content, NULL),
		   *after = g_bytes_get_data(masked, NULL);

	for (size_t i = 0; i < g_bytes_get_size(content); i++)
		REQUIRE(after[i] == before[i] || (after[i] == 'x' && before[i] != '\n'));
	REQUIRE(!memmem(after + size, sizeof(planted) - 1, "planted", strlen("planted")));
	return 0;
}
