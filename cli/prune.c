#include "agenttrace/forensics/prune.h"
#include "agenttrace/common/amounts.h"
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

static int run(char **operands)
{
	double age = amount_parse_age(older_than), size = amount_parse_size(max_size);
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
