#include "tracer/net/sockaddr.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct endpoint e = { .length = (socklen_t)MIN(size, sizeof(e.raw)) };
	struct ip ip;

	if (size)
		memcpy(&e.raw, data, e.length);
	endpoint_parse(&e);
	REQUIRE(strlen(e.name) <= sizeof(e.raw.un.sun_path) && endpoint_equal(&e, &e));
	if (e.kind != ENDPOINT_IP)
		return 0;

	struct endpoint plain = endpoint_make(&e.ip, e.port);

	REQUIRE(endpoint_equal(&e, &plain) && ip_parse(ip_format(&e.ip).text, &ip) &&
		ip_equal(&ip, &e.ip));
	REQUIRE(!ip_is_public(&ip) || (!ip_is_loopback(&ip) && !ip_is_cloud_metadata(&ip)));
	return 0;
}
