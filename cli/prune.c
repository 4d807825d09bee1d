#include "agenttrace/forensics/listing.h"
#include "cli/cli.h"

static char *older_than;
static char *max_size;
static gboolean dry_run;

static const GOptionEntry options[] = {
	OPTION_TEXT("older-than", 0, &older_than, "AGE",
		    "Delete what is older than this: 12h, 30d, 8w"),
	OPTION_TEXT("max-size", 0, &max_size, "SIZE",
		    "Delete the oldest until the rest fit: 500M, 2G"),
	OPTION_FLAG("dry-run", 'n', &dry_run, "Only say what would be deleted"),
	{ 0 },
};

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

/* Returns -1 unless all of @text is one number and one of @units: a guess would delete too much. */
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

static int run(char **operands)
{
	double age = parse_amount(older_than, ages), size = parse_amount(max_size, sizes);
	struct error err;

	if (!older_than && !max_size)
		return cli_usage("say what to delete, with --older-than or --max-size");
	if (age < 0)
		return cli_usage("\"%s\" is not an age; write it like 90m, 12h, 30d or 8w",
				 older_than);
	if (size < 0)
		return cli_usage("\"%s\" is not a size; write it like 500M or 2G", max_size);
	return prune_sessions(&(struct prune_limits){ (int64_t)age, (uint64_t)size, dry_run },
			      &err) < 0
		       ? cli_fail(&err)
		       : 0;
}

const struct command command_prune = {
	.name = "prune",
	.summary = "Delete old sessions, with their kept files, and old private caches",
	.examples = "  agenttrace prune --older-than 30d\n"
		    "  agenttrace prune --max-size 2G --dry-run",
	.options = options,
	.run = run,
};
