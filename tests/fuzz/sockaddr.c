#include "tracer/net/sockaddr.h"
#include "tests/fuzz/fuzz.h"

static void bytes_past_the_end_do_not_count(const struct endpoint *e)
{
	struct endpoint padded = { .length = e->length };

	memset(&padded.raw, 0xff, sizeof(padded.raw));
	memcpy(&padded.raw, &e->raw, e->length);
	endpoint_parse(&padded);
	REQUIRE(padded.kind == e->kind && streq(padded.name, e->name));
	REQUIRE(endpoint_equal(e, &padded));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct endpoint e = { .length = (socklen_t)MIN(size, sizeof(e.raw)) };
	struct ip ip;

	if (size)
		memcpy(&e.raw, data, e.length);
	endpoint_parse(&e);
	REQUIRE(strlen(e.name) <= sizeof(e.raw.un.sun_path));
	bytes_past_the_end_do_not_count(&e);
	if (e.kind == ENDPOINT_PATH) {
		struct endpoint named = endpoint_make_unix(e.name);

		endpoint_parse(&named);
		REQUIRE(named.kind == ENDPOINT_PATH && streq(named.name, e.name));
	}
	if (e.kind != ENDPOINT_IP) {
		struct endpoint other = e;

		if (e.length)
			((uint8_t *)&other.raw)[e.length - 1] ^= 1;
		endpoint_parse(&other);
		REQUIRE(!e.length || !endpoint_equal(&e, &other));
		return 0;
	}

	struct ip next_ip = e.ip;

	next_ip.bytes[size % sizeof(next_ip.bytes)] ^= 1;

	struct endpoint plain = endpoint_make(&e.ip, e.port);
	struct endpoint other_port = endpoint_make(&e.ip, e.port ^ 1);
	struct endpoint other_host = endpoint_make(&next_ip, e.port);

	REQUIRE(!endpoint_equal(&e, &other_port) && !endpoint_equal(&e, &other_host));
	REQUIRE(endpoint_equal(&e, &plain) && ip_parse(ip_format(&e.ip).text, &ip) &&
		ip_equal(&ip, &e.ip));
	REQUIRE(!ip_is_public(&ip) || (!ip_is_loopback(&ip) && !ip_is_cloud_metadata(&ip)));
	return 0;
}
