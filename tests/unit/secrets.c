/* One search finds secrets in variables, in arguments and in files. */
#include "agenttrace/policy/secrets.h"
#include "tests/unit/unit.h"

#define LONG "hush0123456789abcdefghijklmnopqrstuv"

static const char *const hits[][2] = {
	{ "SSHPASS", "hush" },
	{ "PGPASSWORD", "hush" },
	{ "MYSQL_PWD", "hush" },
	{ "aws_secret_access_key", "hush" },
	{ "npm_config__authToken", "hush" },
	{ "GITHUB_TOKEN2", "hush" },
	{ "DB_PW", "hush" },
	{ "SECRET_KEY_PROFILE", "hush" },
	{ "BUNDLE_GEMS__TEST", "me:hush" },
	{ "OTEL_EXPORTER_OTLP_HEADERS", "x-team=hush" },
	{ "A", "X-Api-Key: hush" },
	{ "A", "{\"Movies:ApiKey\" : \"hush\"}" },
	{ "A", "postgres://me:hush@a.test/db" },
	{ "A", "postgres://a.test/db?password=hush" },
	{ "A", "jdbc:mysql://a.test/db?user=me&password=hush" },
	{ "A", "redis://:hush@a.test" },
	{ "A", "https://" LONG "@a.test/simple" },
	{ "A", "https://a.test/b?sv=1&sig=hush" },
	{ "A", "https://hooks.slack.com/services/T0/B0/hush" },
	{ "A", "AccountName=a;AccountKey=hush" },
	{ "A", "Server=a;Uid=me;Pwd=hush;" },
	{ "A", "host=a password=hush" },
	{ "A", "Authorization: Basic hush" },
	{ "A", "Authorization=Bearer%20hush" },
	{ "A", "-Dhttp.proxyPassword=hush" },
	{ "A", "{\"client_secret\": \"hush\"}" },
	{ "A", "sk_live_" LONG },
	{ "A", "ghp_" LONG },
	{ "A", "npm_" LONG },
	{ "A", "eyJ" LONG "." LONG "." LONG },
};

static const char *const near_misses[][2] = {
	{ "GIT_CONFIG_KEY_0", "core.abbrev" },
	{ "GIT_ASKPASS", "/usr/bin/ksshaskpass" },
	{ "GIT_AUTHOR_NAME", "Passmore" },
	{ "PROXY_BYPASS", "localhost" },
	{ "KEYBOARD", "us" },
	{ "ACCESS_TOKEN_EXPIRE_MINUTES", "30" },
	{ "JWT_ALGORITHM", "HS256" },
	{ "AUTH_ENABLED", "true" },
	{ "TIKTOKEN_CACHE_DIR", "/tmp/T" },
	{ "POSTGRES_HOST_AUTH_METHOD", "trust" },
	{ "SORT_KEY", "name" },
	{ "GPG_KEY", "ABCDEF0123456789" },
	{ "SSL_KEY", "/home/Me/k.pem" },
	{ "BUNDLE_BUILD__PG", "--with-pg-config" },
	{ "A", "ssh://firstname.lastname@a.test/a" },
	{ "MAX_TOKENS", "100" },
	{ "OLDPWD", "/home/me" },
	{ "A", "postgres://me@a.test:5432/db?sslmode=require" },
	{ "A", "ssh://git@a.test/me/a.git" },
	{ "A", "https://a.test:8080/@scope/name" },
	{ "A", "/opt/task-0123456789abcdefghij/bin:/usr/bin" },
	{ "A", "--max-old-space-size=4096" },
	{ "A", "0123456789abcdef0123456789abcdef01234567" },
	{ "A", "unix:path=/run/user/1000/bus" },
};

static char *as_argument(const char *const row[2])
{
	g_autofree char *word = g_strconcat(row[0], "=", row[1], NULL);
	g_auto(GStrv) words = secrets_mask((char *[]){ "env", word, NULL });

	return g_strdup(words[1]);
}

static char *line_of(const char *const row[2])
{
	return g_strdup_printf("export %s='%s'\n", row[0], row[1]);
}

static char *in_a_file(const char *const row[2])
{
	g_autofree char *line = line_of(row);
	g_autoptr(GBytes) content = g_bytes_new(line, strlen(line));
	g_autoptr(GBytes) masked = secrets_mask_file(content, NULL);

	return g_strndup(g_bytes_get_data(masked, NULL), g_bytes_get_size(masked));
}

static void a_secret_is_found_wherever_it_stands(void **state)
{
	FOR_EACH(row, hits) {
		g_autofree char *argument = as_argument(*row);
		g_autofree char *file = in_a_file(*row);

		if (!secrets_looks_secret((*row)[0], (*row)[1]) || strstr(argument, "hush") ||
		    strstr(file, "hush"))
			fail_msg("%s=%s gave %s and %s", (*row)[0], (*row)[1], argument, file);
	}
}

static void a_near_miss_stays_wherever_it_stands(void **state)
{
	FOR_EACH(row, near_misses) {
		g_autofree char *word = g_strconcat((*row)[0], "=", (*row)[1], NULL);
		g_autofree char *line = line_of(*row);

		if (secrets_looks_secret((*row)[0], (*row)[1]))
			fail_msg("%s is withheld", word);
		assert_text(as_argument(*row), word);
		assert_text(in_a_file(*row), line);
	}
}

static char *masked_words(const char *line)
{
	g_auto(GStrv) words = g_strsplit(line, "|", -1);
	g_auto(GStrv) result = secrets_mask(words);

	return g_strjoinv("|", result);
}

static void secrets_are_masked(void **state)
{
	static const char *const cases[][2] = {
		{ "x|--password=a b", "x|--password=***" },
		{ "x|--api-key|abc|next", "x|--api-key|***|next" },
		{ "sh|-c|curl -u me:pw --token 'a b' h", "sh|-c|curl -u me:*** --token '***' h" },
		{ "sh|-c|GH_TOKEN=abc gh", "sh|-c|GH_TOKEN=*** gh" },
		{ "x|https://me:p@ss@h/p?a=1&access_token=abc&b",
		  "x|https://me:***@h/p?a=1&access_token=***&b" },
		{ "x|{\"password\": \"a b\"}", "x|{\"password\": \"***\"}" },
		{ "x|-H|X-Api-Key: abc", "x|-H|X-Api-Key: ***" },
		{ "mysql|-uroot|-pabc|db", "mysql|-uroot|-p***|db" },
		{ "echo|ghp_0123456789abcdefghij", "echo|***" },
	};
	static const char *const harmless[] = {
		"git|commit|-m|fix the token parser", "docker|run|-u|1000:1000", "mkdir|-p|a",
		"curl|https://example.com:8080/a@b",  "x|--max-tokens=5|",	 "sort|--key=2",
	};

	FOR_EACH(c, cases)
		assert_text(masked_words((*c)[0]), (*c)[1]);
	FOR_EACH(line, harmless)
		assert_text(masked_words(*line), *line);
}

static void secret_variables_are_recognised(void **state)
{
	char *environment[] = { "GITHUB_TOKEN=x",
				"aws_secret_access_key=x",
				"DB=pg://u:p@h",
				"PWD=/",
				"KEYBOARD=us",
				"GIT_AUTHOR_NAME=x",
				"MAX_TOKENS=1",
				"URL=http://h:80/",
				NULL };
	g_auto(GStrv) names = secrets_in_environment(environment);

	assert_text(g_strjoinv(" ", names), "DB GITHUB_TOKEN aws_secret_access_key");
}

int test_secrets(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_secret_is_found_wherever_it_stands),
		cmocka_unit_test(a_near_miss_stays_wherever_it_stands),
		cmocka_unit_test(secrets_are_masked),
		cmocka_unit_test(secret_variables_are_recognised),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
