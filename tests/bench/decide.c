/* Prints the nanoseconds that one decision takes. usage: decide RULES */
#include <stdio.h>
#include <stdlib.h>

#include "agenttrace/policy/decide.h"

enum {
	ROUNDS = 200000,
};

int main(int argc, char **argv)
{
	static const struct dirs dirs = { "/nowhere/me", "/nowhere/me/p", "/nowhere/s",
					  "/nowhere/c" };
	g_autoptr(GString) text = g_string_new("version 1\nexec /usr/**\nwrite $PROJECT/**\n");
	g_autoptr(Profile) profile = NULL;
	int allowed = 0;

	for (long i = 2; argc == 2 && i < strtol(argv[1], NULL, 10); i++) {
		if (i % 4 == 0)
			g_string_append_printf(text, "read ~/data/%ld/%ld/**\n", i % 7, i);
		else if (i % 4 == 1)
			g_string_append_printf(text, "write ~/.app%ld.json*\n", i);
		else if (i % 4 == 2)
			g_string_append_printf(text, "deny write $PROJECT/d%ld/**\n", i);
		else
			g_string_append_printf(text, "connect host%ld.test:443\n", i);
	}
	if (profile_parse("/nowhere/t", text->str, &profile, &(struct error){ 0 }) < 0)
		return 1;

	g_autoptr(Policy) policy = policy_new(profile, &dirs);
	struct peer peer = { .port = 443, .names = (const char *[]){ "host7.test", NULL } };
	int64_t start = g_get_monotonic_time();

	ip_parse("192.0.2.1", &peer.ip);
	for (int i = 0; i < ROUNDS; i++) {
		allowed += decide_path(policy, RULE_READ, "/usr/lib/x86_64-linux-gnu/libc.so.6")
				   .allowed;
		allowed += decide_path(policy, RULE_READ, "/nowhere/me/data/4/4/file").allowed;
		allowed += decide_path(policy, RULE_READ, "/nowhere/me/.ssh/id_ed25519").allowed;
		allowed += decide(policy, &(struct request){ RULE_WRITE, "/nowhere/me/p/src/main.c",
							     .write = WRITE_NAME })
				   .allowed;
		allowed += decide(policy, &(struct request){ RULE_CONNECT, .peer = &peer }).allowed;
	}
	printf("%.0f\n", (double)(g_get_monotonic_time() - start) * 1000 / ROUNDS / 5);
	return allowed != 4 * ROUNDS;
}
