#include "agenttrace/common/address.h"
#include "agenttrace/common/glob.h"
#include "agenttrace/common/text.h"
#include "tests/unit/unit.h"

static void globs_match_by_name(void **state)
{
	static const struct {
		const char *glob, *path;
		bool matches;
	} cases[] = {
		{ "/a/*", "/a/b", true },	{ "/a/*", "/a/b/c", false },
		{ "/a/*", "/a", false },	{ "/a/*", "/a/.b", true },
		{ "/a/**", "/a", true },	{ "/a/**", "/ab", false },
		{ "/**", "/", true },		{ "/", "/a", false },
		{ "/a/**/c", "/a/c", true },	{ "/a/**/c", "/a/c/b/c", true },
		{ "/a/**/c", "/a/c/b", false }, { "/a\\*", "/a*", true },
		{ "/a\\*", "/ab", false },	{ "/a*b*c", "/abbcbc", true },
		{ "/a?[b]", "/a?[b]", true },	{ "/a\\\\*", "/a\\b", true },
		{ "/**", "pipe:[1]", false },	{ "/a*/**/b*", "/ax/y/bz", true },
	};

	FOR_EACH(c, cases) {
		if (glob_match(c->glob, c->path) != c->matches)
			fail_msg("%s against %s", c->glob, c->path);
	}
	assert_true(glob_reaches_below("/a/*/c", "/a/b"));
	assert_false(glob_reaches_below("/a/*", "/a/b"));
}

/* With backtracking this would not end. */
static void globs_with_many_stars_end(void **state)
{
	g_autoptr(GString) glob = g_string_new(NULL);
	g_autoptr(GString) path = g_string_new(NULL);

	for (int i = 0; i < 60; i++) {
		g_string_append(glob, "/**/*a*a*a*a*a*a*a*a");
		g_string_append(path,
				"/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaa/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaa");
	}
	assert_true(glob_match(glob->str, path->str));
	assert_false(glob_match(g_string_append(glob, "b")->str, path->str));
}

static void wildcards_take_any_bytes(void **state)
{
	assert_true(wildcard_match("a?c*", "aéc/d"));
	assert_false(wildcard_match("a?c", "ac"));
	assert_true(wildcard_match("*x?z", "\xf0-x\xffz"));
	assert_true(wildcard_match("\xff*", "\xff-"));
	assert_false(wildcard_match("\xff*", "-"));
}

static void any_bytes_survive_as_text(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int i = 0; i < 5000; i++) {
		char first[9] = "", second[] = "";

		for (size_t j = 0; j < sizeof(first) - 1; j++)
			first[j] = (char)g_rand_int_range(random, 1, 256);

		char *words[] = { first, second, NULL };
		g_autofree char *line = text_join(words);
		g_auto(GStrv) back = text_split(line);

		assert_true(g_utf8_validate(line, -1, NULL));
		assert_true(g_strv_equal((const char *const *)back, (const char *const *)words));
	}
	assert_text(text_printable("é\033\xe2\x80\xae\xc2\x9b"), "é\\x1b\\xe2\\x80\\xae\\xc2\\x9b");
}

static void only_global_addresses_are_public(void **state)
{
	static const char *const inward[] = {
		"127.0.0.1",  "::1",	     "::ffff:10.0.0.1", "0.0.0.0",
		"fe80::1",    "169.254.1.1", "172.31.0.1",	"fd00::1",
		"100.64.0.1", "224.0.0.1",   "64:ff9b::7f00:1"
	};
	static const char *const outward[] = { "192.0.2.1", "172.32.0.1", "2001:db8::1" };
	struct ip ip;

	FOR_EACH(text, inward)
		assert_true(ip_parse(*text, &ip) && !ip_is_public(&ip));
	FOR_EACH(text, outward)
		assert_true(ip_parse(*text, &ip) && ip_is_public(&ip));
}

int test_common(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(globs_match_by_name),
		cmocka_unit_test(globs_with_many_stars_end),
		cmocka_unit_test(wildcards_take_any_bytes),
		cmocka_unit_test(any_bytes_survive_as_text),
		cmocka_unit_test(only_global_addresses_are_public),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
