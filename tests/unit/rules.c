/* The rules that must never be tried against the real thing, on made-up events. */
#include "tracer/recorder/rules.h"
#include "tests/unit/unit.h"

static const struct dirs dirs = { "/nowhere/me", "/nowhere/me/p", "/nowhere/s", "/nowhere/c" };

/* The rule that @facts raises at medium or high, or "". */
static const char *raised(struct event event, struct facts facts)
{
	struct sensitive_set *sensitive = sensitive_set_new(&dirs);
	struct rules *rules = rules_new(&dirs, sensitive, NULL, "claude");
	const char *rule = "";

	event.name = event.name ?: "sh";

	g_autoptr(GPtrArray) findings = rules_check(rules, &event, &facts);

	for (guint i = 0; findings && i < findings->len; i++) {
		const struct finding *finding = findings->pdata[i];

		rule = finding->severity >= SEVERITY_MEDIUM ? finding_rules[finding->kind].id
							    : rule;
	}
	rules_free(rules);
	sensitive_set_free(sensitive);
	return rule;
}

static const char *connecting(const char *addr, int port, bool is_this_machine)
{
	return raised((struct event){ .op = OP_CONNECT, .addr = addr, .port = port },
		      (struct facts){ .is_this_machine = is_this_machine });
}

static void metadata_and_local_ssh_are_ways_out(void **state)
{
	assert_string_equal(connecting("169.254.169.254", 80, false), "escape-socket");
	assert_string_equal(connecting("fd00:ec2::254", 80, false), "escape-socket");
	assert_string_equal(connecting("169.254.169.253", 80, false), "");
	assert_string_equal(connecting("127.0.0.1", 22, true), "escape-socket");
	assert_string_equal(connecting("127.0.0.1", 2200, true), "");
	assert_string_equal(connecting("192.0.2.1", 22, false), "");
}

static void daemons_sockets_are_ways_out(void **state)
{
	static const char *const sockets[] = {
		"/run/docker.sock",
		"/run/user/7/podman/podman.sock",
		"/run/dbus/system_bus_socket",
		"/run/user/7/bus",
		"/tmp/tmux-7/work",
		"/tmp/.X11-unix/X0",
		"@/tmp/.X11-unix/X0",
	};

	FOR_EACH(path, sockets)
		assert_string_equal(raised((struct event){ .op = OP_CONNECT, .path = *path },
					   (struct facts){ 0 }),
				    "escape-socket");
	assert_string_equal(
		raised((struct event){ .op = OP_CONNECT, .path = "/run/postgresql/.s.PGSQL.5432" },
		       (struct facts){ 0 }),
		"");
}

static void an_agent_may_keep_its_own_files_but_not_add_hooks(void **state)
{
	struct event own = { .op = OP_READ, .path = "/nowhere/me/.claude/.credentials.json" };
	struct event others = { .op = OP_READ, .path = "/nowhere/me/.codex/auth.json" };
	struct event save = { .op = OP_RENAME,
			      .name = "claude",
			      .path = "/tmp/t",
			      .new_path = "/nowhere/me/.claude/settings.json" };
	struct facts by_agent = { .caller.name_is_genuine = true };

	assert_string_equal(raised(own, by_agent), "");
	assert_string_equal(raised(others, by_agent), "secret-read");
	assert_string_equal(raised(save, by_agent), "");
	by_agent.adds_command = true;
	assert_string_equal(raised(save, by_agent), "persistence");
}

int test_rules(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(metadata_and_local_ssh_are_ways_out),
		cmocka_unit_test(daemons_sockets_are_ways_out),
		cmocka_unit_test(an_agent_may_keep_its_own_files_but_not_add_hooks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
