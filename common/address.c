#include "agenttrace/common/address.h"

#include <arpa/inet.h>

struct network {
	struct ip ip;
	unsigned bits;
};

/* clang-format off */
#define V4(a, b, c, d, bits) { { { [10] = 0xff, 0xff, a, b, c, d } }, 96 + (bits) }
#define V6(bits, ...) { { { __VA_ARGS__ } }, bits }
/* clang-format on */

static const struct network loopback[] = { V4(127, 0, 0, 0, 8), V6(128, [15] = 1) };
static const struct network any[] = { V4(0, 0, 0, 0, 32), V6(128, 0) };
static const struct network mapped[] = { V4(0, 0, 0, 0, 0) };
static const struct network nat64[] = { V6(96, 0, 0x64, 0xff, 0x9b) };
static const struct network global_v6[] = { V6(3, 0x20) };

static const struct network on_site_v4[] = {
	V4(0, 0, 0, 0, 8),    V4(10, 0, 0, 0, 8),     V4(100, 64, 0, 0, 10),
	V4(127, 0, 0, 0, 8),  V4(169, 254, 0, 0, 16), V4(172, 16, 0, 0, 12),
	V4(192, 0, 0, 0, 24), V4(192, 168, 0, 0, 16), V4(224, 0, 0, 0, 3),
};

static const struct network metadata[] = {
	V4(169, 254, 169, 254, 32),
	V4(169, 254, 170, 2, 32),
	V4(100, 100, 100, 200, 32),
	V6(128, 0xfd, 0, 0x0e, 0xc2, [14] = 0x02, 0x54),
};

static bool in_any(const struct ip *ip, const struct network *networks, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (ip_in_network(ip, &networks[i].ip, networks[i].bits))
			return true;
	return false;
}

#define IN(ip, networks) in_any(ip, networks, G_N_ELEMENTS(networks))

struct ip ip_from_v4(const void *four_bytes)
{
	struct ip ip = mapped[0].ip;

	memcpy(ip.bytes + 12, four_bytes, 4);
	return ip;
}

bool ip_parse(const char *text, struct ip *ret)
{
	struct in_addr v4;

	if (inet_pton(AF_INET, text, &v4) != 1)
		return inet_pton(AF_INET6, text, ret->bytes) == 1;
	*ret = ip_from_v4(&v4);
	return true;
}

struct ip ip_presumed_for(const char *host)
{
	struct ip ip;

	if (!ip_parse(host, &ip))
		ip_parse(streq(host, "localhost") ? "127.0.0.1" : "192.0.2.1", &ip);
	return ip;
}

struct ip_text ip_format(const struct ip *ip)
{
	struct ip_text out;

	if (ip_is_v4(ip))
		inet_ntop(AF_INET, ip->bytes + 12, out.text, sizeof(out.text));
	else
		inet_ntop(AF_INET6, ip->bytes, out.text, sizeof(out.text));
	return out;
}

bool ip_equal(const struct ip *a, const struct ip *b)
{
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

bool ip_in_network(const struct ip *ip, const struct ip *network, unsigned bits)
{
	unsigned whole = bits / 8, spare = bits % 8;

	return memcmp(ip->bytes, network->bytes, whole) == 0 &&
	       (!spare || (ip->bytes[whole] ^ network->bytes[whole]) >> (8 - spare) == 0);
}

unsigned ip_network_hash(const struct ip *ip, unsigned bits)
{
	unsigned hash = bits;

	for (unsigned at = 0; at < bits; at += 8)
		hash = hash * 257 + (ip->bytes[at / 8] >> (8 - MIN(bits - at, 8)));
	return hash;
}

bool ip_is_v4(const struct ip *ip)
{
	return IN(ip, mapped);
}

bool ip_is_any(const struct ip *ip)
{
	return IN(ip, any);
}

bool ip_is_loopback(const struct ip *ip)
{
	return IN(ip, loopback);
}

bool ip_is_public(const struct ip *ip)
{
	if (!ip_is_v4(ip) && !IN(ip, nat64))
		return IN(ip, global_v6);

	struct ip v4 = ip_from_v4(ip->bytes + 12);

	return !IN(&v4, on_site_v4);
}

bool ip_is_cloud_metadata(const struct ip *ip)
{
	return IN(ip, metadata);
}

char *endpoint_format(const char *host, int port)
{
	bool v6 = strchr(host, ':');
	g_autofree char *number = port < 0 ? g_strdup("*") : g_strdup_printf("%d", port);

	return g_strconcat(v6 ? "[" : "", host, v6 ? "]:" : ":", number, NULL);
}

bool host_name_is_plain(const char *name)
{
	return name && !name[strspn(name, G_CSET_a_2_z G_CSET_DIGITS "-_.")] &&
	       name[strspn(name, G_CSET_DIGITS ".")] && *name != '.' &&
	       !g_str_has_suffix(name, ".") && !strstr(name, "..");
}
