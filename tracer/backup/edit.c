#include "tracer/backup/edit.h"

#include <sys/inotify.h>

enum {
	/* In microseconds. */
	BRIEFLY = 5000, /* so that nobody else is likely to have written meanwhile */
	TO_BE_SCHEDULED = 100000,
	LONGEST_CALL = 5000000,
};

struct edit *edit_of_plan(struct watch *watch, const struct edit_plan *plan)
{
	size_t size = strlen(plan->subject.name) + 1;
	struct edit *edit = g_malloc0(sizeof(*edit) + size);

	memcpy(edit->name, plan->subject.name, size);
	edit->watch = watch;
	edit->subject = plan->subject;
	edit->subject.dir = watch->dir;
	edit->subject.name = edit->name;
	edit->id = plan->row.id;
	edit->link.data = edit;
	g_hash_table_insert(watch->edits, edit->name, edit);
	return edit;
}

void edit_add_call(struct edit *edit, const struct edit_plan *plan)
{
	edit->flight = plan->flight;
	edit->is_in_flight = true;
	edit->had_writers = plan->had_writers;
	edit->moves_directory = plan->moves_directory;
	edit->is_mixed |= plan->is_doubtful && !edit->writers;
	edit->time = g_get_monotonic_time();
	edit->events = plan->events;
	edit->event_count = plan->event_count;
	edit->removes = plan->removes;
	edit->is_deaf |= plan->is_deaf || edit->watch->number < 0;
	edit->writers += plan->writers;
	edit->is_seen_open = false;
}

/* Package managers write many files at once there, and looking at each would slow them. */
static bool was_open_for_long(const struct edit *edit)
{
	return g_get_monotonic_time() - edit->time >
	       (edit->subject.worth == WORTH_IN_IGNORED_DIRECTORY ? EDIT_PATIENCE : BRIEFLY);
}

void edit_apply_event(struct edit *edit, uint32_t mask)
{
	if (edit->event_count && (mask & edit->events)) {
		edit->event_count--;
		edit->is_gone = edit->removes;
	} else if (edit->writers && (mask & IN_CLOSE_WRITE)) {
		/* Two closes in a row can come as one event. */
		edit->is_seen_open = false;
		edit->may_be_open = --edit->writers == 0 && was_open_for_long(edit);
	} else if (mask & (IN_MOVE | IN_DELETE)) {
		edit->is_mixed = true;
		edit->writers = 0;
	} else if (!edit->writers && !(mask & IN_ATTRIB) &&
		   !(edit->had_writers && edit->event_count)) {
		edit->is_mixed = true;
	}
}

bool edit_is_unproven(const struct edit *edit)
{
	return edit->had_writers && !edit->events &&
	       g_get_monotonic_time() - edit->time < TO_BE_SCHEDULED;
}

bool edit_has_same_content(const struct edit *edit, const struct file_state *now)
{
	return S_ISREG(now->mode) && !edit->making.wrote && now->size == edit->content.size &&
	       (edit->making.only_attributes || file_state_is_untouched(now, &edit->content));
}

bool edit_may_be_in_its_call(struct edit *edit, int64_t age)
{
	enum call_state state = flight_state(&edit->flight);

	if (state == CALL_GOES_ON)
		edit->time += age;
	return state == CALL_GOES_ON || (state == CALL_MAY_GO_ON && age < LONGEST_CALL);
}

bool edit_can_join(const struct edit *edit, const struct edit_plan *plan)
{
	return plan->is_in_place && edit->making.wrote && !edit->is_mixed && !edit->may_be_open &&
	       edit->subject.program == plan->subject.program;
}
