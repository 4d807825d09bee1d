/* All that the relay does with a message, as a query and as a reply. */
#include "tracer/relay/dns.h"
#include "tests/fuzz/fuzz.h"

struct reply {
	const uint8_t *bytes;
	size_t size;
	unsigned addresses;
};

/* An address is in the reply, after the length that its record gives it. */
static void see_address(const struct ip *ip, void *data)
{
	struct reply *reply = data;
	uint8_t v4[2 + NS_INADDRSZ] = { 0, NS_INADDRSZ };
	uint8_t v6[2 + NS_IN6ADDRSZ] = { 0, NS_IN6ADDRSZ };

	memcpy(v4 + 2, ip->bytes + NS_IN6ADDRSZ - NS_INADDRSZ, NS_INADDRSZ);
	memcpy(v6 + 2, ip->bytes, NS_IN6ADDRSZ);
	REQUIRE(memmem(reply->bytes, reply->size, v6, sizeof(v6)) ||
		(ip_is_v4(ip) && memmem(reply->bytes, reply->size, v4, sizeof(v4))));
	reply->addresses++;
}

static unsigned count_addresses(const uint8_t *message, size_t size,
				const struct dns_question *question)
{
	struct reply reply = { message, size };

	dns_each_address(message, size, question, see_address, &reply);
	return reply.addresses;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree uint8_t *message = g_memdup2(data, size);
	struct dns_question question;
	struct ip ip;

	if (!size || !dns_read_query(message, size, &question))
		return 0;
	dns_reverse_address(question.name, &ip);

	unsigned answers = (unsigned)message[6] << 8 | message[7];
	struct dns_question other = question;

	other.name[0] ^= 1;
	REQUIRE(count_addresses(message, size, &question) <= answers);
	REQUIRE(count_addresses(message, size, &other) == 0);

	size_t length = dns_make_error(message, &question, ns_r_nxdomain);

	REQUIRE(length <= size && !dns_read_query(message, length, &question));
	REQUIRE(count_addresses(message, length, &question) == 0);
	return 0;
}
