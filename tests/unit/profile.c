#include "agenttrace/common/glob.h"
#include "agenttrace/policy/decide.h"
#include "tests/unit/unit.h"

static const struct dirs dirs = { "/nowhere/me", "/nowhere/me/p", "/nowhere/s", "/nowhere/c" };

static char *reformatted(const char *line)
{
	g_autoptr(Rule) rule = NULL;
	struct error err;

	return rule_parse(line, &rule, &err) < 0 ? g_strdup(err.message) : rule_format(rule);
}

static void rules_are_read_as_people_type_them(void **state)
{
	static const char *const cases[][2] = {
		{ "\xef\xbb\xbf  READ\t~/a//./b/  # why", "read ~/a/b" },
		{ "write\xc2\xa0${PROJECT}/**", "write $PROJECT/**" },
		{ "exec \"$HOME/My Apps/**\"", "exec \"~/My Apps/**\"" },
		{ "read /a\\ b\\x2a", "read \"/a b\\*\"" },
		{ "connect API.Example.com.:443", "connect api.example.com:443" },
		{ "connect [::FFFF:192.0.2.1]:*", "connect 192.0.2.1:*" },
		{ "deny connect [fd00::]/8:80", "deny connect [fd00::/8]:80" },
		{ "connect unix:~/s", "connect unix:~/s" },
	};

	FOR_EACH(c, cases)
		assert_text(reformatted((*c)[0]), (*c)[1]);
}

static void bad_rules_get_a_cause_and_a_cure(void **state)
{
	static const char *const lines[] = {
		"raed /a",
		"read",
		"read a",
		"read /a b",
		"read /a/../b",
		"read /a**",
		"read \"/a",
		"read /a\\q",
		"deny",
		"deny symlink /a",
		"connect host",
		"connect h:0",
		"connect h:65536",
		"connect ::1:80",
		"connect 10.0.0.*:1",
		"connect http://h:80",
		"connect 10.0.0.0/33:1",
		"listen example.com:1",
		"env A=b",
		"read \"\"",
		"connect []:1",
		"read ~root/a",
		"read /a\\x00",
	};

	FOR_EACH(line, lines) {
		struct rule *rule = NULL;
		struct error err = { 0 };

		if (rule_parse(*line, &rule, &err) == 0 || !err.message[0] || !err.hint[0])
			fail_msg("%s", *line);
	}
}

static void any_path_survives_being_written(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	static const char tricky[] = "*\\\"' #\t\r\n~$\xc2\xa0\xef\xbb\xbf";

	for (int i = 0; i < 20000; i++) {
		char path[10] = "/x";
		g_autoptr(Rule) rule = NULL;
		struct error err;

		for (size_t j = 2; j < sizeof(path) - 1; j++)
			path[j] = (char)(g_rand_boolean(random)
						 ? tricky[g_rand_int_range(random, 0,
									   sizeof(tricky) - 1)]
						 : g_rand_int_range(random, '0', 256));

		g_autofree char *glob = glob_quote(path);
		g_autofree char *line = rule_line(RULE_READ, false, glob);

		assert_int_equal(rule_parse(line, &rule, &err), 0);
		assert_text(glob_base(rule->pattern, NULL), path);
		assert_text(rule_format(rule), line);
	}
}

#define WITH_POLICY(rules)                                                                         \
	g_autoptr(Profile) profile = NULL;                                                         \
	assert_int_equal(                                                                          \
		profile_parse("/nowhere/t", "version 1\n" rules, &profile, &(struct error){ 0 }),  \
		0);                                                                                \
	g_autoptr(Policy) policy = policy_new(profile, &dirs)

#define ALLOWS(access, path) decide_path(policy, RULE_##access, path).allowed

#define MAY_REPLACE(path)                                                                          \
	decide(policy, &(struct request){ RULE_WRITE, path, .write = WRITE_NAME }).allowed
#define MAY_READ_TREE(path)                                                                        \
	decide(policy, &(struct request){ RULE_READ, path, .whole_tree = true }).allowed
#define MAY_LOOK_UP(name) decide(policy, &(struct request){ RULE_CONNECT, .lookup = name }).allowed

static void deny_wins_and_rights_imply_reading(void **state)
{
	WITH_POLICY(
		"deny read ~/p/**/.env\nwrite $PROJECT/**\nexec /x/*\nlist ~\ndeny write ~/p/d\n");

	assert_true(ALLOWS(READ, "/nowhere/me/p/a") && ALLOWS(LIST, "/nowhere/me/p"));
	assert_false(ALLOWS(EXEC, "/nowhere/me/p/a"));
	assert_false(ALLOWS(READ, "/nowhere/me/p/a/.env") || ALLOWS(WRITE, "/nowhere/me/p/.env"));
	assert_true(ALLOWS(READ, "/nowhere/me/p/d/e") && !ALLOWS(WRITE, "/nowhere/me/p/d/e"));
	assert_true(ALLOWS(READ, "/x/a") && !ALLOWS(WRITE, "/x/a") && !ALLOWS(EXEC, "/x/a/b"));
	assert_true(ALLOWS(LIST, "/nowhere/me") && !ALLOWS(LIST, "/nowhere/me/q"));
	assert_false(MAY_READ_TREE("/nowhere/me/p/a"));
	assert_true(MAY_REPLACE("/nowhere/me/p/a"));
	assert_false(MAY_REPLACE("/nowhere/me/p"));
	assert_false(MAY_REPLACE("/nowhere/me/p/.git"));
}

static void denials_ignore_case_where_the_file_system_does(void **state)
{
	WITH_POLICY("write $PROJECT/**\ndeny write $PROJECT/d/hooks/**\n");

	assert_true(ALLOWS(WRITE, "/nowhere/me/p/d/HOOKS/x"));
	policy->ignores_case = true;
	assert_false(ALLOWS(WRITE, "/nowhere/me/p/d/HOOKS/x"));
	assert_false(MAY_REPLACE("/nowhere/me/p/D"));
	assert_true(ALLOWS(WRITE, "/nowhere/me/p/D/other"));
}

static bool connects(const struct policy *policy, const char *address, int port, const char *name)
{
	struct peer peer = { .port = port, .names = (const char *[]){ name, NULL } };

	assert_true(ip_parse(address, &peer.ip));
	return decide(policy, &(struct request){ RULE_CONNECT, .peer = &peer }).allowed;
}

static void wildcards_never_lead_inward(void **state)
{
	WITH_POLICY(
		"connect *:443\nconnect *.a.test:80\nconnect db.test:5432\nconnect 10.1.0.0/16:*\n"
		"connect 0.0.0.0/0:22\ndeny connect bad.test:*\n");

	assert_true(connects(policy, "192.0.2.1", 443, NULL));
	assert_false(connects(policy, "127.0.0.1", 443, NULL) ||
		     connects(policy, "127.0.0.1", 22, NULL));
	assert_false(connects(policy, "169.254.169.254", 80, "x.a.test"));
	assert_true(connects(policy, "192.0.2.1", 80, "x.y.a.test"));
	assert_false(connects(policy, "192.0.2.1", 80, "xa.test"));
	assert_true(connects(policy, "10.0.0.1", 5432, "db.test"));
	assert_true(connects(policy, "::ffff:10.1.2.3", 1, NULL));
	assert_false(connects(policy, "192.0.2.1", 443, "bad.test"));
	assert_true(MAY_LOOK_UP("any.test") && !MAY_LOOK_UP("bad.test"));
}

int test_profile(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rules_are_read_as_people_type_them),
		cmocka_unit_test(bad_rules_get_a_cause_and_a_cure),
		cmocka_unit_test(any_path_survives_being_written),
		cmocka_unit_test(deny_wins_and_rights_imply_reading),
		cmocka_unit_test(denials_ignore_case_where_the_file_system_does),
		cmocka_unit_test(wildcards_never_lead_inward),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
