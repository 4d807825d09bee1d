#include "agenttrace/common/text.h"

static const char named_bytes[] = "\n\t\r";
static const char named_letters[] = "ntr";

/* The length of the character at @at if a terminal would simply show it, else 0. */
static size_t printable_length(const char *at)
{
	if ((unsigned char)*at < 0x80)
		return g_ascii_isprint(*at) ? 1 : 0;

	gunichar c = g_utf8_get_char_validated(at, -1);

	/* Not printable: controls, and format characters such as those that reverse text. */
	if (!g_unichar_validate(c) || !g_unichar_isprint(c) || g_unichar_isspace(c))
		return 0;
	return (size_t)g_unichar_to_utf8(c, NULL);
}

void text_append(GString *out, const char *bytes, const char *also)
{
	while (*bytes) {
		size_t length = printable_length(bytes);

		if (length) {
			if (strchr(also, *bytes))
				g_string_append_c(out, '\\');
			while (length--)
				g_string_append_c(out, *bytes++);
			continue;
		}

		const char *named = strchr(named_bytes, *bytes);

		if (named)
			g_string_append_printf(out, "\\%c", named_letters[named - named_bytes]);
		else
			g_string_append_printf(out, "\\x%02x", (unsigned char)*bytes);
		bytes++;
	}
}

void text_append_word(GString *out, const char *bytes)
{
	bool quoted = !*bytes || strpbrk(bytes, " \n\t\r\"'");

	if (quoted)
		g_string_append_c(out, '"');
	text_append(out, bytes, "\\\"");
	if (quoted)
		g_string_append_c(out, '"');
}

static char *escaped(const char *bytes, const char *also)
{
	GString *out = g_string_sized_new(strlen(bytes));

	text_append(out, bytes, also);
	return g_string_free(out, FALSE);
}

char *text_printable(const char *bytes)
{
	return escaped(bytes, "");
}

char *text_escape(const char *bytes)
{
	return escaped(bytes, "\\");
}

int text_read_escape(const char **at)
{
	const char *p = *at;

	if (p[0] == 'x') {
		if (!g_ascii_isxdigit(p[1]) || !g_ascii_isxdigit(p[2]))
			return -1;

		int byte = g_ascii_xdigit_value(p[1]) * 16 + g_ascii_xdigit_value(p[2]);

		*at += 3;
		return byte ? byte : -1;
	}
	if (!*p)
		return -1;
	*at += 1;

	const char *named = strchr(named_letters, *p);

	if (named)
		return named_bytes[named - named_letters];
	return g_ascii_isalnum(*p) ? -1 : (unsigned char)*p;
}

static void read_byte(const char **at, GString *out)
{
	int byte = (unsigned char)*(*at)++;

	if (byte == '\\')
		byte = text_read_escape(at);
	if (byte > 0)
		g_string_append_c(out, (char)byte);
}

char *text_unescape(const char *text)
{
	if (!strchr(text, '\\'))
		return g_strdup(text);

	GString *out = g_string_new(NULL);

	while (*text)
		read_byte(&text, out);
	return g_string_free(out, FALSE);
}

char *text_join(char *const *words)
{
	GString *out = g_string_new(NULL);

	for (char *const *word = words; *word; word++) {
		if (word != words)
			g_string_append_c(out, ' ');
		text_append_word(out, *word);
	}
	return g_string_free(out, FALSE);
}

char **text_split(const char *line)
{
	GPtrArray *words = g_ptr_array_new();

	while (*line) {
		GString *word = g_string_new(NULL);

		for (bool quoted = false; *line && (quoted || *line != ' ');) {
			if (*line == '"') {
				quoted = !quoted;
				line++;
			} else {
				read_byte(&line, word);
			}
		}
		g_ptr_array_add(words, g_string_free(word, FALSE));
		line += *line == ' ';
	}
	g_ptr_array_add(words, NULL);
	return (char **)g_ptr_array_free(words, FALSE);
}

void text_shorten(char *text, size_t length)
{
	if (strlen(text) > length)
		memcpy(g_utf8_find_prev_char(text, text + length - strlen("...")) ?: text, "...",
		       sizeof("..."));
}

const char *text_plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

bool text_wants_colour(void)
{
	return isatty(STDOUT_FILENO) && !*(g_getenv("NO_COLOR") ?: "") &&
	       !streq(g_getenv("TERM"), "dumb");
}

char *text_size(uint64_t bytes)
{
	g_autofree char *size = g_format_size(bytes);

	return g_str_to_ascii(size, "C");
}

char *text_shell_word(const char *word)
{
	bool plain =
		*word && !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._-+@:,=")];

	return plain ? g_strdup(word) : g_shell_quote(word);
}
