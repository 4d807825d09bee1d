/* Reading settings files, and which changes to them the built-in packs let pass. */
#include "agenttrace/policy/settings.h"

#include "policy/scripts.h"
#include "policy/settings/entries.h"
#include "tests/unit/unit.h"

static struct review review_of(const char *keys, const char *before, const char *after)
{
	g_autoptr(GBytes) old = g_bytes_new(before, strlen(before));
	g_autoptr(GBytes) new = g_bytes_new(after, strlen(after));
	struct settings_file file = { keys,
				      streq(keys, "git")     ? "git-config"
				      : streq(keys, "codex") ? "toml"
							     : "json",
				      (char *[]){ "/p/a.b", NULL } };

	return settings_review(&file, old, new);
}

static void expect(enum review_outcome outcome, const char *keys, const char *before,
		   const char *after)
{
	struct review review = review_of(keys, before, after);

	if (review.outcome != outcome)
		fail_msg("%s -> %s gave %d: %s", before, after, review.outcome, review.text);
}

/* git 2.45 stopped turning each blank inside a value into a space. */
static char *with_spaces(const char *text)
{
	return g_strdelimit(g_strdup(text), "\t\r", ' ');
}

/*
 * As `git config --list` prints it, where a key with no value has no "=". NULL if git rejects it.
 */
static char *as_git_reads(const char *text)
{
	g_autofree char *path = NULL, *out = NULL;
	AUTO_CLOSE int fd = g_file_open_tmp(NULL, &path, NULL);
	int status;

	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	assert_true(g_spawn_sync("/", (char *[]){ "git", "config", "--list", "-f", path, NULL },
				 NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
				 &out, NULL, &status, NULL));
	unlink(path);
	return status ? NULL : with_spaces(out);
}

static void git_reads_the_same_keys_and_values_from_all_that_we_accept(void **state)
{
	static const char *const parts[] = {
		"\n",	 "\n",	   "\n",   "\r\n",     "\r",
		" ",	 "\t",	   "[a]",  "[A.b]",    "[a \"B\\\"]\"]",
		"[a \"", "]",	   "\nk=", "\nK-2 = ", "\nk=",
		"v",	 "v w",	   "\"",   "\"q #\"",  "\\",
		"\\\n",	 "\\\r\n", "\\n",  "\\\\",     "\\\"",
		"#",	 ";",	   "=",	   "\v",       "\xe9",
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	int compared = 0;

	for (int round = 0; round < 2000 && compared < 300; round++) {
		g_autoptr(GString) text = g_string_new("[s]k=");
		g_autoptr(GString) listed = g_string_new(NULL);

		for (int n = g_rand_int_range(random, 1, 10); n > 0; n--)
			g_string_append(text,
					parts[g_rand_int_range(random, 0, G_N_ELEMENTS(parts))]);

		g_autoptr(GPtrArray) entries = git_config_entries(text->str);

		if (!entries)
			continue;
		FOR_EACH_PTR(const struct entry, entry, entries)
			g_string_append_printf(listed, "%s=%s\n", entry->key, entry->value);
		g_string_replace(listed, "=true\n", "\n", 0);

		g_autofree char *ours = with_spaces(listed->str), *theirs = as_git_reads(text->str);

		if (!streq(ours, theirs))
			fail_msg("of <%s> git reads <%s>, and we <%s>", text->str,
				 theirs ?: "nothing", ours);
		compared++;
	}
	assert_int_equal(compared, 300);
}

static void git_keys_that_run_or_point_elsewhere_are_objected_to(void **state)
{
	static const char *const bad[] = {
		"[core]fsmonitor=x",
		"[core]hooksPath=x",
		"[core]worktree=..",
		"[core]bare=maybe",
		"[include]path=x",
		"[includeIf \"gitdir:/\"]path=x",
		"[filter \"user\"]name=x",
		"[alias]description=!x",
		"[branch \"a\"]mergeOptions=-s x",
		"[branch \"a\"]remote=./planted",
		"[remote \"a\"]url=/tmp/a:b",
		"[remote \"a\"]url=ext::sh",
		"[remote \"a\"]url=ssh://-oProxyCommand=x/a",
		"[remote \"a\"]url=helper://a",
		"[remote \"a\"]uploadpack=x",
		"[remote \"a\"]fetch=+refs/heads/*:refs/heads/*",
		"[url \"x\"]insteadOf=y",
		"[submodule \"a\"]update=!x",
		"[user]name=a\\\\\n[core]pager=x",
		"[user]name=\"a",
		"[user]name=a\r\n[core]pager=x",
	};
	static const char *const fine[] = {
		"[user]name=a\\\n[core]pager=x",
		"[branch \"a.b/c\"]remote=.\nmerge=refs/heads/c",
		"\xef\xbb\xbf[pull]\r\n\trebase\r\n",
		"# [core]pager=x",
	};

	FOR_EACH(text, bad)
		expect(REVIEW_OBJECTION, "git", "", *text);
	FOR_EACH(text, fine)
		expect(REVIEW_HARMLESS, "git", "", *text);
	expect(REVIEW_NOTED, "git", "", "[remote \"a\"]url=git@host.test:me/a.git");
}

static void a_key_that_is_not_utf8_is_judged_like_any_other(void **state)
{
	expect(REVIEW_OBJECTION, "git", "", "[remote \"b\xf9\"]\nuploadpack = x\n");
	expect(REVIEW_HARMLESS, "git", "", "[branch \"b\xf9\"]\nmerge = refs/heads/b\n");
}

static void what_the_user_set_must_stay_and_in_its_order(void **state)
{
	const char *before = "[core]pager=a\npager=b\n[user]name=a";

	expect(REVIEW_HARMLESS, "git", before,
	       "[user]email=e\n[CORE]\n pager = \"a\" # c\n[core]pager=b");
	expect(REVIEW_OBJECTION, "git", before, "[core]pager=a");
	expect(REVIEW_OBJECTION, "git", before, "[core]pager=b\npager=a");
	expect(REVIEW_OBJECTION, "git", before, "[core]pager=a\npager=b\npager=a");
	expect(REVIEW_OBJECTION, "git", "[core", "");
}

static void a_changed_url_is_flagged_and_a_branch_names_only_a_known_remote(void **state)
{
	const char *first = "[remote \"o\"]url=https://a.test/";
	struct review review = review_of("git", first, "[remote \"o\"]url=https://me:hush@b.test/");

	assert_int_equal(review.outcome, REVIEW_REDIRECTED);
	assert_non_null(strstr(review.text, "b.test"));
	assert_null(strstr(review.text, "hush"));
	expect(REVIEW_NOTED, "git", first, "");
	expect(REVIEW_HARMLESS, "git", first,
	       "[remote \"o\"]url=https://a.test/\n[remote]pushDefault=o");
	expect(REVIEW_OBJECTION, "git", first,
	       "[remote \"o\"]url=https://a.test/\n[remote]pushDefault=planted");
	expect(REVIEW_NOTED, "git", "[commit]gpgSign", "");
}

static void expect_of_permission(enum review_outcome outcome, const char *permission)
{
	g_autofree char *text =
		g_strdup_printf("{\"permissions\": {\"allow\": [\"%s\"]}}", permission);

	expect(outcome, "claude", "{}", text);
	assert_true(review_of("claude", text, "{}").outcome <= REVIEW_NOTED);
}

static void a_narrow_permission_is_noted_and_a_blanket_one_objected_to(void **state)
{
	static const char *const narrow[] = {
		"Bash(make:*)",	       "Bash(npm run test:*)",
		"Bash(git add *)",     "Bash(./gradlew build)",
		"Bash(shellcheck:*)",  "Bash(python3 -m pytest:*)",
		"Bash(node build.js)", "Bash(uv run pytest:*)",
		"Bash(go test:*)",     "WebFetch(domain:docs.test)",
		"mcp__docs__search",   "Bash(javac:*)",
		"Bash(npx tsc:*)",     "Bash(git config --get:*)",
	};
	static const char *const blanket[] = {
		"Bash",
		"Bash(*)",
		"Bash(:*)",
		"Bash(b*)",
		"Bash(bash:*)",
		"Bash(/bin/sh -c x)",
		"Bash(python3.12:*)",
		"Bash(python -c:*)",
		"Bash(node *)",
		"Bash(env A=1:*)",
		"Bash(git:*)",
		"Bash(git -c:*)",
		"Bash(git config:*)",
		"Bash(npx:*)",
		"Bash(uv run:*)",
		"Bash(uv run python:*)",
		"Bash(make; sh)",
		"Edit",
		"Read(//**)",
		"WebFetch",
		"WebFetch(domain:*)",
		"mcp__docs",
		"Bash(npx node:*)",
		"Bash(uv tool run:*)",
		"Bash(sed a.b:*)",
		"Bash(taskset:*)",
		"Bash(git config core.pager:*)",
	};

	FOR_EACH(permission, narrow)
		expect_of_permission(REVIEW_NOTED, *permission);
	FOR_EACH(permission, blanket)
		expect_of_permission(REVIEW_OBJECTION, *permission);
}

static void json_cannot_disguise_a_change(void **state)
{
	static const char *const bad[] = {
		"{\"permissions.deny[]\": \"Edit\", \"env\": {\"A\": \"1\"}}",
		"{\"permissions\": {\"deny\": \"Edit\"}, \"env\": {\"A\": \"1\"}}",
		"{\"permissions\": {\"deny\": []}, \"env\": {\"A\": \"1\"}}",
		"{\"permissions\": {\"deny\": [\"Edit\"]}, \"env.A\": \"1\"}",
		"{\"permissions\": {\"deny\": [\"Edit\"]}, \"env\": {\"A\": \"1\"}, \"hooks\": []}",
		"{\"permissions\": {\"deny\": [\"Edit\"]}, \"env\": {\"A\": \"1\"}, \"model\": 5}",
		"{\"permissions\": {\"deny\": [\"Edit\"]}, \"env\": {\"A\": \"2\", \"A\": \"1\"}}",
		"{\"permissions\": {\"deny\": [\"Edit\"]}, \"env\": {\"A\": \"1\"}} x",
	};
	const char *before = "{\"permissions\": {\"deny\": [\"Edit\"]}, \"env\": {\"A\": \"1\"}}";

	FOR_EACH(text, bad)
		expect(REVIEW_OBJECTION, "claude", before, *text);
	expect(REVIEW_HARMLESS, "claude", before,
	       "{\"model\": \"opus[1m]\", \"env\": {\"\\u0041\": \"1\"}, \"permissions\": {\"ask\": [], \"deny\": [\"Bash(rm:*)\", \"Edit\"]}}");
}

static void toml_cannot_disguise_a_change(void **state)
{
	static const char *const bad[] = {
		"model = \"\"\"\n\"\"\"\nnotify = [\"x\"]\n# \"\"\"",
		"model = 'a' notify = ['x']",
		"\"model\\u002e\" = \"a\"",
		"[notice]\na = { b = true }\n[mcp_servers.a]\ncommand = \"x\"",
		"projects = { \"/q\" = { trust_level = \"trusted\" } }",
		"[projects.\"/p/a.b/..\"]\ntrust_level = \"trusted\"",
		"[projects.\"/p/a\".b]\ntrust_level = \"trusted\"",
		"[[hooks]]",
		"model = \"a",
	};
	const char *before =
		"x = [ # ]\n'''a''''',\n]\nprojects = { \"/q\" = { trust_level = \"trusted\" } }\n";

	FOR_EACH(text, bad)
		expect(REVIEW_OBJECTION, "codex", "", *text);
	expect(REVIEW_NOTED, "codex", before,
	       "model = \"b\" # c\r\nx = [ # ]\n'''a''''',\n]\n[projects.'/q']\ntrust_level = \"trusted\"\n"
	       "[ projects . \"/p/a.b\" ]\r\ntrust_level=\"trusted\"");
	expect(REVIEW_OBJECTION, "codex", "[a]\nb = 1\n[notice]\nc = 1",
	       "[notice]\nb = 1\nc = 1\n[a]");
}

static void a_folder_that_a_remote_names_is_passed_on_to_be_looked_at(void **state)
{
	struct review review =
		review_of("git", "[remote \"a\"]url=/old\n[core]worktree=../a",
			  "[remote \"a\"]url=/old\n[remote \"b\"]url=../new\n[core]worktree=../b");

	assert_int_equal(review.outcome, REVIEW_NOTED);
	assert_string_equal(review.repositories, "../new\n");
	assert_string_equal(review.work_tree, "../b");
	assert_true(review.moves_work_tree);
	expect(REVIEW_OBJECTION, "git", "", "[remote \"a\"]url=file:///t%6dp/a");
	expect(REVIEW_OBJECTION, "git", "", "[remote \"a\"]url=~/a");
}

static void the_scripts_of_a_command_are_found_however_it_is_quoted(void **state)
{
	static const char *const cases[][2] = {
		{ "\"~/a/guard.sh --log ~/log.txt\"", "/h/a/guard.sh" },
		{ "\"\\\"$CLAUDE_PROJECT_DIR\\\"/b.py && ${HOME}/c.js\"", "/p/b.py /h/c.js" },
		{ "[\"node\", \"dist/main.js\", \"../out.js\"]", "/p/dist/main.js" },
		{ "!sh \"$(git rev-parse --show-toplevel)/x.sh\"", "/p/x.sh" },
		{ "./absent --in notes/a", "/p/absent" },
		{ "npx -y @a/server /usr/bin/true", "" },
	};

	FOR_EACH(one, cases) {
		g_autoptr(GPtrArray) scripts = scripts_in((*one)[0], "/h", "/p");

		g_ptr_array_add(scripts, NULL);

		g_autofree char *found = g_strjoinv(" ", (char **)scripts->pdata);

		assert_string_equal(found, (*one)[1]);
	}
}

int test_settings(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(git_reads_the_same_keys_and_values_from_all_that_we_accept),
		cmocka_unit_test(git_keys_that_run_or_point_elsewhere_are_objected_to),
		cmocka_unit_test(a_key_that_is_not_utf8_is_judged_like_any_other),
		cmocka_unit_test(what_the_user_set_must_stay_and_in_its_order),
		cmocka_unit_test(a_changed_url_is_flagged_and_a_branch_names_only_a_known_remote),
		cmocka_unit_test(a_narrow_permission_is_noted_and_a_blanket_one_objected_to),
		cmocka_unit_test(json_cannot_disguise_a_change),
		cmocka_unit_test(toml_cannot_disguise_a_change),
		cmocka_unit_test(a_folder_that_a_remote_names_is_passed_on_to_be_looked_at),
		cmocka_unit_test(the_scripts_of_a_command_are_found_however_it_is_quoted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
