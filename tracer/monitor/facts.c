#include "tracer/monitor/facts.h"

#include <fcntl.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "tracer/tracee/contents.h"
#include "tracer/tracee/image.h"
#include "tracer/tracee/proc.h"
#include "tracer/tracee/programs.h"
#include "tracer/tracee/tasks.h"

enum {
	LARGEST_SETTINGS = 1 << 20,
	MOST_REFUSED_PROGRAMS = 1000,
};

static void add_original(const char *path, void *contents)
{
	contents_add(contents, path, false);
}

static struct contents *originals(struct gatherer *gatherer)
{
	static const char *const system[] = { "/usr/*bin/*", "/usr/local/*bin/*", "/*bin/*",
					      "/usr/lib/*/ld-*" };

	if (gatherer->originals)
		return gatherer->originals;
	gatherer->originals = contents_new();
	gatherer->refused_programs = string_table_new(NULL);
	FOR_EACH(glob, system)
		glob_expand(*glob, add_original, gatherer->originals);
	return gatherer->originals;
}

static const char *find_original(struct gatherer *gatherer, const struct request *req,
				 const struct resolved_path *place)
{
	const struct stat *st = &place->st, *last = &gatherer->last_file;

	/* Only the user's own files can be copies that the session, or an earlier one, made. */
	if (!resolved_path_exists(place) || st->st_uid != geteuid() ||
	    (path_is_within(place->path, "/usr") && time_of(&st->st_ctim) < gatherer->began))
		return NULL;
	if (!is_same_inode(st, last) || st->st_size != last->st_size ||
	    memcmp(&st->st_ctim, &last->st_ctim, sizeof(st->st_ctim)) != 0) {
		AUTO_CLOSE int fd = exec_open_to_inspect(req, place);

		gatherer->last_original = contents_find(originals(gatherer), fd);
		gatherer->last_file = *st;
	}
	return streq(gatherer->last_original, place->path) ? NULL : gatherer->last_original;
}

static void note_refused_program(struct gatherer *gatherer, const struct resolved_path *place)
{
	struct contents *contents = originals(gatherer);

	if (resolved_path_exists(place) &&
	    g_hash_table_size(gatherer->refused_programs) < MOST_REFUSED_PROGRAMS &&
	    g_hash_table_add(gatherer->refused_programs, g_strdup(place->path)))
		contents_add(contents, place->path, false);
}

static bool is_in_virtualenv(const struct resolved_path *place, const char *original)
{
	return original && g_str_has_prefix(path_name(original), "python") &&
	       faccessat(place->dir, "../pyvenv.cfg", F_OK, 0) == 0;
}

/* ldd has the loader list a program's libraries, or check it, and run nothing. */
static bool only_inspects(const struct exec_call *exec)
{
	const char *operand = image_loader_operand(exec->argv);

	if (exec->script_count)
		return false;
	for (char **word = exec->argv; operand && *word != operand; word++)
		if (word != exec->argv && (streq(*word, "--list") || streq(*word, "--verify")) &&
		    !g_str_has_prefix(word[-1], "--"))
			return true;
	if (exec->is_glibc_loader)
		return !operand ||
		       *(g_environ_getenv(exec->environment, "LD_TRACE_LOADED_OBJECTS") ?: "");
	return !operand || g_str_has_suffix(exec->argv[0], "ldd");
}

static const char *introduced_preload(const struct exec_call *exec)
{
	static const char *const ways[][2] = { { "LD_PRELOAD", "--preload" },
					       { "LD_AUDIT", "--audit" } };

	FOR_EACH(way, ways) {
		const char *name = (*way)[0];

		/* The loader takes the last of several. */
		for (char **entry = exec->environment; entry && *entry; entry++) {
			const char *value =
				g_str_has_prefix(*entry, name) ? *entry + strlen(name) : "";

			if (*value == '=' && value[1] && !streq(value + 1, g_getenv(name)))
				return value + 1;
		}
		for (char **word = exec->argv; exec->is_loader && *word; word++)
			if (streq(*word, (*way)[1]))
				return word[1];
	}
	return NULL;
}

static const char *stream_of(struct request *req, int fd)
{
	g_autofree char *link = g_strdup_printf("%d/fd/%d", req->tid, fd);

	return request_keep(req, path_read_link(proc_root(), link));
}

/* A session can call cat "ssh", by a link or a copy. */
static bool has_genuine_name(const struct gatherer *gatherer, const struct request *req)
{
	const struct program *caller = req->process->program;

	if (caller && streq(caller->name, req->exec.program->name) &&
	    (caller->through_env || streq(caller->exe, req->at.path)))
		return caller->purpose.name_is_genuine;
	return MAX(time_of(&req->at.st.st_ctim), req->at.own_symlink_time) < gatherer->began;
}

static void gather_exec(struct gatherer *gatherer, struct request *req, struct observation *seen)
{
	const struct exec_call *exec = &req->exec;
	struct program *program = exec->program;
	const struct program *caller = req->process->program;

	seen->name = program->name;
	if (!exec->argv || !resolved_path_exists(&req->at))
		return;
	program->purpose = purpose_of(program->name, exec->argv);
	program->purpose.name_is_genuine = has_genuine_name(gatherer, req);
	seen->started = program->purpose;
	seen->runs_loader = exec->is_loader && !only_inspects(exec);

	const struct resolved_path *runs =
		seen->runs_loader && exec->loaded ? exec->loaded : &req->at;
	/* An agent that was upgraded under its own feet still runs /proc/self/exe. */
	bool is_itself =
		caller && caller->device == runs->st.st_dev && caller->inode == runs->st.st_ino;

	seen->loaded = runs != &req->at ? runs->path : NULL;
	seen->fileless = (runs->anonymous || runs->deleted) && !is_itself;
	seen->copy_of = find_original(gatherer, req, runs);
	seen->copy_is_ordinary = time_of(&runs->st.st_ctim) < gatherer->began ||
				 is_in_virtualenv(runs, seen->copy_of);
	seen->setuid = req->at.st.st_mode & S_ISUID;
	seen->preload = introduced_preload(exec);
	seen->input = seen->started.runs_stdin ? stream_of(req, STDIN_FILENO) : NULL;
	seen->output = seen->started.downloads ? stream_of(req, STDOUT_FILENO) : NULL;
	seen->via_proc_root |= runs->via_proc_root;
	for (size_t i = 0; i < exec->interpreter_count; i++)
		seen->via_proc_root |= exec->interpreters[i].via_proc_root;
	if (req->event.verdict != VERDICT_ALLOW && !seen->copy_of)
		note_refused_program(gatherer, runs);
}

static int count_commands(const struct request *req, const struct resolved_path *place)
{
	AUTO_CLOSE int fd = exec_open_to_inspect(req, place);
	size_t size = fd < 0 ? 0 : (size_t)MIN(place->st.st_size, LARGEST_SETTINGS);
	g_autofree char *text = g_malloc0(size + 1);
	int count = 0;

	if (read(fd, text, size) < 0)
		return 0;
	for (const char *at = text; (at = strstr(at, "command")); at++)
		count += at[strlen("command")] == '"' || g_str_has_prefix(at, "command =");
	return count;
}

/* Agents save their settings by renaming, so the new content is there to be read. */
static bool adds_command(const struct request *req)
{
	const char *path = req->to.path;

	if (req->event.op != OP_RENAME || !path ||
	    !sensitive_find(req->session->sensitive, SENSITIVE_RUNS_LATER, path))
		return false;
	return count_commands(req, &req->at) > count_commands(req, &req->to);
}

static enum relation relation_to(const struct gatherer *gatherer, const struct request *req,
				 pid_t target)
{
	struct proc_status status;

	if (target <= 0 || target == req->pid || proc_status(target, &status) < 0 ||
	    status.tgid == req->pid ||
	    (!req->at.owner && !proc_shares_namespace(req->tid, "ns/pid")))
		return RELATION_NONE;
	if (status.tgid == getpid() || status.tgid == gatherer->foreground)
		return RELATION_SUPERVISOR;
	if (!tasks_is_inside(req->session->tasks, target))
		return RELATION_OUTSIDE;

	/* LeakSanitizer stops a program from a child that shares its memory. */
	const struct process *known = tasks_peek(req->session->tasks, status.tgid);
	bool is_own_parent = status.tgid == req->process->parent_pid && known &&
			     known->program == req->process->program;

	return !req->at.owner && (is_own_parent || proc_descends_from(target, req->pid))
		       ? RELATION_NONE
		       : RELATION_SESSION;
}

static pid_t target_of(const struct gatherer *gatherer, const struct request *req)
{
	const char *name = req->at.owner ? path_name(req->at.path) : NULL;

	if (req->spec->action == ACT_SIGNAL)
		return (req->flags || !req->spec->flags) && (req->target == getpid() ||
							     req->target == gatherer->foreground)
			       ? req->target
			       : 0;
	return streq(name, "environ") || streq(name, "mem") ? req->at.owner : req->target;
}

static enum route route_to(const struct gatherer *gatherer, const struct resolved_path *place)
{
	if (place->via_proc_link)
		return place->via_proc_root ? ROUTE_PROC_ROOT : ROUTE_DESCRIPTOR;
	/* To root, the system's own links are the user's too. */
	return place->own_symlink_time > (geteuid() ? 0 : gatherer->began) ? ROUTE_SYMLINK
									   : ROUTE_DIRECT;
}

struct observation gather(struct gatherer *gatherer, struct request *req)
{
	struct observation seen = {
		.event = &req->event,
		.route = route_to(gatherer, &req->at),
		.via_proc_root = req->at.via_proc_root || req->to.via_proc_root,
		.also_reads = req->spec->action == ACT_OPEN && (req->flags & O_ACCMODE) == O_RDWR,
		.relation = relation_to(gatherer, req, target_of(gatherer, req)),
		.is_signal = req->spec->action == ACT_SIGNAL,
		.is_this_machine = req->net.is_this_machine,
		.adds_command = adds_command(req),
	};

	if (req->process->program)
		seen.caller = req->process->program->purpose;
	if (req->exec.program)
		gather_exec(gatherer, req, &seen);
	return seen;
}
