/* All that the relay does with a message, as a query and as a reply. */
#include "tracer/relay/dns.h"
#include "tests/fuzz/fuzz.h"

static void see_address(const struct ip *ip, void *data)
{
	REQUIRE(*ip_format(ip).text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree uint8_t *message = g_memdup2(data, size);
	struct dns_question question;
	struct ip ip;

	if (!size || !dns_read_query(message, size, &question))
		return 0;
	dns_reverse_address(question.name, &ip);
	dns_each_address(message, size, &question, see_address, NULL);

	size_t length = dns_make_error(message, &question, ns_r_nxdomain);

	REQUIRE(length <= size && !dns_read_query(message, length, &question));
	return 0;
}
