#include "tracer/relay/sniff.h"

#include "agenttrace/common/address.h"

/* Python's server parts words at all of these. */
#define BLANKS " \t\r\v\f\x1c\x1d\x1e\x1f\x85\xa0"
#define TOKEN_BYTES G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "!#$%&'*+-.^_`|~"

enum {
	TLS_FIRST_RECORD_TYPE = 20,
	TLS_HANDSHAKE = 22,
	TLS_LAST_RECORD_TYPE = 24,
	LONGEST_FIRST_LINE = 1 << 14,
	LONGEST_HOST = 254,
};

static enum protocol sniff_binary(const uint8_t *bytes, size_t size)
{
	/* A hello in the form of SSL 2 has its length, its type and then its version. */
	bool is_old = bytes[0] & 0x80;

	if (size < (is_old ? 4 : 2))
		return PROTOCOL_UNDECIDED;
	if (is_old)
		return bytes[2] == 1 && bytes[3] == 3 ? PROTOCOL_TLS : PROTOCOL_OTHER;
	/* Go takes nearly any version in the first record. */
	return bytes[1] == 3 || (bytes[0] == TLS_HANDSHAKE && bytes[1] < 0x10) ? PROTOCOL_TLS
									       : PROTOCOL_OTHER;
}

static enum protocol sniff_line(const char *text, bool has_more_room)
{
	const char *method = text + strspn(text, BLANKS "\n");
	size_t length = strspn(method, TOKEN_BYTES);
	const char *target = method + length + strspn(method + length, BLANKS);
	const char *version = strcasestr(target, "http/"), *end = strchr(target, '\n');
	bool has_url = *target == '/' ||
		       g_ascii_strncasecmp(target, "http:", strlen("http:")) == 0 ||
		       g_ascii_strncasecmp(target, "https:", strlen("https:")) == 0;

	if (*target && target == method + length)
		return PROTOCOL_OTHER;
	if (version && (!end || version < end) && strchr(BLANKS, version[-1]))
		return PROTOCOL_HTTP;
	if (!end && has_more_room)
		return PROTOCOL_UNDECIDED;
	if (!end)
		return has_url || !strpbrk(target, " \t") || g_str_has_suffix(text, "  ")
			       ? PROTOCOL_HTTP
			       : PROTOCOL_OTHER;
	return has_url && (*target != '/' || g_ascii_isupper(*method)) ? PROTOCOL_OLD_HTTP
								       : PROTOCOL_OTHER;
}

enum protocol sniff(const uint8_t *bytes, size_t size)
{
	if (!size)
		return PROTOCOL_UNDECIDED;

	bool may_be_tls = (*bytes >= TLS_FIRST_RECORD_TYPE && *bytes <= TLS_LAST_RECORD_TYPE) ||
			  (*bytes & 0x80);
	enum protocol binary = may_be_tls ? sniff_binary(bytes, size) : PROTOCOL_OTHER;

	if (binary != PROTOCOL_OTHER)
		return binary;

	size_t length = MIN(size, LONGEST_FIRST_LINE);
	g_autofree char *text = g_malloc0(length + 1);

	for (size_t i = 0; i < length; i++)
		text[i] = (char)(bytes[i] ?: 1);
	return sniff_line(text, size < LONGEST_FIRST_LINE);
}

char *sniff_host(const char *text, size_t length)
{
	if (!length || length > LONGEST_HOST || memchr(text, '\0', length))
		return NULL;

	g_autofree char *name = g_ascii_strdown(text, (gssize)(length - (text[length - 1] == '.')));
	const char *last = strrchr(name, '.') ? strrchr(name, '.') + 1 : name;
	struct ip ip;

	if (ip_parse(name, &ip))
		return g_strdup(ip_format(&ip).text);
	/* A proxy would take 0x7f.1 for an address. */
	if (!host_name_is_plain(name) || !last[strspn(last, G_CSET_DIGITS)] ||
	    g_str_has_prefix(last, "0x"))
		return NULL;
	return g_steal_pointer(&name);
}

char *sniff_authority(const char *text, size_t length, int *port)
{
	g_autofree char *copy = g_strndup(text, length);
	char *host = copy + (*copy == '[');
	size_t host_length = strcspn(host, *copy == '[' ? "]" : ":");
	const char *rest = host + host_length + (host[host_length] == ']');
	guint64 number = 0;

	if (strlen(copy) != length ||
	    (*rest && (*rest != ':' ||
		       !g_ascii_string_to_unsigned(rest + 1, 10, 1, UINT16_MAX, &number, NULL))))
		return NULL;
	*port = number ? (int)number : *port;
	return sniff_host(host, host_length);
}

char *sniff_url(const char *url, int *ret_port)
{
	static const struct {
		const char *start;
		int port;
	} schemes[] = { { "http://", HTTP_PORT },
			{ "https://", HTTPS_PORT },
			{ "ws://", HTTP_PORT },
			{ "ftp://", 21 } };

	FOR_EACH(scheme, schemes) {
		if (g_ascii_strncasecmp(url, scheme->start, strlen(scheme->start)) != 0)
			continue;
		url += strlen(scheme->start);
		*ret_port = scheme->port;
		return sniff_authority(url, strcspn(url, "/"), ret_port);
	}
	return NULL;
}
