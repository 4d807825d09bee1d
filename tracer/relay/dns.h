/* The little that we need from DNS messages. */
#pragma once

#include <arpa/nameser.h>

#include "agenttrace/common/address.h"

struct dns_question {
	char name[NS_MAXDNAME]; /* in lower case */
	size_t end;		/* where it ends in the message */
};

/* Fails unless the message is a well-formed, ordinary query with one question. */
bool dns_read_query(const uint8_t *message, size_t size, struct dns_question *ret);

/* Calls @visit for each address in a reply to @question, wherever its aliases led. */
void dns_each_address(const uint8_t *message, size_t size, const struct dns_question *question,
		      void (*visit)(const struct ip *ip, void *data), void *data);

/* Turns a query, in place, into a reply with the error @code. Returns its size. */
size_t dns_make_error(uint8_t *message, const struct dns_question *question, ns_rcode code);

/* The address that a reverse lookup asks about. */
bool dns_reverse_address(const char *name, struct ip *ret);
