#include "tracer/monitor/ask.h"

#include <glib-unix.h>

#include "agenttrace/schema/control.h"
#include "tracer/monitor/grants.h"
#include "tracer/monitor/workers.h"

enum {
	MOST_OPEN_QUESTIONS = 16, /* as many as a socket's buffer is sure to hold */
	MOST_REMEMBERED = 10000,
};

/* The asker holds a reference while it is open, and so does each call that waits for it. */
struct open_question {
	struct asker *asker;
	struct question wire;
	struct need need; /* points into wire */
	int64_t deadline;
	guint timer;
	enum choice choice; /* once it is withdrawn */
};

struct asker {
	const struct policy *policy;
	int seconds;

	GMutex lock;
	GCond answered;
	GArray *watchers;
	GPtrArray *open;	/* oldest first */
	GHashTable *refused;	/* the needs that are not asked about again, by key_of() */
	GHashTable *hosts_once; /* may be looked up until they have been connected to */
	uint32_t last_id;
};

static char *key_of(const struct need *need)
{
	return g_strdup_printf("%d %d %s", need->kind, need->path ? 0 : need->port,
			       need->path ?: need->host);
}

static void tell(int watcher, struct open_question *question)
{
	question->wire.seconds =
		(int)((question->deadline - g_get_monotonic_time()) / G_USEC_PER_SEC);
	send(watcher, &question->wire, sizeof(question->wire), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void tell_all(const struct asker *asker, struct open_question *question)
{
	for (guint i = 0; i < asker->watchers->len; i++)
		tell(g_array_index(asker->watchers, int, i), question);
}

/* By its need, or if that is NULL by its id. */
static struct open_question *find_open(const struct asker *asker, const struct need *need,
				       uint32_t id)
{
	FOR_EACH_PTR(struct open_question, question, asker->open)
		if (need ? need_equal(&question->need, need) : question->wire.id == id)
			return question;
	return NULL;
}

static void close_question(struct open_question *question, enum choice choice)
{
	struct asker *asker = question->asker;

	if (choice == CHOICE_REFUSE && g_hash_table_size(asker->refused) < MOST_REMEMBERED)
		g_hash_table_add(asker->refused, key_of(&question->need));
	question->choice = choice;
	question->wire.state = QUESTION_WITHDRAWN;
	tell_all(asker, question);
	g_clear_handle_id(&question->timer, g_source_remove);
	g_ptr_array_remove(asker->open, question);
	g_cond_broadcast(&asker->answered);
	g_rc_box_release(question);
}

static gboolean on_deadline(void *data)
{
	struct open_question *question = data;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&question->asker->lock);

	question->timer = 0;
	close_question(question, CHOICE_REFUSE);
	return G_SOURCE_REMOVE;
}

static struct open_question *pose(struct asker *asker, const struct need *need,
				  const struct event *event)
{
	struct open_question *question = find_open(asker, need, 0);
	const char *name = need->path ?: need->host;
	g_autofree char *key = key_of(need);

	if (question || !asker->watchers->len || asker->open->len >= MOST_OPEN_QUESTIONS ||
	    strlen(name) >= CONTROL_TEXT || g_hash_table_contains(asker->refused, key))
		return question;
	question = g_rc_box_new0(struct open_question);
	question->asker = asker;
	question->wire = (struct question){
		++asker->last_id,
		/* Landlock's rules are fixed when the command starts, and an exec needs one. */
		need->kind == RULE_EXEC ? QUESTION_FOR_LATER : QUESTION_WAITING,
		(int)event->op,
		event->flags,
		.program_id = event->program,
		.kind = need->kind,
		.is_host = !need->path,
		.port = need->port,
	};
	g_strlcpy(question->wire.program, event->name, sizeof(question->wire.program));
	g_strlcpy(question->wire.name, name, sizeof(question->wire.name));
	question->need = *need;
	*(need->path ? &question->need.path : &question->need.host) = question->wire.name;
	question->deadline = g_get_monotonic_time() + (int64_t)asker->seconds * G_USEC_PER_SEC;
	question->timer = g_timeout_add((guint)asker->seconds * 1000, on_deadline, question);
	g_ptr_array_add(asker->open, question);
	tell_all(asker, question);
	return question;
}

static enum choice await_choice(struct asker *asker, const struct need *need,
				const struct event *event)
{
	struct open_question *question = pose(asker, need, event);

	if (!question || question->wire.state != QUESTION_WAITING)
		return CHOICE_REFUSE;
	g_rc_box_acquire(question);
	workers_hand_over();
	while (question->wire.state != QUESTION_WITHDRAWN)
		g_cond_wait(&asker->answered, &asker->lock);

	enum choice choice = question->choice;

	g_rc_box_release(question);
	return choice;
}

static void need_copy_clear(void *data)
{
	const struct need *need = data;

	g_free((char *)need->path);
	g_free((char *)need->host);
}

static void grant_once(GArray **granted, const struct need *need)
{
	struct need copy = { need->kind, g_strdup(need->path), g_strdup(need->host), need->port };

	if (!*granted) {
		*granted = g_array_new(FALSE, FALSE, sizeof(copy));
		g_array_set_clear_func(*granted, need_copy_clear);
	}
	g_array_append_val(*granted, copy);
}

bool asker_ask(struct asker *asker, const struct need *missing, const struct event *event,
	       GArray **granted)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&asker->lock);
	/* One "once" covers a host's lookups, and the connection that follows them. */
	bool looks_up = event->op == OP_DNS && missing->port < 0;
	bool connects = event->op == OP_CONNECT && event->host;
	bool is_covered = looks_up
				  ? g_hash_table_contains(asker->hosts_once, event->host)
				  : connects && g_hash_table_remove(asker->hosts_once, event->host);
	enum choice choice = is_covered ? CHOICE_ONCE : await_choice(asker, missing, event);

	if (choice == CHOICE_ONCE && looks_up)
		g_hash_table_add(asker->hosts_once, g_strdup(event->host));
	if (choice == CHOICE_ONCE)
		grant_once(granted, missing);
	return choice != CHOICE_REFUSE;
}

void asker_release_allowed(void *data)
{
	struct asker *asker = data;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&asker->lock);

	for (guint i = asker->open->len; i-- > 0;) {
		struct open_question *other = asker->open->pdata[i];

		if (decide_need(asker->policy, &other->need).rule)
			close_question(other, CHOICE_GRANTED);
	}
}

static void take_reply(struct asker *asker, struct reply *reply)
{
	struct open_question *question = find_open(asker, NULL, reply->id);
	bool waits = question && question->wire.state == QUESTION_WAITING;

	if (!question)
		return;
	close_question(question, waits ? reply->choice : CHOICE_REFUSE);
}

static void lose_watcher(struct asker *asker, int fd)
{
	for (guint i = asker->watchers->len; i-- > 0;)
		if (g_array_index(asker->watchers, int, i) == fd)
			g_array_remove_index(asker->watchers, i);
	close(fd);
	/* Judged again with nobody to ask, the calls are refused, but can be asked about later. */
	while (!asker->watchers->len && asker->open->len)
		close_question(asker->open->pdata[0], CHOICE_GRANTED);
}

static gboolean on_reply(int fd, GIOCondition condition, void *data)
{
	struct asker *asker = data;
	struct reply reply;
	bool is_there = recv(fd, &reply, sizeof(reply), 0) == sizeof(reply);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&asker->lock);

	if (is_there)
		take_reply(asker, &reply);
	else
		lose_watcher(asker, fd);
	return is_there;
}

static gboolean on_watcher(int listener, GIOCondition condition, void *data)
{
	struct asker *asker = data;
	AUTO_CLOSE int fd = grants_accept_user(listener);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&asker->lock);

	if (fd < 0)
		return G_SOURCE_CONTINUE;
	FOR_EACH_PTR(struct open_question, question, asker->open)
		tell(fd, question);
	g_array_append_val(asker->watchers, fd);
	g_unix_fd_add(take_fd(&fd), G_IO_IN | G_IO_HUP, on_reply, asker);
	return G_SOURCE_CONTINUE;
}

int asker_new(const struct policy *policy, const struct setup_message *setup, struct asker **ret,
	      struct error *err)
{
	int listener = control_listen(setup->record, CONTROL_QUESTIONS);

	if (listener < 0)
		return error_errno(err, listener,
				   "cannot create the socket for `agenttrace watch`");
	*ret = g_new0(struct asker, 1);
	**ret = (struct asker){
		policy,
		setup->ask_seconds,
		.watchers = g_array_new(FALSE, FALSE, sizeof(int)),
		.open = g_ptr_array_new(),
		.refused = string_table_new(NULL),
		.hosts_once = string_table_new(NULL),
	};
	g_unix_fd_add(listener, G_IO_IN, on_watcher, *ret);
	return 0;
}
