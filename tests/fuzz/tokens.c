/* A file with tokens, and the value of a proxy's variable. */
#include "agenttrace/policy/credentials.h"
#include "agenttrace/policy/proxies.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	g_autofree char *lower = g_ascii_strdown(text, -1);
	g_autofree char *variable = g_strconcat("https_proxy=", text, NULL);
	g_autoptr(GPtrArray) tokens = tokens_in(text);
	g_autoptr(GPtrArray) proxies = proxies_find((char *[]){ variable, NULL });

	FOR_EACH_PTR(const struct token, token, tokens) {
		REQUIRE(*token->text && strstr(text, token->text));
		REQUIRE(!token->host || strstr(lower, token->host));
	}
	FOR_EACH_PTR(const struct proxy, proxy, proxies)
		REQUIRE(strstr(lower, proxy->host));
	return 0;
}
