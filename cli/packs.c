#include <stdio.h>

#include "agenttrace/common/text.h"
#include "agenttrace/policy/packs.h"
#include "cli/cli.h"

static const GOptionEntry options[] = { { 0 } };

static void list_packs(void)
{
	const GPtrArray *packs = packs_all();

	FOR_EACH_PTR(const struct pack, pack, packs) {
		g_autofree char *path = pack->path ? cli_brief(pack->path) : NULL;
		g_autofree char *line = g_strdup_printf("%-9s %s%s%s", pack->name, pack_about(pack),
							path ? ", in " : "", path ?: "");
		g_autofree char *printable = text_printable(line);

		puts(printable);
	}
}

static void print_pack(const struct pack *pack)
{
	g_auto(GStrv) lines = g_strsplit(pack->text, "\n", -1);

	for (char **line = lines; *line && (line[1] || **line); line++) {
		g_autofree char *printable =
			text_printable(g_strdelimit(g_strchomp(*line), "\t", ' '));

		puts(printable);
	}
}

static int run(char **operands)
{
	const GPtrArray *packs = packs_all();
	struct error err;

	if (!*operands) {
		list_packs();
		return 0;
	}
	if (packs_check_name(*operands, &err) < 0)
		return cli_fail(&err);
	FOR_EACH_PTR(const struct pack, pack, packs)
		if (streq(pack->name, *operands))
			print_pack(pack);
	return 0;
}

const struct command command_packs = {
	.name = "packs",
	.operands = "[PACK]",
	.summary = "List the packs of rules for tools and agents, or print one",
	.examples = "  agenttrace packs\n"
		    "  agenttrace packs node\n"
		    "  agenttrace allow -p claude use node",
	.options = options,
	.run = run,
	.most_operands = 1,
};
