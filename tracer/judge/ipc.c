#include "tracer/judge/ipc.h"

#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "tracer/judge/judge.h"

enum {
	WIDE_LAYOUT = 0x100, /* IPC_64, which 32-bit programs add to a command */
};

static void *key_of(const struct request *req, int id)
{
	return GSIZE_TO_POINTER((size_t)req->spec->form << 32 | (unsigned)id);
}

static int get(const struct request *req, int flags)
{
	key_t key = (key_t)req->args[0];

	if (req->spec->form == FORM_SEGMENT)
		return or_errno(shmget(key, req->args[1], flags));
	if (req->spec->form == FORM_SEMAPHORES)
		return or_errno(semget(key, (int)req->args[1], flags));
	return or_errno(msgget(key, flags));
}

/* Another program's id is no secret, so we hand it out, and refuse only its use. */
void broker_ipc_get(struct request *req)
{
	int flags = (int)req->flags;
	bool creates = (key_t)req->args[0] == IPC_PRIVATE || (flags & IPC_CREAT);
	int id = get(req, flags | (creates ? IPC_EXCL : 0));

	if (id >= 0 && creates)
		g_hash_table_add(req->session->enforcer->ipc_objects, key_of(req, id));
	if (id == -EEXIST && !(flags & IPC_EXCL))
		id = get(req, flags & ~IPC_CREAT);
	request_return(req, id);
}

/* -1 unless it is a control call. */
static int command_of(const struct request *req)
{
	return req->spec->flags ? (int)req->flags & ~WIDE_LAYOUT : -1;
}

/* What ipcs shows of anyone's objects. Most of these commands take no id. */
static bool only_asks(const struct request *req)
{
	int command = command_of(req);

	if (command == IPC_STAT || command == IPC_INFO)
		return true;
	if (req->spec->form == FORM_SEGMENT)
		return command == SHM_INFO || command == SHM_STAT || command == SHM_STAT_ANY;
	if (req->spec->form == FORM_SEMAPHORES)
		return command == SEM_INFO || command == SEM_STAT || command == SEM_STAT_ANY;
	return command == MSG_INFO || command == MSG_STAT || command == MSG_STAT_ANY;
}

/* Sets the event's result if there is no such object. */
static bool is_ours(struct request *req, int id)
{
	GHashTable *made = req->session->enforcer->ipc_objects;
	struct shmid_ds segment = { 0 };
	int found;

	/* These take an id for its index, and answer with the id that has that index now. */
	if (req->spec->form == FORM_SEGMENT)
		found = shmctl(id, SHM_STAT_ANY, &segment);
	else if (req->spec->form == FORM_SEMAPHORES)
		found = semctl(id, 0, SEM_STAT_ANY, &(struct semid_ds){ 0 });
	else
		found = msgctl(id, MSG_STAT_ANY, &(struct msqid_ds){ 0 });
	if (found < 0 || found != id) {
		req->event.result = EINVAL;
		return false;
	}
	/* A removed segment lives on while it is attached, so its id stays in the table. */
	if (req->spec->form == FORM_SEGMENT)
		return segment.shm_cpid == getpid() && g_hash_table_contains(made, key_of(req, id));
	return command_of(req) == IPC_RMID ? g_hash_table_remove(made, key_of(req, id))
					   : g_hash_table_contains(made, key_of(req, id));
}

void judge_ipc_use(struct request *req)
{
	int id = (int)req->args[0];

	/* In a dry run the kernel makes the objects, and does not tell us their ids. */
	if (!req->session->enforcing || only_asks(req) || is_ours(req, id))
		return;
	req->event.detail = request_keep(req, g_strdup_printf("id %d", id));
	refuse(req, EACCES, "other programs' System V IPC objects are out of reach");
}
