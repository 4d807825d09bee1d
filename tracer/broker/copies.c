/*
 * Handing out a changed copy in place of a file: one with its secrets masked, or one that names the
 * session's own cache. The recorder makes it, so that the monitor parses no settings.
 */
#include "tracer/broker/copies.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "tracer/tracee/descriptor.h"

static enum copy_result have_recorder_copy(const struct broker *broker,
					   const struct copy_message *message)
{
	AUTO_CLOSE int conversation = outbox_start_conversation(broker->outbox);
	enum copy_result result = COPY_FAILED;

	if (conversation >= 0 && wire_send(conversation, MESSAGE_COPY, message) == 0)
		recv(conversation, &result, sizeof(result), MSG_WAITALL);
	return result;
}

bool copy_is_swapped(const struct broker *broker, const char *path, const struct stat *st)
{
	return broker->swapped && S_ISREG(st->st_mode) &&
	       glob_index_has_match(broker->swapped, path);
}

bool copy_is_wanted(const struct job *job)
{
	const struct call *call = job->call;

	return call->op == OP_READ && !(call->flags & O_PATH) &&
	       (job->verdict->masked || copy_is_swapped(job->broker, call->at.path, &call->at.st));
}

/*
 * In a dotfiles repository, git would commit the placeholders. It opens the file by its own name,
 * where a shell comes through the link in the home directory.
 */
static enum copy_kind kind_of_copy(const struct job *job)
{
	const struct resolved_path *place = &job->call->at;

	if (!job->verdict->masked)
		return COPY_FOR_SESSION;
	if (glob_index_has_match(job->broker->logs, place->path))
		return COPY_OWN_LINES;
	return !place->links && path_is_within(place->path, job->broker->project)
		       ? COPY_UNLESS_SECRET
		       : COPY_MASKED;
}

int copy_open(const struct job *job)
{
	const struct call *call = job->call;
	AUTO_CLOSE int file = resolved_path_open(&call->at, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	AUTO_CLOSE int copy = or_errno(memfd_create("copy", MFD_CLOEXEC | MFD_ALLOW_SEALING));
	enum copy_kind kind = kind_of_copy(job);
	int r = MIN(file, 0) ?: MIN(copy, 0);

	if (r < 0)
		return r;

	enum copy_result result = have_recorder_copy(
		job->broker, &(struct copy_message){ kind, file, copy, call->at.path });

	if (result == COPY_FAILED)
		return -EACCES;
	/*
	 * cp refuses a file that is not the one that it has looked at. But whoever holds the real
	 * one sees a secret that is saved in it later, so it must be one that is not for secrets.
	 */
	if (result == COPY_IS_SAME && (!job->verdict->masked || job->verdict->rule->masks))
		return or_errno(fcntl(file, F_SETFL, 0)) ?: take_fd(&file);
	/* Programs look at these, to refuse settings that others could write, and for caches. */
	chmod(descriptor_link(copy).path, call->at.st.st_mode & ACCESSPERMS);
	futimens(copy, (struct timespec[]){ call->at.st.st_atim, call->at.st.st_mtim });
	r = or_errno(
		fcntl(copy, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL));
	return r ?: take_fd(&copy);
}

bool copy_finds_credentials(const struct broker *broker, const struct resolved_path *place)
{
	AUTO_CLOSE int file = resolved_path_open(place, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

	return file >= 0 &&
	       have_recorder_copy(broker, &(struct copy_message){ COPY_NONE, file, file,
								  place->path }) == COPY_FAILED;
}

void copy_swap_back(const struct job *job)
{
	const struct call *call = job->call;
	AUTO_CLOSE int file =
		copy_is_swapped(job->broker, call->to.path, &call->at.st)
			? resolved_path_open(&call->at, O_RDWR | O_NONBLOCK | O_NOCTTY, 0)
			: -1;

	if (file >= 0)
		have_recorder_copy(job->broker,
				   &(struct copy_message){ COPY_FOR_USER, file, file });
}
