#include "tracer/decode/call.h"

#include <stdio.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "tracer/decode/predict.h"
#include "tracer/tracee/memory.h"

struct call call_new(const struct decoder *decoder, const struct caller *caller, enum action action)
{
	return (struct call){
		decoder,
		*caller,
		action,
		.time = g_get_real_time(),
		.predicted = RESULT_UNKNOWN,
		.op = OP_OTHER,
		.at = RESOLVED_PATH_INIT,
		.to = RESOLVED_PATH_INIT,
		.net.socket = -1,
	};
}

static void unpack_socketcall(struct call *call)
{
	unsigned count;

	call->spec = syscall_find_socketcall((unsigned)call->args[0], &count);
	call->indirect = true;
	if (call->spec && tracee_read_words(&call->caller, call->args[1], call->args, count) < 0)
		call->spec = NULL;
}

/* The upper half of its first argument is a version. The call's own follow, still in registers. */
static void unpack_ipc(struct call *call)
{
	call->spec = syscall_find_ipc((uint16_t)call->args[0]) ?: call->spec;
	memmove(call->args, call->args + 1, sizeof(call->args) - sizeof(*call->args));
}

struct call call_from_syscall(const struct decoder *decoder, const struct caller *caller,
			      const struct seccomp_data *data)
{
	struct call call = call_new(decoder, caller, ACT_UNKNOWN);

	for (size_t i = 0; i < G_N_ELEMENTS(call.args); i++)
		call.args[i] = caller->word_size == sizeof(uint32_t) ? (uint32_t)data->args[i]
								     : data->args[i];
	if (syscall_is_socketcall(data->arch, data->nr))
		unpack_socketcall(&call);
	else
		call.spec = syscall_find(data->arch, data->nr, call.args);
	if (call.spec && call.spec->action == ACT_IPC_OTHER)
		unpack_ipc(&call);
	if (call.spec) {
		call.action = call.spec->action;
		call.flags = (unsigned)call_arg(&call, call.spec->flags) | call.spec->implied;
	}
	return call;
}

static void exec_call_clear(struct exec_call *exec)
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

static void clear_own(struct call *call)
{
	resolved_path_clear(&call->at);
	resolved_path_clear(&call->to);
	exec_call_clear(&call->exec);
	g_strfreev(call->net.names);
	g_free(call->dns.short_name);
	g_free(call->raw_path);
	g_free(call->text);
	if (call->save)
		g_bytes_unref(call->save->content);
	g_free(call->save);
	g_free(call->new_git_folder);
	g_free(call->owned[0]);
	g_free(call->owned[1]);
	g_free(call->intake.objection);
	g_clear_pointer(&call->intake.reviewed, g_hash_table_unref);
	g_clear_pointer(&call->intake.pointed_to, g_hash_table_unref);
	g_clear_pointer(&call->intake.work_trees, g_hash_table_unref);
}

void call_clear(struct call *call)
{
	/* The further messages borrow the first one's socket. */
	for (struct call *part = call->next, *next; part; part = next) {
		next = part->next;
		clear_own(part);
		g_free(part);
	}
	clear_own(call);
	close_fd(&call->net.socket);
}

const struct resolved_path *call_destination(const struct call *call)
{
	const struct resolved_path *place =
		call->op == OP_RENAME || call->op == OP_LINK ? &call->to : &call->at;
	bool changes = call->op == OP_ATTR ? call->action == ACT_TRUNCATE
					   : call->op == OP_LISTEN || (op_changes_files(call->op) &&
								       call->op != OP_DELETE);

	return changes && !call->gap && place->dir >= 0 && !place->anonymous &&
			       !call_is_tmpfile(call)
		       ? place
		       : NULL;
}

mode_t call_new_type(const struct call *call)
{
	if (call->action == ACT_MKDIR || call->action == ACT_SYMLINK)
		return call->action == ACT_MKDIR ? S_IFDIR : S_IFLNK;
	return call->op == OP_CREATE || !resolved_path_exists(&call->at) ? S_IFREG
									 : call->at.st.st_mode;
}

bool call_is_gits_probe(const struct call *call)
{
	return call->action == ACT_SYMLINK && streq(call->text, "testing") && call->at.name &&
	       *call->at.name == 't' && strlen(call->at.name) == strlen("tXXXXXX");
}

void call_find_parts(struct call *call)
{
	const struct throwaways *throwaways = &call->decoder->throwaways;
	const struct resolved_path *place = call_destination(call);
	g_autofree char *directory =
		place && !resolved_path_exists(place) && name_marks_git_folder(place->name)
			? g_path_get_dirname(place->path)
			: NULL;

	if (directory && name_completes_git_folder(directory, place->name))
		call->new_git_folder = g_steal_pointer(&directory);

	struct view view = { .git_folder = call->new_git_folder };

	if (place && !call_is_gits_probe(call))
		call->parts[place == &call->to] =
			part_at(throwaways, &view, place->path, call_new_type(call));
	/* What only goes or gets another name counts as it is. An exchange brings another file. */
	if ((call->op == OP_DELETE || place == &call->to) && resolved_path_exists(&call->at))
		call->parts[0] =
			part_at(throwaways, &view, call->at.path,
				call_is_exchange(call) ? call->to.st.st_mode : call->at.st.st_mode);
}

static char *entry_around(const struct glob_index *entries, const char *path)
{
	g_autofree char *entry =
		path && glob_index_has_match(entries, path) ? g_strdup(path) : NULL;
	g_autofree char *parent = g_strdup(entry);

	while (parent && path_to_parent(parent) && glob_index_has_match(entries, parent))
		path_to_parent(entry);
	return g_steal_pointer(&entry);
}

void call_find_owned(struct call *call, const struct glob_index *divided)
{
	call->owned[0] = entry_around(divided, call->at.path);
	call->owned[1] = entry_around(divided, call->to.path);
}

bool call_changes_nothing(const struct call *call)
{
	return call->action == ACT_UTIME ||
	       (call->action == ACT_CHMOD &&
		!((call_value(call, 0) ^ call->at.st.st_mode) & ALLPERMS));
}

bool call_is_by_git(const struct call *call)
{
	const struct program *program = call->caller.program;

	return program && program->purpose.checks_out && program->purpose.name_is_genuine;
}

bool call_address_is_harmless(const struct call *call)
{
	const struct net_call *net = &call->net;

	/* Clients bind to port 0 too. A server's listen follows, and is judged. */
	if (call->action == ACT_BIND)
		return net->to.kind == ENDPOINT_IP && !net->to.port;
	return net->is_own_server || net->is_probe || net->is_resolver ||
	       (net->role == PEER_PROXY && call->action != ACT_REQUEST);
}

bool call_binds_by_detour(const struct call *call)
{
	return call->action == ACT_BIND && call->at.dir >= 0 &&
	       (call->at.links || strstr(call->raw_path, ".."));
}

bool call_is_exchange(const struct call *call)
{
	return call->action == ACT_RENAME && (call->flags & RENAME_EXCHANGE);
}

bool call_is_ftruncate(const struct call *call)
{
	return call->action == ACT_TRUNCATE && !call->spec->path;
}

bool call_is_tmpfile(const struct call *call)
{
	return call->action == ACT_OPEN && open_is_tmpfile(call->flags);
}

char *call_tmpfile_path(const struct call *call)
{
	return g_build_filename(call->at.path, "#unnamed", NULL);
}

const struct resolved_path *call_mapped_file(const struct call *call)
{
	const struct exec_call *exec = &call->exec;

	return exec->script_count ? &exec->interpreters[exec->script_count - 1] : &call->at;
}
