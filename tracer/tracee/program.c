#include "tracer/tracee/program.h"

struct program *program_new(const struct program *fields)
{
	return g_atomic_rc_box_dup(sizeof(*fields), (void *)fields);
}

struct program *program_ref(struct program *program)
{
	return program ? g_atomic_rc_box_acquire(program) : NULL;
}

static void program_clear(void *data)
{
	struct program *program = data;

	g_free(program->exe);
	g_free(program->name);
	g_free(program->purpose.script);
}

void program_unref(struct program *program)
{
	if (program)
		g_atomic_rc_box_release_full(program, program_clear);
}

void exec_attempt_free(void *attempt)
{
	program_unref(((struct exec_attempt *)attempt)->program);
	g_free(attempt);
}
