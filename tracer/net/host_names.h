/*
 * Which host names lead to which addresses, and how this machine resolves them. Any thread may call
 * these.
 */
#pragma once

#include "agenttrace/common/address.h"

struct host_names;

struct host_names *host_names_new(void);

/* Notes an answer that @process got. */
void host_names_add(struct host_names *names, const char *name, const struct ip *ip,
		    int64_t process);

/*
 * Every name known for @ip, from answers and /etc/hosts, to g_strfreev(); or NULL. *@ret_likeliest
 * points to the one that @process most probably meant.
 */
char **host_names_of(struct host_names *names, const struct ip *ip, int64_t process,
		     const char **ret_likeliest);

/* Whether /etc/resolv.conf has @ip answer questions. */
bool host_names_is_resolver(struct host_names *names, const struct ip *ip);
/* @name without the search domain that a resolver appended, or NULL if it ends in none. */
char *host_names_without_search_domain(struct host_names *names, const char *name);
