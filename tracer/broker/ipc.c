/* Making System V IPC objects for the caller, so that we know which are the session's. */
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "tracer/broker/broker.h"
#include "tracer/judge/judge.h"
#include "tracer/judge/own_objects.h"

static int get(const struct call *call, int flags)
{
	key_t key = (key_t)call->args[0];

	if (call->spec->form == FORM_SEGMENT)
		return or_errno(shmget(key, call->args[1], flags));
	if (call->spec->form == FORM_SEMAPHORES)
		return or_errno(semget(key, (int)call->args[1], flags));
	return or_errno(msgget(key, flags));
}

/* Another program's id is no secret, so we hand it out, and refuse only its use. */
void broker_ipc_get(struct job *job)
{
	const struct call *call = job->call;
	int flags = (int)call->flags;
	bool creates = (key_t)call->args[0] == IPC_PRIVATE || (flags & IPC_CREAT);
	static GMutex lock; /* so that no other caller gets the id before it is noted */
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	int id = get(call, flags | (creates ? IPC_EXCL : 0));

	if (id >= 0 && creates)
		own_objects_set_ipc(job->broker->own_objects, call->spec->form, id, true);
	if (id == -EEXIST && !(flags & IPC_EXCL))
		id = get(call, flags & ~IPC_CREAT);
	job_return(job, id);
}

/* The id is in a register, where it cannot change, so the kernel may go on. */
void broker_ipc_use(struct job *job)
{
	const struct call *call = job->call;

	/* A removed segment lives on while it is attached, so its id stays the session's. */
	if (ipc_command(call) == IPC_RMID && call->spec->form != FORM_SEGMENT)
		own_objects_set_ipc(job->broker->own_objects, call->spec->form, (int)call->args[0],
				    false);
}
