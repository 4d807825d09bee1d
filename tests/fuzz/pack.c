/*
 * A pack is either rejected with its line, or each of its lines has the words that its keyword
 * takes.
 */
#include "agenttrace/policy/packs.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_autoptr(Pack) pack = NULL;
	struct error err;

	if (pack_parse("p", "p.pack", text, &pack, &err) < 0 || packs_check(pack, &err) < 0) {
		REQUIRE(g_str_has_prefix(err.message, "p.pack:"));
		return 0;
	}
	FOR_EACH_PTR(const struct fact, fact, pack->facts)
		REQUIRE(fact->line > 0 && fact->words[0] && fact->words[1]);
	return 0;
}
