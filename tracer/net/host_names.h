/* Which host names lead to which addresses, and how this machine resolves them. */
#pragma once

#include "agenttrace/common/address.h"

struct names;

struct names *names_new(void);

/* Notes an answer that @process got. */
void names_add(struct names *names, const char *name, const struct ip *ip, int64_t process);

/*
 * Every name known for @ip, from answers and /etc/hosts, to g_strfreev(); or NULL. *@ret_likeliest
 * points to the one that @process most probably meant.
 */
char **names_of(struct names *names, const struct ip *ip, int64_t process,
		const char **ret_likeliest);

/* Whether /etc/resolv.conf has @ip answer questions. */
bool names_is_resolver(struct names *names, const struct ip *ip);
/* @name without the search domain that a resolver appended, or NULL if it ends in none. */
char *names_without_search_domain(struct names *names, const char *name);
