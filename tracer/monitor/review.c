#include "tracer/monitor/review.h"

#include "agenttrace/common/files.h"

struct review review_versions(const struct session *session, struct save_message message,
			      GBytes *before, GBytes *after)
{
	/* The recorder must see these very bytes, and the session may still have its file open. */
	AUTO_CLOSE int old = file_in_memory(before);
	AUTO_CLOSE int new = file_in_memory(after);
	AUTO_CLOSE int conversation = outbox_start_conversation(session->outbox);
	struct review review;

	message.before = MAX(old, -1);
	message.after = MAX(new, -1);
	if (conversation < 0 || wire_send(conversation, MESSAGE_SAVE, &message) < 0 ||
	    recv(conversation, &review, sizeof(review), MSG_WAITALL) != sizeof(review))
		return (struct review){ REVIEW_OBJECTION, "could not be compared" };
	review.text[sizeof(review.text) - 1] = '\0';
	review.repositories[sizeof(review.repositories) - 1] = '\0';
	review.work_tree[sizeof(review.work_tree) - 1] = '\0';
	return review;
}
