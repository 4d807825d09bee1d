/* The built-in packs, the checks on a user's own, and masking. */
#include "agenttrace/policy/packs.h"

#include "agenttrace/policy/agents.h"
#include "agenttrace/policy/secrets.h"
#include "tests/unit/unit.h"

static void every_built_in_pack_passes_the_checks_and_says_what_it_is(void **state)
{
	const GPtrArray *packs = packs_all();
	struct error err;

	assert_true(packs->len >= 20);
	FOR_EACH_PTR(const struct pack, pack, packs) {
		if (packs_check(pack, &err) < 0)
			fail_msg("%s", err.message);
		assert_true(pack_name_is_valid(pack->name));
		assert_non_null(pack_fact(pack, FACT_ABOUT));
	}
}

static void a_bad_line_is_named_with_its_cause(void **state)
{
	static const char *const cases[][2] = {
		{ "raed ~/x", "unknown keyword" },
		{ "read", "wrong number" },
		{ "read 'a", "quote" },
		{ "read x", "not an absolute path" },
		{ "read ~/x/", "closing slash" },
		{ "read $NO_SUCH_VARIABLE/x", "no pack says" },
		{ "secret ~/../x keys", "\"..\"" },
		{ "connect example.com", "not a host and a port" },
		{ "use npm", "no pack" },
		{ "find X '(' ~/x", "(" },
		{ "set 'A B' c", "not a variable's name" },
		{ "set A $NO_SUCH_VARIABLE", "no pack says" },
		{ "append PATH /x", "separator" },
		{ "link ~/x ~/y", "only in $CACHE" },
		{ "probe open ~/x", "no meaning" },
		{ "folder nice ~/x", "no meaning" },
		{ "registry x ask .", "and then more" },
		{ "saves ~/x/** x json .tmp", "name a file" },
		{ "saves ~/x x yaml .tmp", "no meaning" },
		{ "keys x nice . a.b", "no meaning" },
		{ "project-secret ~/x keys", "$PROJECT" },
	};

	FOR_EACH(bad, cases) {
		g_autofree char *text =
			g_strconcat("\xef\xbb\xbf# mine\r\nread ~/fine\r\n", (*bad)[0], NULL);
		g_autoptr(Pack) pack = NULL;
		struct error err;

		assert_int_equal(pack_parse("p", "p.pack", text, &pack, &err)
					 ?: packs_check(pack, &err),
				 -EINVAL);
		if (!g_str_has_prefix(err.message, "p.pack:3: ") || !strstr(err.message, (*bad)[1]))
			fail_msg("%s gave: %s", (*bad)[0], err.message);
	}
}

static void a_command_is_named_past_its_launchers(void **state)
{
	static const char *const cases[][2] = {
		{ "npx -y @anthropic-ai/claude-code@2", "claude" },
		{ "env -u A B=c nice -n 1 /x/codex", "codex" },
		{ "env -u A B=c /bin/make", "make" },
		{ "npm exec --package p opencode-ai", "opencode" },
		{ "npm install gemini", "npm" },
		{ "npm test", "npm" },
		{ "npm", "npm" },
		{ "env", "env" },
	};

	FOR_EACH(line, cases) {
		g_auto(GStrv) argv = g_strsplit((*line)[0], " ", -1);

		assert_text(command_name(argv), (*line)[1]);
	}
}

static char *masked(const char *text, const struct mask_variables *variables)
{
	g_autoptr(GBytes) content = g_bytes_new(text, strlen(text));
	g_autoptr(GBytes) copy = secrets_mask_file(content, variables);

	assert_int_equal(g_bytes_get_size(copy), strlen(text));
	return g_strndup(g_bytes_get_data(copy, NULL), strlen(text));
}

/* In each, just "HUSH" must go. */
static void secrets_in_files_are_masked(void **state)
{
	static const char *const hits[] = {
		"export DEPLOY_TOKEN=HUSH\nexport COLOUR=blue\n",
		"A=b API_KEY='HUSH' run",
		"export DB_PASSWORD=\"HUSH\"; ls",
		"alias deploy='GH_TOKEN=HUSH gh'",
		"export A_TOKEN=${A_TOKEN:-HUSH}",
		"set -gx OPENAI_API_KEY HUSH",
		"setenv MY_SECRET HUSH",
		"registry=https://r.test/\r\n//r.test/:_authToken=HUSH\r\nfund=false\r\n",
		"//r.test/:_password=HUSH",
		"_auth = HUSH",
		"npmAuthToken: \"HUSH\"",
		"  npmAuthIdent: HUSH",
		"\"//r.test/:_authToken\" \"HUSH\"",
		"\"@a\" = { token = \"HUSH\", url = \"https://r.test\" }",
		"index-url = https://me:HUSH@r.test/simple",
		"[url \"https://me:HUSH@g.test/\"]",
		"\textraHeader = Authorization: Bearer HUSH",
		"\tsmtpPassword = HUSH",
		"{\"client_secret\":\"HUSH\",\"a\":1}",
		"signing.password=HUSH",
		"<username>me</username><password>HUSH</password>",
		"<name>Private-Token</name>\n<value>HUSH</value>",
		"credentials { password 'HUSH' }",
		"BUNDLE_GEMS__TEST: \"HUSH\"",
		"  - https://c.test/t/HUSH/channel",
		"access-tokens = HUSH",
		"user = \"me:HUSH\"",
		"SETUVAR --export A_TOKEN:HUSH",
		"\tsmtpPass = HUSH",
		"\textraHeader = X-Api-Key: HUSH",
		"alias r='redis-cli -h a -a HUSH'",
		"export A_PASSWORD=\"HUSH\" B_TOKEN=HUSH",
		"machine a login me password HUSH",
		"{\"token\":\n  \"HUSH\"}",
		"a: { api_key: \"HUSH\" }",
		"nexusPwd=HUSH\nsigningKey=HUSH",
		"index-url = https://me@corp.test:HUSH@r.test/",
		"<password><![CDATA[HUSH]]></password>",
		"-u me:HUSH\nheader = \"PRIVATE-TOKEN: HUSH\"",
		"alias db='mysql -pHUSH'; f() { sshpass -p HUSH ssh h; curl -u me:HUSH h; x --password HUSH; }",
		"curl -H 'X-Api-Key: HUSH' h",
		"export A_PASSWORD=$'HUSH'",
		"alias api=\"curl -H \\\"Authorization: Bearer HUSH\\\" h\"",
	};

	FOR_EACH(text, hits) {
		g_autoptr(GString) expected = g_string_new(*text);

		g_string_replace(expected, "HUSH", "xxxx", 0);
		assert_text(masked(*text, NULL), expected->str);
	}
	assert_text(masked("password = two words\n", NULL), "password = xxxxxxxxx\n");
	assert_text(masked("repoPassword=$e! cret\n", NULL), "repoPassword=xxxxxxxx\n");
	assert_text(masked("A_PASS='a$(b) c'", NULL), "A_PASS='xxxxxxx'");
	assert_text(masked("# ghp_0123456789abcdefghij", NULL), "# xxxxxxxxxxxxxxxxxxxxxxxx");
	assert_text(masked("-----BEGIN PRIVATE KEY-----\nabcdefghij\nklmnopqrst\n-----END", NULL),
		    "-----BEGIN PRIVATE KEY-----\nxxxxxxxxxx\nxxxxxxxxxx\n-----END");
}

static void what_only_resembles_a_secret_stays(void **state)
{
	static const char *const near_misses[] = {
		"export GH_TOKEN=$(gh auth token)",
		"export GH_TOKEN=\"$(pass show gh)\"",
		"export A_TOKEN=$B_TOKEN",
		"export PASSWORD_STORE_DIR=~/pass SSH_AUTH_SOCK=/run/user/1/ssh",
		"export KEYTIMEOUT=20 TOKENIZERS_PARALLELISM=off",
		"local key=left token=$1 secret=\"$@\"",
		"case $1 in --token | --password) sort -u $a:$b ;; esac",
		"//r.test/:_authToken=${NPM_TOKEN}",
		"read -p \"Password: \" -s p; echo \"done\"",
		"echo ${KEY:0:1} ${TOKEN:+set}",
		"if [ \"$token\" == abc ]; then :; fi",
		"always-auth=true\nauth-type=legacy",
		"[credential]\n\thelper = store\n[user]\n\tsigningkey = ABCDEF0123456789",
		"credential-provider = \"cargo:token\"",
		"\turl = ssh://git@g.test/a.git",
		"curl -H \"Authorization: Bearer $A_TOKEN\" https://me:$PASS@h.test",
		"BUNDLE_MIRROR__ALL: \"http://gems.test/\"\nBUNDLE_JOBS: \"4\"",
	};

	FOR_EACH(text, near_misses)
		assert_text(masked(*text, NULL), *text);
}

static void passed_variables_keep_their_values_and_private_ones_are_not_assigned(void **state)
{
	struct mask_variables variables = { (char *[]){ "A_*", NULL },
					    (char *[]){ "A_ROOT_KEY", NULL },
					    (char *[]){ "GOPATH", NULL } };

	assert_text(masked("A_KEY=sk-0123456789abcdefgh A_ROOT_KEY=v B_KEY=v", &variables),
		    "A_KEY=sk-0123456789abcdefgh A_ROOT_KEY=x B_KEY=x");
	assert_text(masked("export GOPATH=${GOPATH:-~/go} PATH=$GOPATH/bin", &variables),
		    "export _OPATH=${GOPATH:-~/go} PATH=$GOPATH/bin");
	assert_text(masked("local GOPATH=/tmp/a\nGOPATH=$(mktemp -d)", &variables),
		    "local GOPATH=/tmp/a\nGOPATH=$(mktemp -d)");
}

int test_packs(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_built_in_pack_passes_the_checks_and_says_what_it_is),
		cmocka_unit_test(a_bad_line_is_named_with_its_cause),
		cmocka_unit_test(a_command_is_named_past_its_launchers),
		cmocka_unit_test(secrets_in_files_are_masked),
		cmocka_unit_test(what_only_resembles_a_secret_stays),
		cmocka_unit_test(
			passed_variables_keep_their_values_and_private_ones_are_not_assigned),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
