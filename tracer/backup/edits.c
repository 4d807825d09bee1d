#include "tracer/backup/edits.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

enum {
	/* In microseconds. */
	LONGEST_WAIT = 500000, /* for another thread */
	PAUSE = 50,
	BATCH = 1000,
};

struct edits {
	struct versions *versions;
	struct tasks *tasks;
	struct outbox *outbox;
	atomic_int_least64_t last_id;
	atomic_uint_least64_t moves; /* of directories, that have taken effect */
	atomic_int moves_in_flight;
	size_t has_started; /* few short sessions edit anything */

	GMutex lock;
	GCond is_free; /* an edit is no longer busy */
	int alarm;     /* an eventfd, for the thread */
	bool is_asleep;
	struct watches *watches;
	GQueue under_way;
	GQueue over;
	int busy; /* those are in neither */
};

struct edits *edits_new(struct versions *versions, struct tasks *tasks, struct outbox *outbox)
{
	return g_memdup2(&(struct edits){ versions, tasks, outbox }, sizeof(struct edits));
}

int64_t edits_new_id(struct edits *edits)
{
	return ++edits->last_id;
}

static void move_to(struct edit *edit, GQueue *queue)
{
	if (edit->queue)
		g_queue_unlink(edit->queue, &edit->link);
	edit->queue = queue;
	if (queue)
		g_queue_push_tail_link(queue, &edit->link);
}

static void land(struct edits *edits, struct edit *edit)
{
	if (edit->is_in_flight && edit->moves_directory) {
		edits->moves++;
		edits->moves_in_flight--;
	}
	edit->is_in_flight = false;
}

static void file_by_state(struct edits *edits, struct edit *edit)
{
	if (!edit->is_busy)
		move_to(edit,
			edit->writers || edit->event_count ? &edits->under_way : &edits->over);
}

static void note_event(void *edit, uint32_t mask, void *data)
{
	struct edits *edits = data;

	if (edit) {
		edit_apply_event(edit, mask);
		if (!((struct edit *)edit)->event_count && !edit_is_unproven(edit))
			land(edits, edit);
		file_by_state(edits, edit);
	}
	for (GList *link = edits->under_way.head; !edit && link; link = link->next)
		((struct edit *)link->data)->is_seen_open = false;
}

static void catch_up(struct edits *edits)
{
	watches_read(edits->watches, note_event, edits);
}

/* Nothing that can wait for a file system happens under the lock. */
static void step_out(struct edits *edits, struct edit *edit)
{
	edit->is_busy = true;
	edits->busy++;
	move_to(edit, NULL);
	g_mutex_unlock(&edits->lock);
}

static void step_in(struct edits *edits, struct edit *edit)
{
	g_mutex_lock(&edits->lock);
	catch_up(edits);
	edit->is_busy = false;
	edits->busy--;
	g_cond_broadcast(&edits->is_free);
}

static bool is_open(struct edits *edits, struct edit *edit)
{
	struct stat st;

	step_out(edits, edit);

	bool found = fstatat(edit->subject.dir, edit->name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
		     tasks_have_writer(edits->tasks, &st);

	step_in(edits, edit);
	return found;
}

/* Notes the result, and frees @edit. */
static void end(struct edits *edits, struct edit *edit)
{
	struct change_row row = { edit->id, true, .flags = edit->writers ? CHANGE_UNFINISHED : 0 };
	struct making making = edit->making;
	struct content_hash hash;

	land(edits, edit);
	if (edit->is_mixed)
		making = (struct making){ .existed = making.existed };
	if (!edit->is_gone) {
		step_out(edits, edit);
		versions_take_after(edits->versions, &edit->subject, &making, &row, &hash);
		step_in(edits, edit);
		row.flags |= edit->is_mixed			       ? CHANGE_MIXED
			     : edit_has_same_content(edit, &row.state) ? CHANGE_SAME_CONTENT
								       : 0;
	}
	outbox_put(edits->outbox, MESSAGE_CHANGE, &row);
	file_state_clear(&row.state);
	move_to(edit, NULL);
	g_hash_table_remove(edit->watch->edits, edit->name);
	watches_release(edits->watches, edit->watch);
	g_free(edit);
}

/* If the session still has it open, the close that we heard was someone else's. */
static bool is_really_over(struct edits *edits, struct edit *edit)
{
	bool may_be_open = edit->may_be_open;

	edit->may_be_open = false;
	if (!may_be_open || !is_open(edits, edit))
		return true;
	edit->is_mixed = true;
	edit->writers = 1;
	file_by_state(edits, edit);
	return false;
}

static void end_those_over(struct edits *edits)
{
	while (edits->over.head) {
		struct edit *edit = edits->over.head->data;

		if (is_really_over(edits, edit))
			end(edits, edit);
	}
}

/* No event comes if the call failed, or if we cannot watch its directory. */
static void check_the_silent(struct edits *edits)
{
	for (guint left = edits->under_way.length; left && edits->under_way.head; left--) {
		struct edit *edit = edits->under_way.head->data;
		int64_t age = g_get_monotonic_time() - edit->time;

		if (age < EDIT_PATIENCE || edit->is_seen_open) {
			file_by_state(edits, edit);
			continue;
		}

		/* In this order, as an open that returns between the two is then seen by one. */
		bool is_in_call = edit_may_be_in_its_call(edit, age);

		if (edit->writers && is_open(edits, edit)) {
			edit->is_seen_open = edit->writers && !edit->is_deaf;
			edit->event_count = 0;
		} else if (!is_in_call) {
			edit->writers = edit->event_count = 0;
		}
		file_by_state(edits, edit);
		end_those_over(edits);
	}
}

/* Returns how many milliseconds it may sleep. */
static int do_round(struct edits *edits, int64_t *checked)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&edits->lock);
	bool is_due = g_get_monotonic_time() - *checked >= EDIT_PATIENCE / 2;

	edits->is_asleep = false;
	catch_up(edits);
	if (is_due) {
		check_the_silent(edits);
		watches_rest(edits->watches);
		*checked = g_get_monotonic_time();
	}
	end_those_over(edits);
	edits->is_asleep = true;
	return is_due && !edits->under_way.head ? -1 : EDIT_PATIENCE / 2000;
}

static void *watch_edits(void *data)
{
	struct edits *edits = data;
	struct pollfd wakers[] = { { watches_fd(edits->watches), POLLIN },
				   { edits->alarm, POLLIN } };

	for (int64_t checked = 0;;) {
		int milliseconds = do_round(edits, &checked);

		/* Or each write would wake us. */
		g_usleep(BATCH);
		poll(wakers, G_N_ELEMENTS(wakers), milliseconds);
		eventfd_read(edits->alarm, &(eventfd_t){ 0 });
	}
	return NULL;
}

static void note_start(struct edits *edits, struct edit *edit, struct edit_plan *plan)
{
	struct change_row row = plan->row;
	bool wrote = edit->writers || plan->writers ||
		     (plan->is_in_place && plan->fate == FATE_REPLACED);
	struct content_hash hash;
	enum fate fate = edit->writers ? FATE_REPLACED : plan->fate;

	row.program = plan->subject.program;
	step_out(edits, edit);
	versions_take_before(edits->versions, &plan->subject, fate, &row, &hash);
	step_in(edits, edit);
	outbox_put(edits->outbox, MESSAGE_CHANGE, &row);
	file_state_clear(&row.state);
	plan->found = row.state;
	edit->content = plan->arriving ? *plan->arriving : row.state;
	edit->making = (struct making){
		versions_origin(edits->versions, &edit->content),
		.existed = row.state.mode,
		.wrote = wrote,
		.only_attributes = plan->is_in_place && !wrote,
	};
}

static bool is_in_the_way(struct edits *edits, struct edit *edit, const struct flight *own)
{
	enum call_state state = edit->is_in_flight && edit->flight.tid != own->tid
					? flight_state(&edit->flight)
					: CALL_IS_OVER;

	/* An open that only appends has no event until the first write. */
	if (state == CALL_MAY_GO_ON && edit->writers && !edit->event_count &&
	    !edit_is_unproven(edit)) {
		state = is_open(edits, edit) ? CALL_IS_OVER : state;
		file_by_state(edits, edit);
	}
	if (state == CALL_IS_OVER)
		land(edits, edit);
	return edit->is_in_flight;
}

static void pause_briefly(struct edits *edits)
{
	g_mutex_unlock(&edits->lock);
	g_usleep(PAUSE);
	g_mutex_lock(&edits->lock);
	catch_up(edits);
}

uint64_t edits_count_moves(struct edits *edits)
{
	return edits->moves;
}

void edits_await(struct edits *edits, const struct flight *own, bool all)
{
	if (!all && !edits->moves_in_flight)
		return;

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&edits->lock);
	int64_t deadline = g_get_monotonic_time() + LONGEST_WAIT;

	for (GList *link = edits->under_way.head; link && g_get_monotonic_time() < deadline;) {
		struct edit *edit = link->data;
		bool counts = edit->is_in_flight && (all || edit->moves_directory);

		if (counts && is_in_the_way(edits, edit, own))
			pause_briefly(edits);
		link = counts ? edits->under_way.head : link->next;
	}
}

/* The edit that @plan joins, or NULL once any other has been ended. */
static struct edit *make_way(struct edits *edits, struct watch *watch, struct edit_plan *plan)
{
	int64_t deadline = g_get_monotonic_time() + LONGEST_WAIT;

	for (struct edit *edit; (edit = g_hash_table_lookup(watch->edits, plan->subject.name));) {
		if (edit->is_busy) {
			g_cond_wait(&edits->is_free, &edits->lock);
		} else if (edit->is_in_flight && g_get_monotonic_time() < deadline) {
			if (is_in_the_way(edits, edit, &plan->flight))
				pause_briefly(edits);
			else
				catch_up(edits);
		} else if (edit_can_join(edit, plan)) {
			plan->had_writers = edit->writers;
			return edit;
		} else if (is_really_over(edits, edit)) {
			plan->had_writers = edit->writers;
			end(edits, edit);
		}
	}
	return NULL;
}

/* Their results must be noted before the file changes again, under another name. */
static void end_others(struct edits *edits)
{
	int64_t deadline = g_get_monotonic_time() + LONGEST_WAIT;

	do
		end_those_over(edits);
	while (edits->busy && g_cond_wait_until(&edits->is_free, &edits->lock, deadline));
}

static void start(struct edits *edits)
{
	if (!g_once_init_enter(&edits->has_started))
		return;
	g_mutex_lock(&edits->lock);
	edits->watches = watches_new();
	edits->alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	g_mutex_unlock(&edits->lock);

	GThread *thread = g_thread_try_new("edits", watch_edits, edits, NULL);

	if (thread)
		g_thread_unref(thread);
	g_once_init_leave(&edits->has_started, 1);
}

static struct watch *start_watching(struct edits *edits, int dir, const struct stat *st)
{
	catch_up(edits);

	struct watch *watch = watches_find(edits->watches, dir, st);

	if (watch->number < 0) {
		g_mutex_unlock(&edits->lock);

		int number = watches_subscribe(edits->watches, watch);

		g_mutex_lock(&edits->lock);
		watches_set_number(edits->watches, watch, MAX(number, watch->number));
	}
	return watch;
}

void edits_begin(struct edits *edits, struct edit_plan *plan)
{
	struct stat st;

	if (fstat(plan->subject.dir, &st) < 0)
		return;
	start(edits);

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&edits->lock);
	struct watch *watch = start_watching(edits, plan->subject.dir, &st);

	if (plan->reaches_other_names)
		end_others(edits);

	struct edit *edit = make_way(edits, watch, plan);

	if (edit) {
		watches_release(edits->watches, watch);
	} else {
		edit = edit_of_plan(watch, plan);
		/* They go on writing to it, unless it is removed or replaced. */
		edit->writers = plan->is_in_place ? plan->had_writers : 0;
		note_start(edits, edit, plan);
	}
	edit_add_call(edit, plan);
	edits->moves_in_flight += plan->moves_directory;
	file_by_state(edits, edit);
	if (edit->queue == &edits->over)
		end(edits, edit);
	/* We may have read the events that would have woken it. */
	if (edits->is_asleep)
		eventfd_write(edits->alarm, 1);
	edits->is_asleep = false;
}

void edits_finish(struct edits *edits, atomic_uint *progress)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&edits->lock);
	int64_t deadline = g_get_monotonic_time() + G_USEC_PER_SEC;

	if (!edits->watches)
		return;
	catch_up(edits);
	/* One that stays busy is stuck in a file system. */
	for (;; ++*progress) {
		const GList *link = edits->over.head ?: edits->under_way.head;

		if (link)
			end(edits, link->data);
		else if (!edits->busy ||
			 !g_cond_wait_until(&edits->is_free, &edits->lock, deadline))
			break;
	}
}
