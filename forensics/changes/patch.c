#include "forensics/changes/patch.h"

#include <zlib.h>

enum {
	BYTES_PER_BINARY_LINE = 52,
};

char *patch_name(const char *prefix, const char *path)
{
	g_autofree char *escaped = g_strescape(path, NULL);

	return g_strdup_printf(streq(escaped, path) ? "%s%s" : "\"%s%s\"", prefix, escaped);
}

static void append_whole(GString *out, char sign, GBytes *content)
{
	size_t size, lines = 0;
	const char *text = g_bytes_get_data(content, &size), *end = text + size;

	if (!size)
		return;
	for (const char *at = text; at < end; at++)
		lines += *at == '\n' || at + 1 == end;
	g_string_append_printf(out, sign == '+' ? "@@ -0,0 +1,%zu @@\n" : "@@ -1,%zu +0,0 @@\n",
			       lines);
	for (const char *at = text; at < end; at++) {
		if (at == text || at[-1] == '\n')
			g_string_append_c(out, sign);
		g_string_append_c(out, *at);
	}
	if (end[-1] != '\n')
		g_string_append(out, "\n\\ No newline at end of file\n");
}

int patch_append_hunks(GString *out, struct comparer *comparer, GBytes *before, GBytes *after,
		       struct error *err)
{
	g_autoptr(GBytes) hunks = NULL;

	if (!before || !after) {
		append_whole(out, after ? '+' : '-', after ?: before);
		return 0;
	}

	int r = comparer_hunks(comparer, before, after, &hunks, err);

	if (hunks && g_bytes_get_size(hunks))
		g_string_append_len(out, g_bytes_get_data(hunks, NULL),
				    (gssize)g_bytes_get_size(hunks));
	if (out->len && out->str[out->len - 1] != '\n')
		g_string_append_c(out, '\n');
	return r;
}

char *patch_blob_id(GBytes *content)
{
	if (!content)
		return g_strdup("0000000000000000000000000000000000000000");

	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
	g_autofree char *header = g_strdup_printf("blob %zu", g_bytes_get_size(content));

	g_checksum_update(sum, (const uint8_t *)header, (gssize)strlen(header) + 1);
	g_checksum_update(sum, g_bytes_get_data(content, NULL), (gssize)g_bytes_get_size(content));
	return g_strdup(g_checksum_get_string(sum));
}

/* A letter for the length, then each four bytes as five digits in base 85. */
static void append_binary_line(GString *out, const uint8_t *bytes, size_t count)
{
	static const char digits[] =
		G_CSET_DIGITS G_CSET_A_2_Z G_CSET_a_2_z "!#$%&()*+-;<=>?@^_`{|}~";

	g_string_append_c(out, (G_CSET_A_2_Z G_CSET_a_2_z)[count - 1]);
	for (size_t at = 0; at < count; at += 4) {
		uint32_t value = 0;

		for (size_t i = at; i < at + 4; i++)
			value = value << 8 | (i < count ? bytes[i] : 0);
		for (uint32_t weight = 85 * 85 * 85 * 85; weight; weight /= 85)
			g_string_append_c(out, digits[value / weight % 85]);
	}
	g_string_append_c(out, '\n');
}

static void append_literal(GString *out, GBytes *content)
{
	size_t size = 0;
	const void *data = content ? g_bytes_get_data(content, &size) : NULL;
	uLongf length = compressBound(size);
	g_autofree uint8_t *packed = g_malloc(length);

	compress(packed, &length, data, size);
	g_string_append_printf(out, "literal %zu\n", size);
	for (size_t at = 0; at < length; at += BYTES_PER_BINARY_LINE)
		append_binary_line(out, packed + at, MIN(length - at, BYTES_PER_BINARY_LINE));
	g_string_append_c(out, '\n');
}

void patch_append_binary(GString *out, GBytes *before, GBytes *after)
{
	g_autofree char *old = patch_blob_id(before);
	g_autofree char *new = patch_blob_id(after);

	g_string_append_printf(out, "index %s..%s\nGIT binary patch\n", old, new);
	append_literal(out, after);
	append_literal(out, before);
}
