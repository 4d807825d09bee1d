/* Landlock never allows what decide() refuses, for random profiles over a small tree. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/unit/unit.h"
#include "tracer/broker/broker.h"
#include "tracer/launch/ruleset.h"

static const char *const directories[] = { "", "/a", "/b", "/a/a", "/a/b", "/b/a" };

static char *random_profile(GRand *random)
{
	static const char *const kinds[] = { "read",	  "read",	"write",
					     "exec",	  "list",	"deny read",
					     "deny list", "deny write", "deny exec" };
	static const char *const endings[] = { "",   "/**", "/**",   "/**",   "/*",
					       "/f", "/f*", "/**/f", "/*/**", "/absent/**" };
	GString *text = g_string_new("version 1\n");

#define ANY(array) array[g_rand_int_range(random, 0, G_N_ELEMENTS(array))]
	for (int count = g_rand_int_range(random, 1, 6); count > 0; count--) {
		g_string_append_printf(text, "%s ", ANY(kinds));
		g_string_append_printf(text, "~%s", ANY(directories));
		g_string_append_printf(text, "%s\n", ANY(endings));
	}
	return g_string_free(text, FALSE);
}

static bool opens(const char *path, int flags)
{
	AUTO_CLOSE int fd = open(path, flags, 0700);

	return fd >= 0;
}

/* The files are no programs, so an exec that Landlock lets pass fails with ENOEXEC. */
static bool runs(const char *file)
{
	execl(file, file, NULL);
	return errno == ENOEXEC;
}

static bool has_exec_rule(const struct policy *policy)
{
	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		if (binding->rule->kind == RULE_EXEC && !binding->rule->deny)
			return true;
	return false;
}

/*
 * Only for an exec rule may it grant a read that the profile does not. It must then say so, and the
 * broker must continue no open that the kernel could take for that read.
 */
static bool reading_is_held(const struct landlock *landlock, const struct policy *policy,
			    const char *file)
{
	struct call call = call_new(NULL, &(struct caller){ 0 }, ACT_OPEN);

	call.spec = syscall_table;
	call.op = OP_READ;
	call.at.path = (char *)file;

	struct job job =
		job_new(&(struct broker){ .landlock = landlock }, &call, &(struct verdict){ 0 });

	return decide_path(policy, RULE_READ, file).allowed ||
	       (has_exec_rule(policy) && landlock->broker_all_opens &&
		!open_continue_rule(&job)->continues);
}

/* Under Landlock: 255 if it lets something through that it should not, else how much it allowed. */
static int try_everything(const struct ruleset *ruleset, const struct policy *policy)
{
	const struct landlock *landlock = ruleset->landlock;
	int allowed = 0;

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || landlock_apply(ruleset->fd) < 0)
		return 255;
	FOR_EACH(name, directories) {
		g_autofree char *directory = g_strconcat(policy->dirs->home, *name, NULL);
		g_autofree char *file = g_strconcat(directory, "/f", NULL);
		g_autofree char *new = g_strconcat(directory, "/new", NULL);
		const struct resolved_path place = { .path = file };
		bool reads = opens(file, O_RDONLY);

		if ((reads && !reading_is_held(landlock, policy, file)) ||
		    (opens(directory, O_RDONLY) &&
		     !decide_path(policy, RULE_LIST, directory).allowed) ||
		    reads != landlock_holds(landlock, RULE_READ, &place) ||
		    runs(file) != landlock_holds(landlock, RULE_EXEC, &place) ||
		    (runs(file) ? !has_exec_rule(policy)
				: decide_path(policy, RULE_EXEC, file).allowed) ||
		    opens(file, O_WRONLY) || opens(new, O_CREAT) || mkdir(new, 0700) == 0 ||
		    unlink(file) == 0)
			return 255;
		allowed += reads + runs(file);
	}
	return allowed;
}

static void landlock_keeps_within_the_profile(void **state)
{
	if (landlock_version() < 2) {
		print_message("# this kernel has no Landlock\n");
		skip();
	}

	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	g_autofree char *home = g_dir_make_tmp(NULL, NULL);
	const struct dirs dirs = { home, NULL, "/nowhere/s", "/nowhere/c" };
	int allowed = 0;

	FOR_EACH(name, directories) {
		g_autofree char *directory = g_strconcat(home, *name, NULL);
		g_autofree char *file = g_strconcat(directory, "/f", NULL);

		assert_true(g_mkdir_with_parents(directory, 0700) == 0 && opens(file, O_CREAT));
	}
	for (int round = 0; round < 600; round++) {
		g_autofree char *text = random_profile(random);
		g_autoptr(Profile) profile = NULL;
		struct ruleset ruleset;
		struct error err;
		int status;

		assert_int_equal(profile_parse("/nowhere/t", text, &profile, &err), 0);

		g_autoptr(Policy) policy = policy_new(profile, &dirs);

		if (fork() == 0)
			_exit(ruleset_build(policy, &ruleset, &err) < 0
				      ? 255
				      : try_everything(&ruleset, policy));
		if (wait(&status) < 0 || !WIFEXITED(status) || WEXITSTATUS(status) == 255)
			fail_msg("%s", text);
		allowed += WEXITSTATUS(status);
	}
	assert_true(allowed > 100);
	remove_tree(home);
}

int test_landlock(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(landlock_keeps_within_the_profile),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
