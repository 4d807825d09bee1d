#include "tracer/decode/exec.h"

#include <fcntl.h>

#include "agenttrace/common/path.h"
#include "tracer/decode/decode.h"
#include "tracer/decode/predict.h"
#include "tracer/tracee/image.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/programs.h"

int exec_open_to_inspect(const struct request *req, const struct resolved_path *place)
{
	/* Closing any descriptor of the record would drop SQLite's locks on it. */
	if (!resolved_path_exists(place) || !S_ISREG(place->st.st_mode) ||
	    path_is_within(place->path, req->session->options->dirs->state))
		return -EACCES;
	return resolved_path_open(place, O_RDONLY | O_NONBLOCK, 0);
}

const struct resolved_path *exec_mapped_file(const struct request *req)
{
	const struct exec_call *exec = &req->exec;

	return exec->script_count ? &exec->interpreters[exec->script_count - 1] : &req->at;
}

static int follow_interpreters(struct request *req)
{
	struct caller caller = request_caller(req);
	struct exec_call *exec = &req->exec;

	exec->interpreters = g_new0(struct resolved_path, MOST_INTERPRETERS);
	while (exec->interpreter_count < MOST_INTERPRETERS) {
		AUTO_CLOSE int fd = exec_open_to_inspect(req, exec_mapped_file(req));
		struct image image = image_inspect(fd);
		g_autofree char *interpreter = image.interpreter;

		exec->is_loader = image.is_loader;
		exec->is_glibc_loader = image.is_glibc_loader;
		/* binfmt_misc may know what to do with it. */
		if (fd >= 0 && image.kind == IMAGE_OTHER)
			req->event.result = RESULT_UNKNOWN;
		if (!interpreter)
			return 0;

		struct resolved_path *next = &exec->interpreters[exec->interpreter_count++];
		int r = walk(&caller, AT_FDCWD, interpreter, WALK_FOLLOW, 0, next);

		req->event.result = predict_exec(next);
		if (r < 0 || req->event.result || image.kind != IMAGE_SCRIPT)
			return r;
		exec->script_count++;
	}
	req->event.result = ELOOP;
	return 0;
}

static int find_loaded_program(struct request *req)
{
	struct caller caller = request_caller(req);
	/* As a script's interpreter, a loader gets arguments that we do not work out. */
	const char *operand = req->exec.script_count ? NULL : image_loader_operand(req->exec.argv);

	if (!operand)
		return 0;
	req->exec.loaded = g_new(struct resolved_path, 1);

	int r = walk(&caller, AT_FDCWD, operand, WALK_FOLLOW, 0, req->exec.loaded);

	req->event.detail = req->exec.loaded->path;
	return r;
}

int decode_exec(struct request *req)
{
	int r = decode_path(req, decode_at_flags(req->flags));

	req->event.op = OP_EXEC;
	req->event.result = predict_exec(&req->at);
	if (r == 0) {
		int read = tracee_read_strings(req, request_value(req, 0), &req->exec.argv);

		r = req->event.result ? 0 : decode_read_result(req, read);
	}
	if (r == 0 && !req->event.result)
		r = decode_read_result(req, tracee_read_strings(req, request_value(req, 1),
								&req->exec.environment));
	if (r == 0 && !req->event.result)
		r = follow_interpreters(req);
	if (r == 0 && req->exec.is_loader)
		r = find_loaded_program(req);
	programs_expect(req->session->programs, req);
	return r;
}

void exec_record_interpreters(struct request *req)
{
	for (size_t i = 0; i < req->exec.interpreter_count && event_succeeded(&req->event); i++) {
		const struct resolved_path *place = &req->exec.interpreters[i];
		struct event event = {
			.time = req->event.time,
			.process = req->event.process,
			.program = req->event.started,
			.op = OP_READ,
			.flags = EVENT_INTERPRETER | (place->foreign ? EVENT_FOREIGN : 0) |
				 (req->event.flags & EVENT_FLAGGED ? EVENT_NEEDS_NO_RULE : 0),
			.call = req->event.call,
			.path = place->path,
			.links = place->links ? place->links->str : NULL,
		};

		queue_event(req->session->queue, &event);
	}
}

void exec_call_clear(struct exec_call *exec)
{
	for (size_t i = 0; i < exec->interpreter_count; i++)
		resolved_path_clear(&exec->interpreters[i]);
	if (exec->loaded)
		resolved_path_clear(exec->loaded);
	g_free(exec->loaded);
	g_free(exec->interpreters);
	g_strfreev(exec->environment);
	g_strfreev(exec->argv);
	program_unref(exec->program);
}
