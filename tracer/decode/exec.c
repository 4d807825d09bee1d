/* Decoding an exec: its program, its interpreters, and afterwards what really started. */
#include "agenttrace/common/path.h"
#include "tracer/decode/decode.h"
#include "tracer/decode/predict.h"
#include "tracer/tracee/image.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/proc.h"
#include "tracer/tracee/purpose.h"

int decode_interpreters(struct call *call)
{
	struct exec_call *exec = &call->exec;

	exec->interpreters = g_new0(struct resolved_path, MOST_INTERPRETERS);
	while (exec->interpreter_count < MOST_INTERPRETERS) {
		AUTO_CLOSE int fd = image_open(call_mapped_file(call));
		struct image image = image_inspect(fd);
		g_autofree char *interpreter = image.interpreter;

		exec->is_loader = image.is_loader;
		exec->is_glibc_loader = image.is_glibc_loader;
		/* It is neither ELF nor a script, but binfmt_misc may know what to do with it. */
		if (fd >= 0 && image.kind == IMAGE_OTHER)
			call->predicted = RESULT_UNKNOWN;
		if (!interpreter)
			return 0;

		struct resolved_path *next = &exec->interpreters[exec->interpreter_count++];
		int r = decode_walk(call, AT_FDCWD, interpreter, WALK_FOLLOW, next);

		call->predicted = predict_exec(next);
		if (r < 0 || call->predicted || image.kind != IMAGE_SCRIPT)
			return r;
		exec->script_count++;
	}
	call->predicted = ELOOP;
	return 0;
}

static int find_loaded_program(struct call *call)
{
	/* As a script's interpreter, a loader gets arguments that we do not work out. */
	const char *operand =
		call->exec.script_count ? NULL : image_loader_operand(call->exec.argv);

	if (!operand)
		return 0;
	call->exec.loaded = g_new(struct resolved_path, 1);
	return decode_walk(call, AT_FDCWD, operand, WALK_FOLLOW, call->exec.loaded);
}

/* ssh may read ssh keys, so a session could call cat "ssh", by a symlink or a copy. */
static bool has_genuine_name(const struct call *call, const char *name)
{
	const struct program *before = call->caller.program;

	if (before && streq(before->name, name) &&
	    (before->through_env || streq(before->exe, call->at.path)))
		return before->purpose.name_is_genuine;
	return MAX(time_of(&call->at.st.st_ctim), call->at.own_symlink_time) < call->decoder->began;
}

static struct program *describe_program(const struct call *call)
{
	const struct program *before = call->caller.program;
	const struct resolved_path *mapped = call_mapped_file(call);
	const char *exe = call->at.path ?: "?", *given = call->raw_path;
	bool nameless = !given || !*given || g_str_has_prefix(given, "/proc/");
	bool keeps_name = before && (before->through_env || (nameless && streq(before->exe, exe)));
	struct program program = {
		.exe = g_strdup(exe),
		.name = g_strdup(keeps_name ? before->name : path_name(nameless ? exe : given)),
		.device = mapped->st.st_dev,
		.inode = mapped->st.st_ino,
		.through_env = mapped != &call->at && streq(path_name(mapped->path), "env"),
	};

	if (call->exec.argv && resolved_path_exists(&call->at)) {
		program.purpose = purpose_of(call->decoder->roles, program.name, call->exec.argv);
		program.purpose.name_is_genuine = has_genuine_name(call, program.name);
	}
	return program_new(&program);
}

int decode_exec(struct call *call)
{
	struct exec_call *exec = &call->exec;
	int r = decode_path(call, decode_at_flags(call->flags));

	call->op = OP_EXEC;
	call->predicted = predict_exec(&call->at);
	if (r == 0) {
		int read = tracee_read_strings(&call->caller, call_value(call, 0), &exec->argv);

		r = call->predicted ? 0 : decode_read_result(call, read);
	}
	if (r == 0 && !call->predicted)
		r = decode_read_result(call, tracee_read_strings(&call->caller, call_value(call, 1),
								 &exec->environment));
	if (r == 0 && !call->predicted)
		r = decode_interpreters(call);
	if (r == 0 && exec->is_loader)
		r = find_loaded_program(call);
	exec->program = describe_program(call);
	return r;
}

int decode_started(struct call *call)
{
	int exe = proc_open(call->caller.tid, "exe", O_PATH);
	int r = exe < 0 ? exe : walk_descriptor(&call->caller, exe, &call->at);
	AUTO_CLOSE int fd = image_open(&call->at);
	struct image image = image_inspect(fd);

	g_free(image.interpreter);
	call->op = OP_EXEC;
	call->exec.is_loader = image.is_loader;
	return r;
}
