/* What the broker's calls share. */
#include "tracer/broker/broker.h"

#include <fcntl.h>

#include "tracer/tracee/proc.h"

bool broker_may_act(struct request *req)
{
	if (request_is_pending(req))
		return true;
	req->noteworthy = false;
	request_return(req, -ESRCH);
	return false;
}

bool broker_gives_up(struct request *req)
{
	int foreseen = req->event.result;

	/* We are not sure enough of a refusal by permissions to give it without trying. */
	if (foreseen <= 0 ||
	    (req->at.dir >= 0 && (foreseen == EACCES || foreseen == EPERM || foreseen == EROFS)))
		return false;
	request_return(req, -foreseen);
	return true;
}

int broker_open_target(struct request *req)
{
	if (broker_gives_up(req))
		return -1;

	AUTO_CLOSE int fd = resolved_path_open(&req->at, O_PATH | O_NOFOLLOW, 0);

	if (fd < 0)
		request_return(req, fd);
	return fd >= 0 && broker_may_act(req) ? take_fd(&fd) : -1;
}

int broker_adopt_umask(const struct request *req)
{
	struct proc_status status;
	int r = proc_status(req->tid, &status);

	if (r == 0)
		umask(status.umask);
	return r;
}

void broker_restore_umask(void)
{
	umask(077);
}
