#include "tests/unit/judge_world.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include "agenttrace/schema/tmp_owners.h"
#include "tracer/judge/denied_copies.h"
#include "tracer/judge/own_objects.h"
#include "tracer/monitor/actions.h"
#include "tracer/net/servers.h"
#include "tracer/tracee/tasks.h"
#include "tracer/tracee/terminals.h"

static const char rules[] = "version 1\n"
			    "read ~/r/**\n"
			    "write ~/w/**\n"
			    "exec ~/bin/**\n"
			    "write $SCRATCH/**\n"
			    "deny read ~/w/**/.env\n"
			    "deny exec ~/bin/curl\n"
			    "deny exec ~/w/tool\n"
			    "connect api.example.com:443\n"
			    "connect 192.0.2.53:53\n"
			    "connect unix:~/r/app.sock\n"
			    "deny connect bad.example.com:*\n"
			    "listen 127.0.0.1:8000\n"
			    "listen localhost:8001\n"
			    "listen unix:~/r/mine.sock\n";

/* Each holds its own name, but for the copy of curl. */
static const char *const files[] = { "secret",	 "r/f",		"w/f",
				     "w/tool",	 "w/clean/a/f", "w/dirty/a/.env",
				     "bin/tool", "bin/curl" };

struct dirs dirs;
static struct profile *profile;
static struct policy *policy;
static struct tasks *tasks;
struct judge judge;
struct call call;
struct verdict verdict;

char *in_home(const char *name)
{
	return *name == '/' ? g_strdup(name) : g_build_filename(dirs.home, name, NULL);
}

void put(const char *name, const char *content)
{
	g_autofree char *path = in_home(name);
	g_autofree char *parent = g_path_get_dirname(path);

	assert_int_equal(g_mkdir_with_parents(parent, 0700), 0);
	assert_true(g_file_set_contents_full(path, content, -1, 0, 0700, NULL));
}

struct resolved_path place_of(const char *name)
{
	struct resolved_path place = RESOLVED_PATH_INIT;

	place.path = in_home(name);
	place.name = g_path_get_basename(place.path);

	g_autofree char *parent = g_path_get_dirname(place.path);

	place.dir = open(parent, O_PATH | O_CLOEXEC);
	place.error = lstat(place.path, &place.st) < 0 ? errno : 0;
	return place;
}

void begin(const char *syscall, enum op op, const char *path)
{
	const struct syscall_spec *spec = syscall_table;

	while (spec->name && !streq(spec->name, syscall))
		spec++;
	assert_non_null(spec->name);
	call_clear(&call);
	call = call_new(NULL, &(struct caller){ -1, 0, getpid(), getpid(), .tasks = tasks },
			spec->action);
	call.spec = spec;
	call.op = op;
	if (path)
		call.at = place_of(path);
}

const char *judged(void)
{
	static char words[PATH_MAX];
	const struct need *need = &verdict.missing;

	verdict_clear(&verdict);
	verdict = judge_call(&judge, &call, action_table[call.action].judge);
	if (verdict.outcome == OUTCOME_ALLOW)
		return need_is_set(need) || verdict.guard || verdict.error ? "inconsistent" : "ok";

	g_autoptr(GString) text = g_string_new(verdict.outcome == OUTCOME_PRETEND ? "just " : "");

	g_string_append(text, verdict.error ? strerrorname_np(verdict.error) : "0");
	if (verdict.rule)
		g_string_append_printf(text, " by %s",
				       verdict.rule->reason ? "a built-in" : verdict.rule->pattern);
	if (verdict.guard)
		g_string_append_printf(text, ": %s", verdict.guard);
	if (need_is_set(need))
		g_string_append_printf(text, " needs %s %s", rule_kind_name(need->kind),
				       need->path ?: need->host);
	if (need->host)
		g_string_append_printf(text, ":%d", need->port);
	g_string_replace(text, dirs.home, "~", 0);
	g_strlcpy(words, text->str, sizeof(words));
	return words;
}

const char *on_file(const char *syscall, enum op op, const char *path)
{
	begin(syscall, op, path);
	return judged();
}

const char *opening(enum op op, const char *path)
{
	return on_file("openat", op, path);
}

const char *renaming(const char *from, const char *to, unsigned flags)
{
	begin("renameat2", OP_RENAME, from);
	call.to = place_of(to);
	call.flags = flags;
	return judged();
}

const char *with_args(const char *syscall, int a, int b, int c, int fifth)
{
	begin(syscall, OP_OTHER, NULL);
	memcpy(call.args, (uint64_t[6]){ a, b, c, 0, fifth }, sizeof(call.args));
	call.flags = (unsigned)call_arg(&call, call.spec->flags);
	return judged();
}

int make_world(void **state)
{
	struct error err;

	dirs.home = g_mkdtemp(g_strdup("/tmp/judges.XXXXXX"));
	assert_non_null(dirs.home);
	dirs.state = in_home("state");
	dirs.config = in_home("config");
	assert_int_equal(mkdir(dirs.state, 0700), 0);
	FOR_EACH(name, files)
		put(*name, *name);
	put("bin/copy", "bin/curl");
	assert_int_equal(profile_parse("/nowhere/t", rules, &profile, &err), 0);
	policy = policy_new(profile, &dirs);
	tasks = tasks ?: tasks_new(NULL);
	judge = (struct judge){ policy,
				tmp_owners_new(dirs.state, "/nowhere/t"),
				denied_copies_new(policy),
				servers_new(true),
				.terminals = terminals_new((dev_t[4]){ makedev(136, 7) }),
				.own_objects = own_objects_new() };
	call = call_new(NULL, &(struct caller){ 0 }, ACT_UNKNOWN);
	verdict = (struct verdict){ 0 };
	return 0;
}

int end_world(void **state)
{
	verdict_clear(&verdict);
	call_clear(&call);
	own_objects_free(judge.own_objects);
	terminals_free(judge.terminals);
	servers_free(judge.servers);
	denied_copies_free(judge.denied_copies);
	tmp_owners_free(judge.tmp_owners);
	policy_free(policy);
	profile_free(profile);
	remove_tree(dirs.home);
	dirs_clear(&dirs);
	return 0;
}
