/* Finding the user's own twin of a file that runs later. */
#include "tracer/monitor/stock.h"
#include "tests/unit/unit.h"

static void a_twin_is_sought_only_by_the_names_in_the_path(void **state)
{
	g_autofree char *project = g_mkdtemp(g_strdup("/tmp/stock.XXXXXX"));
	g_autofree char *own = g_strconcat(project, "/.envrc", NULL);
	g_autofree char *path = g_strconcat(project, "/sub/.envrc", NULL);
	static struct session session; /* a stock is never freed */

	session.setup = &(struct setup_message){ .dirs.project = project };
	session.stock = stock_new();
	FOR_EACH(index, session.sensitive)
		*index = glob_index_new();
	glob_index_add(session.sensitive[SENSITIVE_RUNS_LATER], "/**/.envrc", "");
	assert_true(g_file_set_contents(own, "", 0, NULL));

	assert_true(stock_has_twin(&session, path, NULL));
	/* Now it is the project itself, and the other names lie past its end. */
	path[strlen(project)] = '\0';
	assert_false(stock_has_twin(&session, path, NULL));
	remove_tree(project);
}

int test_stock(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_twin_is_sought_only_by_the_names_in_the_path),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
