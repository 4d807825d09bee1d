#include "tracer/relay/dns.h"

#include <resolv.h>

static bool read_question(const uint8_t *message, size_t size, ns_msg *parsed,
			  struct dns_question *ret)
{
	ns_rr record;

	if (ns_initparse(message, (int)size, parsed) < 0 || ns_msg_count(*parsed, ns_s_qd) != 1 ||
	    ns_msg_getflag(*parsed, ns_f_opcode) != ns_o_query ||
	    ns_parserr(parsed, ns_s_qd, 0, &record) < 0)
		return false;

	g_autofree char *lower = g_ascii_strdown(ns_rr_name(record), -1);

	g_strlcpy(ret->name, lower, sizeof(ret->name));
	ret->end = NS_HFIXEDSZ + (size_t)dn_skipname(message + NS_HFIXEDSZ, message + size) +
		   NS_QFIXEDSZ;
	return true;
}

bool dns_read_query(const uint8_t *message, size_t size, struct dns_question *ret)
{
	ns_msg parsed;

	return read_question(message, size, &parsed, ret) && !ns_msg_getflag(parsed, ns_f_qr);
}

void dns_each_address(const uint8_t *message, size_t size, const struct dns_question *question,
		      void (*visit)(const struct ip *ip, void *data), void *data)
{
	struct dns_question echoed;
	ns_msg parsed;
	ns_rr record;

	if (!read_question(message, size, &parsed, &echoed) || !streq(echoed.name, question->name))
		return;
	for (int i = 0; ns_parserr(&parsed, ns_s_an, i, &record) == 0; i++) {
		struct ip ip;

		if (ns_rr_type(record) == ns_t_a && ns_rr_rdlen(record) == NS_INADDRSZ)
			ip = ip_from_v4(ns_rr_rdata(record));
		else if (ns_rr_type(record) == ns_t_aaaa && ns_rr_rdlen(record) == NS_IN6ADDRSZ)
			memcpy(ip.bytes, ns_rr_rdata(record), NS_IN6ADDRSZ);
		else
			continue;
		visit(&ip, data);
	}
}

size_t dns_make_error(uint8_t *message, const struct dns_question *question, ns_rcode code)
{
	HEADER header;

	memcpy(&header, message, sizeof(header));
	header = (HEADER){ .id = header.id,
			   .rd = header.rd,
			   .qr = 1,
			   .ra = 1,
			   .rcode = code,
			   .qdcount = header.qdcount };
	memcpy(message, &header, sizeof(header));
	return question->end;
}

bool dns_reverse_address(const char *name, struct ip *ret)
{
	g_auto(GStrv) labels = g_strsplit(name, ".", -1);
	g_autoptr(GString) text = g_string_new(NULL);
	guint count = g_strv_length(labels);
	bool v4 = count == 6 && g_str_has_suffix(name, ".in-addr.arpa");

	if (!v4 && !(count == 34 && g_str_has_suffix(name, ".ip6.arpa")))
		return false;
	for (guint i = count - 2; i-- > 0;) {
		g_string_append(text, labels[i]);
		if (i && (v4 || i % 4 == 0))
			g_string_append_c(text, v4 ? '.' : ':');
	}
	return ip_parse(text->str, ret);
}
