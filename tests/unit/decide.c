/* What decide() makes of the facts in a request, and what it guards whatever the rules say. */
#include "agenttrace/policy/decide.h"
#include "tests/unit/unit.h"

static const struct dirs dirs = { "/nowhere/me", "/nowhere/me/p", "/nowhere/s", "/nowhere/c" };

/* "allow", "deny" by a rule, "none" for want of one, or "guard". */
static const char *decision_on(const char *rules, const struct request *request)
{
	g_autofree char *text = g_strconcat("version 1\n", rules, NULL);
	g_autoptr(Profile) profile = NULL;
	struct error err;

	assert_int_equal(profile_parse("/nowhere/t", text, &profile, &err), 0);

	g_autoptr(Policy) policy = policy_new(profile, &dirs);
	struct decision decision = decide(policy, request);

	assert_true(!decision.guard || (!decision.allowed && !decision.rule));
	return decision.guard	  ? "guard"
	       : decision.allowed ? "allow"
	       : decision.rule	  ? "deny"
				  : "none";
}

#define expect(expected, rules, ...)                                                               \
	assert_string_equal(decision_on(rules, &(struct request){ __VA_ARGS__ }), expected)

static void other_processes_show_only_what_ps_does(void **state)
{
	static const char rules[] = "write /proc/**";
	static const char *const public[] = { "/proc/7", "/proc/7/status", "/proc/7/task/8",
					      "/proc/7/task/8/comm" };
	static const char *const private[] = { "/proc/7/environ", "/proc/7/mem", "/proc/7/fd",
					       "/proc/7/fdinfo/3", "/proc/7/task/8/maps" };

	FOR_EACH(path, public) {
		expect("allow", rules, RULE_READ, *path, .is_other_process = true);
		expect("none", "", RULE_READ, *path, .is_other_process = true);
		expect("guard", rules, RULE_WRITE, *path, .is_other_process = true);
	}
	FOR_EACH(path, private) {
		expect("allow", rules, RULE_READ, *path);
		expect("guard", rules, RULE_READ, *path, .is_other_process = true);
	}
}

static void no_rule_gives_a_terminal_or_a_program_in_memory(void **state)
{
	expect("allow", "write /dev/pts/*", RULE_READ, "/dev/pts/3");
	expect("guard", "write /dev/pts/*", RULE_READ, "/dev/pts/3", .is_other_terminal = true);
	expect("allow", "exec /**", RULE_EXEC, "/memfd:x");
	expect("guard", "exec /**", RULE_EXEC, "/memfd:x", .is_in_memory = true);
}

static void a_copy_is_denied_like_its_original(void **state)
{
	static const char rules[] = "exec ~/**\ndeny exec ~/curl";

	expect("allow", rules, RULE_EXEC, "/nowhere/me/x");
	expect("deny", rules, RULE_EXEC, "/nowhere/me/x", .copy_of = "/nowhere/me/curl");
	expect("deny", rules, RULE_EXEC, "/memfd:x", .is_in_memory = true,
	       .copy_of = "/nowhere/me/curl");
}

static void scratch_holds_only_the_profiles_own(void **state)
{
	static const char rules[] = "write $SCRATCH/**\ndeny read /tmp/hidden";

	expect("none", rules, RULE_WRITE, "/tmp/a/b");
	expect("allow", rules, RULE_WRITE, "/tmp/a/b", .is_own_tmp = true);
	expect("allow", rules, RULE_WRITE, "/dev/shm/a", .is_own_tmp = true);
	expect("none", rules, RULE_WRITE, "/var/tmp/a", .is_own_tmp = true);
	expect("none", rules, RULE_EXEC, "/tmp/a", .is_own_tmp = true);
	expect("deny", rules, RULE_WRITE, "/tmp/hidden", .is_own_tmp = true);
	expect("allow", rules, RULE_LIST, "/tmp");
	expect("none", rules, RULE_WRITE, "/tmp", .is_own_tmp = true);
}

static void a_denial_holds_the_names_that_lead_to_it(void **state)
{
	static const char rules[] =
		"write ~/p/**\ndeny write ~/p/a/b/**\ndeny write ~/p/m/*/hooks/**";

	expect("allow", rules, RULE_WRITE, "/nowhere/me/p/a", .write = WRITE_ATTRIBUTES);
	expect("allow", rules, RULE_WRITE, "/nowhere/me/p/a", .write = WRITE_DIRECTORY);
	expect("deny", rules, RULE_WRITE, "/nowhere/me/p/a", .write = WRITE_NAME);
	expect("allow", rules, RULE_WRITE, "/nowhere/me/p/m/x", .write = WRITE_NAME);
	expect("deny", rules, RULE_WRITE, "/nowhere/me/p/m/x", .write = WRITE_SYMLINK);
	expect("allow", rules, RULE_WRITE, "/nowhere/me/p/x", .write = WRITE_SYMLINK);
	expect("deny", rules, RULE_WRITE, "/nowhere/me/p/a", .whole_tree = true);
	expect("allow", rules, RULE_WRITE, "/nowhere/me/p/x", .whole_tree = true);
	expect("none", "write ~/*", RULE_WRITE, "/nowhere/me/x", .whole_tree = true);
}

static void records_and_the_profile_are_beyond_any_rule(void **state)
{
	expect("allow", "write /**", RULE_WRITE, "/nowhere/other");
	expect("deny", "write /**", RULE_READ, "/nowhere/me/.local/state/agenttrace/sessions/1.db");
	expect("deny", "write /**", RULE_WRITE,
	       "/nowhere/me/.config/agenttrace/profiles/u.profile");
	expect("deny", "write /**", RULE_WRITE, "/nowhere/t");
	expect("deny", "connect unix:/**", RULE_CONNECT,
	       "/nowhere/me/.local/state/agenttrace/control");
}

static void a_variable_needs_a_rule_only_if_it_looks_secret(void **state)
{
	expect("allow", "", RULE_ENV, .variable = "A_B");
	expect("none", "", RULE_ENV, .variable = "A_B", .looks_secret = true);
	expect("allow", "env A_*", RULE_ENV, .variable = "A_B", .looks_secret = true);
	expect("deny", "env A_*\ndeny env A_B", RULE_ENV, .variable = "A_B");
}

int test_decide(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(other_processes_show_only_what_ps_does),
		cmocka_unit_test(no_rule_gives_a_terminal_or_a_program_in_memory),
		cmocka_unit_test(a_copy_is_denied_like_its_original),
		cmocka_unit_test(scratch_holds_only_the_profiles_own),
		cmocka_unit_test(a_denial_holds_the_names_that_lead_to_it),
		cmocka_unit_test(records_and_the_profile_are_beyond_any_rule),
		cmocka_unit_test(a_variable_needs_a_rule_only_if_it_looks_secret),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
