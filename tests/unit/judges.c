/* What holds for every judge, and the judges of sandboxes, signals and System V IPC. */
#include <signal.h>
#include <sys/shm.h>
#include <sys/wait.h>

#include "tests/unit/judge_world.h"
#include "tracer/judge/own_objects.h"

#define UNSEEN "EACCES: agenttrace could not see what the call was for"
#define OUT_OF_REACH "EPERM: processes outside the session are out of reach"
#define UNKNOWN "ENOSYS: agenttrace does not know how to judge this call"

static void a_call_that_is_bound_to_fail_is_no_refusal(void **state)
{
	expect(opening(OP_READ, "absent"), "EACCES needs read ~/absent");
	call.predicted = 0;
	expect(judged(), "EACCES needs read ~/absent");
	call.predicted = ENOENT;
	expect(judged(), "just ENOENT");

	expect(opening(OP_READ, "r/absent/f"), UNRESOLVED);
	call.predicted = ENOENT;
	expect(judged(), "just ENOENT");

	begin("mkdirat", OP_CREATE, "r");
	call.predicted = EEXIST;
	expect(judged(), "just EEXIST");
}

static void a_gap_or_an_outsider_refuses_what_a_rule_allows(void **state)
{
	static const char outside[] = "EACCES: it leads through a process outside the session";

	expect(renaming("w/f", "w/g", 0), "ok");
	call.to.outsider = 1;
	expect(judged(), outside);
	expect(opening(OP_READ, "r/f"), "ok");
	call.at.outsider = 1;
	expect(judged(), outside);

	for (enum action action = 0; action < ACT_COUNT; action++) {
		begin("openat", OP_READ, "r/f");
		call.action = action;
		call.gap = EPERM;
		expect(judged(), UNSEEN);
	}
}

static void a_grant_covers_one_need_and_no_denial(void **state)
{
	g_autoptr(GArray) granted = g_array_new(FALSE, FALSE, sizeof(struct need));
	g_autofree char *secret = in_home("secret");
	g_autofree char *denied = in_home("w/dirty/a/.env");
	const struct need needs[] = { { RULE_READ, secret }, { RULE_READ, denied } };

	judge.granted = g_array_append_vals(granted, needs, G_N_ELEMENTS(needs));
	expect(opening(OP_READ, "secret"), "ok");
	expect(opening(OP_WRITE, "secret"), "EACCES needs write ~/secret");
	expect(opening(OP_READ, "secret2"), "EACCES needs read ~/secret2");
	expect(opening(OP_READ, denied), "EACCES by ~/w/**/.env");

	begin("openat", OP_READ, "secret");
	call.at.owner = getpid();
	expect(judged(), "EACCES: it belongs to a process outside the session");

	judge.granted = NULL;
	expect(opening(OP_READ, "secret"), "EACCES needs read ~/secret");
}

static void sandboxes_and_unknown_calls_are_refused(void **state)
{
	begin("unshare", OP_OTHER, NULL);
	expect(judged(), "ok");
	call.is_sandboxing = true;
	expect(judged(), "EPERM: mounts and namespaces cannot be used under a profile");

	expect(on_file("chdir", OP_OTHER, dirs.home), "ok");
	call.action = ACT_UNKNOWN;
	call.spec = NULL;
	expect(judged(), UNKNOWN);
	call.indirect = true;
	expect(judged(), "just EFAULT");
}

static const char *aiming(const char *syscall, pid_t target, int signal)
{
	begin(syscall, OP_OTHER, NULL);
	call.caller.pid = call.caller.tid = INT_MAX;
	call.target = target;
	call.flags = (unsigned)signal;
	return judged();
}

/* This process stands for the monitor: its child is in the session, and it is not. */
static void only_the_sessions_processes_are_in_reach(void **state)
{
	pid_t child = fork();

	if (child == 0)
		_exit(0);
	assert_true(child > 0);
	expect(aiming("kill", child, SIGTERM), "ok");
	expect(aiming("kill", getpid(), SIGTERM), OUT_OF_REACH);
	expect(aiming("kill", getpid(), 0), "just 0");
	expect(aiming("kill", 0, SIGTERM), "ok");
	expect(aiming("ptrace", child, 0), "ok");
	expect(aiming("ptrace", getpid(), 0), OUT_OF_REACH);

	expect(aiming("fcntl", child, 0), "ok");
	expect(aiming("fcntl", getpid(), 0), OUT_OF_REACH);
	call.target = child;
	call.spec = &(struct syscall_spec){ .form = FORM_MANY };
	expect(judged(), OUT_OF_REACH);

	assert_int_equal(waitpid(child, NULL, 0), child);
	expect(aiming("kill", child, SIGTERM), "just ESRCH");
	expect(aiming("ptrace", child, 0), "just ESRCH");
}

static void only_the_sessions_ipc_objects_are_in_reach(void **state)
{
	static const char others[] =
		"EACCES: other programs' System V IPC objects are out of reach";
	int id = shmget(IPC_PRIVATE, 1, 0600);
	void *attached = shmat(id, NULL, 0);

	/* It goes with its last user, however the test ends. */
	assert_int_equal(shmctl(id, IPC_RMID, NULL), 0);
	expect(with_args("shmat", id, 0, 0, 0), others);
	expect(with_args("shmctl", id, IPC_RMID, 0, 0), others);
	expect(with_args("shmctl", id, IPC_STAT, 0, 0), "ok");
	own_objects_set_ipc(judge.own_objects, FORM_QUEUE, id, true);
	expect(with_args("shmat", id, 0, 0, 0), others);
	own_objects_set_ipc(judge.own_objects, FORM_SEGMENT, id, true);
	expect(with_args("shmat", id, 0, 0, 0), "ok");
	assert_int_equal(shmdt(attached), 0);
	expect(with_args("shmat", id, 0, 0, 0), "just EINVAL");
}

int test_judges(void)
{
	const struct CMUnitTest tests[] = {
		IN_WORLD(a_call_that_is_bound_to_fail_is_no_refusal),
		IN_WORLD(a_gap_or_an_outsider_refuses_what_a_rule_allows),
		IN_WORLD(a_grant_covers_one_need_and_no_denial),
		IN_WORLD(sandboxes_and_unknown_calls_are_refused),
		IN_WORLD(only_the_sessions_processes_are_in_reach),
		IN_WORLD(only_the_sessions_ipc_objects_are_in_reach),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
