#include "tracer/monitor/review.h"

#include <stdio.h>
#include <sys/mman.h>

#include "agenttrace/common/files.h"
#include "agenttrace/common/path.h"
#include "tracer/tracee/image.h"

static GBytes *content_of(const struct resolved_path *place)
{
	if (place->error == ENOENT)
		return g_bytes_new(NULL, 0);

	AUTO_CLOSE int file = image_open(place);

	return file < 0 ? NULL : file_read(file, LARGEST_REVIEWED_FILE);
}

/* The recorder must see these very bytes, and the caller may still have its file open. */
static int hold(GBytes *content)
{
	AUTO_CLOSE int fd = content ? memfd_create("settings", MFD_CLOEXEC) : -1;

	return fd >= 0 && file_write(fd, content) == 0 ? take_fd(&fd) : -1;
}

static bool is_a_save(const struct session *session, const struct call *call)
{
	return call->action == ACT_RENAME && !call->gap && !call_is_bound_to_fail(call) &&
	       !(call->flags & ~RENAME_NOREPLACE) && call->to.dir >= 0 &&
	       resolved_path_exists(&call->at) && S_ISREG(call->at.st.st_mode) &&
	       session_is_sensitive(session, SENSITIVE_SAVED, call->to.path);
}

void review_save(const struct session *session, struct call *call)
{
	if (!is_a_save(session, call))
		return;

	g_autoptr(GBytes) replaced = content_of(&call->to);
	struct save *save = call->save = g_new0(struct save, 1);

	save->content = content_of(&call->at);

	AUTO_CLOSE int before = hold(replaced);
	AUTO_CLOSE int after = hold(save->content);
	AUTO_CLOSE int conversation =
		before >= 0 && after >= 0 ? outbox_start_conversation(session->outbox) : -1;

	if (conversation < 0 ||
	    wire_send(conversation, MESSAGE_SAVE,
		      &(struct save_message){ call->to.path, before, after }) < 0 ||
	    recv(conversation, &save->review, sizeof(save->review), MSG_WAITALL) !=
		    sizeof(save->review))
		save->review = (struct review){ REVIEW_OBJECTION,
						"cannot be compared, as with more than 1 MiB" };
	save->review.text[sizeof(save->review.text) - 1] = '\0';
}
