#include "agenttrace/common/amounts.h"

#include "agenttrace/common/util.h"

struct unit {
	const char *pattern;
	double factor;
};

/* A capital M is left out: to some it is minutes, and to others months. */
static const struct unit ages[] = {
	{ "(?i)s|sec(ond)?s?", 1e6 }, { "m|(?i)min(ute)?s?", 6e7 }, { "(?i)h|hours?", 36e8 },
	{ "(?i)d|days?", 864e8 },     { "(?i)w|weeks?", 6048e8 },   { 0 },
};

static const struct unit sizes[] = {
	{ "(?i)b", 1 },	       { "(?i)kb?", 1e3 },
	{ "(?i)mb?", 1e6 },    { "(?i)gb?", 1e9 },
	{ "(?i)tb?", 1e12 },   { "(?i)kib", 0x1p10 },
	{ "(?i)mib", 0x1p20 }, { "(?i)gib", 0x1p30 },
	{ "(?i)tib", 0x1p40 }, { 0 },
};

static const struct unit memory[] = {
	{ "(?i)b?", 1 },	   { "(?i)k(i?b?)", 0x1p10 }, { "(?i)m(i?b?)", 0x1p20 },
	{ "(?i)g(i?b?)", 0x1p30 }, { "(?i)t(i?b?)", 0x1p40 }, { 0 },
};

static double parse_amount(const char *text, const struct unit *units)
{
	static const double no_limit = 1e18;

	if (!text || streq(text, "0"))
		return text ? 0 : no_limit;
	for (; units->pattern; units++) {
		g_autofree char *pattern =
			g_strdup_printf("^\\d+(\\.\\d+)? ?(%s)$", units->pattern);

		if (g_regex_match_simple(pattern, text, G_REGEX_RAW, 0))
			return MIN(g_ascii_strtod(text, NULL) * units->factor, no_limit);
	}
	return -1;
}

double amount_parse_age(const char *text)
{
	return parse_amount(text, ages);
}

double amount_parse_size(const char *text)
{
	return parse_amount(text, sizes);
}

double amount_parse_memory(const char *text)
{
	return parse_amount(text, memory);
}
