/* The table of actions, and the table of the opens that the kernel may be left to make. */
#include "tracer/monitor/actions.h"

#include <fcntl.h>

#include "tests/unit/unit.h"
#include "tracer/judge/landlock.h"

static void every_action_has_a_row(void **state)
{
	for (enum action action = 0; action < ACT_COUNT; action++) {
		const struct action_row *row = &action_table[action];

		if (!row->decode || !row->judge || !row->watch)
			fail_msg("action %d lacks a decoder, a judge or a watch function", action);
	}
}

static void only_what_is_refused_lacks_a_way_to_act(void **state)
{
	for (enum action action = 0; action < ACT_COUNT; action++) {
		const struct action_row *row = &action_table[action];
		struct call call = call_new(NULL, &(struct caller){ 0 }, action);

		assert_int_equal(!row->enforce, action == ACT_UNKNOWN || action == ACT_MOUNT);
		call.is_sandboxing = true;
		if (!row->enforce || action == ACT_NAMESPACE)
			assert_int_equal(judge_call(NULL, &call, row->judge).outcome,
					 OUTCOME_REFUSE);
	}
}

static void a_missing_function_refuses(void **state)
{
	struct call call = call_new(NULL, &(struct caller){ 0 }, ACT_CHDIR);
	struct verdict verdict = judge_call(NULL, &call, NULL);
	const struct broker broker = { 0 };

	assert_int_equal(verdict.outcome, OUTCOME_REFUSE);
	assert_int_equal(verdict.error, ENOSYS);
	verdict = judge_call(NULL, &call, judge_harmless);
	assert_int_equal(verdict.outcome, OUTCOME_ALLOW);

	AUTO_JOB struct job job = job_new(&broker, &call, &verdict);

	broker_act(&job, broker_continue);
	assert_int_equal(job.answer.kind, ANSWER_CONTINUE);
	broker_act(&job, NULL);
	assert_int_equal(job.answer.kind, ANSWER_RETURN);
	assert_int_equal(job.answer.value, -ENOSYS);
}

enum circumstance {
	BY_LOADER = 1 << 0,
	OPENAT2 = 1 << 1,
	OLD_LANDLOCK = 1 << 2,
	WIDE_LANDLOCK = 1 << 3,
	DELETED = 1 << 4,
	MASKED = 1 << 5,
};

/* Landlock grants reading below /proc, and writing /dev/null. */
static const struct open_case {
	int row;
	bool continues;
	const char *path;
	enum op op;
	unsigned flags;
	unsigned circumstances;
} open_cases[] = {
	{ 0, false, "/proc/version", OP_READ, O_RDONLY, BY_LOADER },
	{ 1, false, "/proc/version", OP_READ, O_RDONLY, MASKED },
	{ 2, false, "/proc/version", OP_READ, O_RDONLY, OPENAT2 | OLD_LANDLOCK },
	{ 2, false, "/proc/version", OP_READ, O_PATH, OPENAT2 | WIDE_LANDLOCK },
	{ 2, false, "/dev/null", OP_WRITE, O_WRONLY, OPENAT2 | WIDE_LANDLOCK },
	{ 3, true, "/dev/zero", OP_READ, O_PATH },
	{ 3, true, "/dev/zero", OP_READ, O_PATH, WIDE_LANDLOCK },
	{ 4, true, "/dev/null", OP_WRITE, O_WRONLY },
	{ 4, true, "/dev/null", OP_WRITE, O_RDWR, WIDE_LANDLOCK },
	{ 5, false, "/dev/zero", OP_WRITE, O_WRONLY },
	{ 5, false, "/dev/null", OP_WRITE, O_RDONLY | O_TRUNC },
	{ 5, false, "/dev/null", OP_WRITE, O_ACCMODE },
	{ 5, false, "/proc/version", OP_CREATE, O_RDONLY | O_CREAT },
	{ 6, false, "/proc/version", OP_READ, O_RDONLY, WIDE_LANDLOCK },
	{ 6, false, "/dev/null", OP_READ, O_RDONLY, WIDE_LANDLOCK },
	{ 7, true, "/proc/version", OP_READ, O_RDONLY },
	{ 7, true, "/proc/version", OP_READ, O_RDONLY, OPENAT2 },
	{ 7, true, "/proc/version", OP_READ, O_RDONLY, OLD_LANDLOCK },
	{ 7, true, "/proc", OP_LIST, O_DIRECTORY },
	{ 8, false, "/dev/zero", OP_READ, O_RDONLY },
	{ 8, false, "/dev", OP_LIST, O_DIRECTORY },
	{ 8, false, "/proc/version", OP_READ, O_RDONLY, DELETED },
};

static void grant(struct landlock *landlock, const char *path, uint64_t rights)
{
	struct stat st;

	assert_int_equal(lstat(path, &st), 0);
	landlock_note(landlock,
		      &(struct landlock_rule){ (char *)path, rights, st.st_dev, st.st_ino });
}

static const struct continue_rule *rule_for(const struct open_case *open)
{
	unsigned has = open->circumstances;
	struct landlock *landlock = landlock_new(has & OLD_LANDLOCK ? ABI_OLDEST : ABI_TRUNCATE);
	struct call call = call_new(NULL, &(struct caller){ 0 }, ACT_OPEN);

	landlock->broker_all_opens = has & WIDE_LANDLOCK;
	grant(landlock, "/proc", FS_READING);
	grant(landlock, "/dev/null", LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE);
	call.spec = &(struct syscall_spec){ .form = has & OPENAT2 ? FORM_IN_MEMORY : FORM_PLAIN };
	call.op = open->op;
	call.flags = open->flags;
	call.at.path = (char *)open->path;
	call.at.deleted = has & DELETED;
	assert_int_equal(lstat(open->path, &call.at.st), 0);

	const struct broker broker = { .landlock = landlock };
	const struct verdict verdict = { .must_broker = has & BY_LOADER, .masked = has & MASKED };
	struct job job = job_new(&broker, &call, &verdict);
	const struct continue_rule *rule = open_continue_rule(&job);

	landlock_free(landlock);
	return rule;
}

/* The last case gets the row that takes all, so a new row that no case reaches fails this. */
static void each_row_of_the_continue_table_is_reached(void **state)
{
	const struct continue_rule *first = rule_for(open_cases);
	int reached = 0;

	assert_non_null(strstr(first->reason, "a loader"));
	FOR_EACH(open, open_cases) {
		const struct continue_rule *rule = rule_for(open);

		if (rule - first != open->row || rule->continues != open->continues)
			fail_msg("case %td got: %s", open - open_cases, rule->reason);
		assert_in_range(open->row, reached, reached + 1);
		reached = open->row;
	}
	assert_true(first[reached].applies(NULL));
}

int test_actions(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_action_has_a_row),
		cmocka_unit_test(only_what_is_refused_lacks_a_way_to_act),
		cmocka_unit_test(a_missing_function_refuses),
		cmocka_unit_test(each_row_of_the_continue_table_is_reached),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
