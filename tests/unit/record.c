#include "agenttrace/schema/record.h"

#include "tests/unit/unit.h"

struct fixture {
	char *path;
	struct record_writer *writer;
	struct record *record;
};

static char **mask_nothing(char *const *argv)
{
	return g_strdupv((char **)argv);
}

static int start_record(void **state)
{
	struct fixture *fixture = *state = g_new0(struct fixture, 1);
	struct session_info info = {
		.id = "1",
		.mode = "run",
		.command = (char *[]){ "true", NULL },
		.dirs = { "/h", "/p", "/s", "/c" },
		.secret_variables = (char *[]){ NULL },
		.kernel = "6.1",
	};
	struct error err;

	close(g_file_open_tmp(NULL, &fixture->path, NULL));
	return record_create(fixture->path, &info, mask_nothing, &fixture->writer, &err);
}

static struct record *finish_and_open(struct fixture *fixture)
{
	struct error err;

	assert_int_equal(record_finish(fixture->writer, &err), 0);
	assert_int_equal(record_open(fixture->path, &fixture->record, &err), 0);
	return fixture->record;
}

static int delete_record(void **state)
{
	g_autofree struct fixture *fixture = *state;
	g_autofree char *path = fixture->path;

	record_free(fixture->record);
	return records_delete(path);
}

static void copy_event(const struct event *event, void *copy)
{
	*(struct event *)copy = *event;
}

static void assert_missing(const struct event *event, void *need)
{
	assert_true(need_equal(&event->missing, need));
}

static void needs_are_stored_as_lines_and_come_back_as_data(void **state)
{
	static struct {
		struct need need;
		const char *line;
	} cases[] = {
		{ { RULE_READ, "/" }, "read /" },
		{ { RULE_WRITE, "/a b/*\\\xff\n\"" }, "write \"/a b/\\*\\\\\\xff\\n\\\"\"" },
		{ { RULE_READ, "pipe:[7]" }, "read pipe:[7]" },
		{ { RULE_CONNECT, "/run/a:1" }, "connect unix:/run/a:1" },
		{ { RULE_LISTEN, "@a*/b" }, "listen unix:@a\\*/b" },
		{ { RULE_CONNECT, NULL, "a.test", -1 }, "connect a.test:*" },
		{ { RULE_CONNECT, NULL, "unix", 80 }, "connect unix:80" },
		{ { RULE_LISTEN, NULL, "::1", 65535 }, "listen [::1]:65535" },
	};
	struct fixture *fixture = *state;

	FOR_EACH(c, cases) {
		assert_text(need_format(&c->need), c->line);
		record_add_event(fixture->writer,
				 &(struct event){ .seq = c - cases + 1, .missing = c->need });
	}

	struct record *record = finish_and_open(fixture);

	FOR_EACH(c, cases)
		assert_true(record_event(record, c - cases + 1, assert_missing, &c->need));
}

static void a_result_can_come_later(void **state)
{
	struct fixture *fixture = *state;
	struct event event = { .result = RESULT_UNKNOWN, .flags = EVENT_SOCKET };

	for (event.seq = 1; event.seq <= 2; event.seq++)
		record_add_event(fixture->writer, &event);
	assert_int_equal(record_commit(fixture->writer, &(struct error){ 0 }), 0);
	record_set_result(fixture->writer, 1, ECONNREFUSED);

	struct record *record = finish_and_open(fixture);

	assert_true(record_event(record, 1, copy_event, &event));
	assert_int_equal(event.result, ECONNREFUSED);
	assert_int_equal(event.flags, EVENT_SOCKET | EVENT_REAL_RESULT);
	assert_true(record_event(record, 2, copy_event, &event));
	assert_int_equal(event.result, RESULT_UNKNOWN);
	assert_int_equal(event.flags, EVENT_SOCKET);
}

int test_record(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(needs_are_stored_as_lines_and_come_back_as_data,
						start_record, delete_record),
		cmocka_unit_test_setup_teardown(a_result_can_come_later, start_record,
						delete_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
