/* Files with several names: see monitor/sharing.h. */
#include <fcntl.h>

#include "agenttrace/common/path.h"
#include "agenttrace/schema/tmp_owners.h"
#include "tracer/broker/broker.h"
#include "tracer/judge/own_objects.h"
#include "tracer/tracee/image.h"

/* A call that names the file by a descriptor is refused, as that would still be the shared one. */
void broker_unshare(struct job *job)
{
	const struct resolved_path *at = &job->call->at;

	if (job_gives_up(job) || !job_may_act(job))
		return;

	AUTO_CLOSE int shared = *at->name && !at->deleted ? image_open(at) : -EACCES;
	AUTO_CLOSE int announcement = tmp_announce_claim(job->broker->tmp_owners, at->path);
	int r = MIN(shared, 0) ?: broker_install(at->dir, at->name, NULL, shared, &at->st, 0);
	AUTO_CLOSE int copy = r ?: open_without_symlinks(at->dir, at->name, O_PATH, 0, 0);

	if (copy < 0) {
		job_return(job, copy);
		return;
	}
	tmp_claim(job->broker->tmp_owners, at->path, copy);
	job_retry(job, -EACCES);
}

void broker_note_names(const struct job *job)
{
	const struct call *call = job->call;
	const struct resolved_path *at = &call->at;
	bool gets_second_name = call->action == ACT_LINK && resolved_path_exists(at) &&
				at->st.st_nlink == !at->deleted;

	if (job->broker->own_names && (gets_second_name || call->has_all_names))
		own_objects_add_file(job->broker->own_names, at->dir, at->name);
}
