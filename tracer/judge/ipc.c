/*
 * Judging System V IPC. Its objects have no path, and Landlock does not know them. So the broker
 * makes them, and the session may use only those.
 */
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "tracer/judge/judge.h"
#include "tracer/judge/own_objects.h"

enum {
	WIDE_LAYOUT = 0x100, /* IPC_64, which 32-bit programs add to a command */
};

int ipc_command(const struct call *call)
{
	return call->spec->flags ? (int)call->flags & ~WIDE_LAYOUT : -1;
}

/* What ipcs shows of anyone's objects. Most of these commands take no id. */
static bool only_asks(const struct call *call)
{
	int command = ipc_command(call);

	if (command == IPC_STAT || command == IPC_INFO)
		return true;
	if (call->spec->form == FORM_SEGMENT)
		return command == SHM_INFO || command == SHM_STAT || command == SHM_STAT_ANY;
	if (call->spec->form == FORM_SEMAPHORES)
		return command == SEM_INFO || command == SEM_STAT || command == SEM_STAT_ANY;
	return command == MSG_INFO || command == MSG_STAT || command == MSG_STAT_ANY;
}

/* These commands take an id for its index, and answer with the id that has that index now. */
static bool exists(enum form kind, int id, struct shmid_ds *ret_segment)
{
	int found = kind == FORM_SEGMENT      ? shmctl(id, SHM_STAT_ANY, ret_segment)
		    : kind == FORM_SEMAPHORES ? semctl(id, 0, SEM_STAT_ANY, &(struct semid_ds){ 0 })
					      : msgctl(id, MSG_STAT_ANY, &(struct msqid_ds){ 0 });

	return found >= 0 && found == id;
}

struct verdict judge_ipc_use(const struct judge *judge, const struct call *call)
{
	enum form kind = call->spec->form;
	int id = (int)call->args[0];
	struct shmid_ds segment = { 0 };

	if (!judge->own_objects || only_asks(call))
		return (struct verdict){ OUTCOME_ALLOW };
	if (!exists(kind, id, &segment))
		return (struct verdict){ OUTCOME_PRETEND, EINVAL };
	/* We do not see a segment end, so its id may have gone to another program since. */
	if (own_objects_has_ipc(judge->own_objects, kind, id) &&
	    (kind != FORM_SEGMENT || segment.shm_cpid == getpid()))
		return (struct verdict){ OUTCOME_ALLOW };
	return (struct verdict){ OUTCOME_REFUSE, EACCES,
				 .guard = "other programs' System V IPC objects are out of reach" };
}
