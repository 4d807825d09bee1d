/* From a call to its event. An event only describes: nothing that is enforced depends on one. */
#pragma once

#include "tracer/broker/job.h"
#include "tracer/transport/outbox.h"

struct description {
	struct event_message message; /* borrows from the call, the verdict and the rest of this */
	struct ip_text address;
	char *texts[4];
};

/* Fills in the event, with the predicted result. With @refuses, a refusal is a real one. */
void describe_call(struct description *ret, const struct call *call, const struct verdict *verdict,
		   bool refuses);
/* Takes over @text, which may be NULL, for as long as the description lasts. */
const char *description_keep(struct description *description, char *text);
void description_clear(struct description *description);
#define AUTO_DESCRIPTION __attribute__((cleanup(description_clear)))

/* The result that the caller got from us: 0, an errno, or RESULT_UNKNOWN. */
int describe_result(const struct call *call, const struct answer *answer);

/* Adds the rows of a call that is worth recording to @outbox, which is locked. */
void describe_put_rows(struct outbox *outbox, const struct call *call,
		       struct event_message *message);
bool describe_is_worth_recording(const struct call *call, const struct event_message *message);
