#include "tracer/monitor/ask.h"

#include <glib-unix.h>
#include <sys/socket.h>

#include "agenttrace/schema/control.h"
#include "tracer/tracee/proc.h"

enum {
	MOST_OPEN_QUESTIONS = 16, /* as many as a socket's buffer is sure to hold */
	MOST_REMEMBERED = 10000,
};

struct parked {
	struct seccomp_notif call;
	char **granted;
};

struct open_question {
	struct asker *asker;
	struct question wire;
	char *missing;
	char *host; /* if it is about a lookup */
	int64_t deadline;
	guint timer;
	GSList *parked;
};

struct asker {
	struct session *session;
	call_handler *handle;
	GArray *watchers;
	GPtrArray *open;     /* oldest first */
	GHashTable *refused; /* missing rules that are not asked about again */
	GHashTable *hosts_once;
	pthread_cond_t answered;
	uint32_t last_id;
};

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

static struct open_question *find_open(const struct asker *asker, const char *missing, uint32_t id)
{
	FOR_EACH_PTR(struct open_question, question, asker->open)
		if (question->wire.id == id || streq(question->missing, missing))
			return question;
	return NULL;
}

/* Moves the question's calls to *@released, to be handled again once the lock is free. */
static void close_question(struct open_question *question, enum choice choice, GSList **released)
{
	struct asker *asker = question->asker;

	if (choice == CHOICE_REFUSE && g_hash_table_size(asker->refused) < MOST_REMEMBERED)
		g_hash_table_add(asker->refused, g_strdup(question->missing));
	if (choice == CHOICE_ONCE && question->host)
		g_hash_table_add(asker->hosts_once, g_steal_pointer(&question->host));
	for (GSList *link = question->parked; link && choice == CHOICE_ONCE; link = link->next) {
		struct parked *parked = link->data;
		guint count = parked->granted ? g_strv_length(parked->granted) : 0;

		parked->granted = g_renew(char *, parked->granted, count + 2);
		parked->granted[count] = g_strdup(question->missing);
		parked->granted[count + 1] = NULL;
	}
	*released = g_slist_concat(*released, question->parked);
	question->wire.state = QUESTION_WITHDRAWN;
	tell_all(asker, question);
	g_clear_handle_id(&question->timer, g_source_remove);
	g_ptr_array_remove(asker->open, question);
	pthread_cond_broadcast(&asker->answered);
	g_free(question->missing);
	g_free(question->host);
	g_free(question);
}

static void handle_again(struct asker *asker, GSList *released)
{
	for (GSList *link = released; link; link = link->next) {
		struct parked *parked = link->data;

		asker->handle(asker->session, &parked->call, parked->granted);
		g_strfreev(parked->granted);
	}
	g_slist_free_full(released, g_free);
}

static gboolean on_deadline(void *data)
{
	struct open_question *question = data;
	struct asker *asker = question->asker;
	GSList *released = NULL;

	{
		SESSION_LOCKED(asker->session);

		question->timer = 0;
		close_question(question, CHOICE_REFUSE, &released);
	}
	handle_again(asker, released);
	return G_SOURCE_REMOVE;
}

static struct open_question *pose(struct asker *asker, const struct event *event)
{
	g_autofree char *missing = need_format(&event->missing);
	struct open_question *question = find_open(asker, missing, 0);
	int seconds = asker->session->options->ask_seconds;

	if (question || !asker->watchers->len || asker->open->len >= MOST_OPEN_QUESTIONS ||
	    strlen(missing) >= CONTROL_TEXT || g_hash_table_contains(asker->refused, missing))
		return question;
	question = g_new0(struct open_question, 1);
	question->asker = asker;
	question->wire.id = ++asker->last_id;
	/* Landlock is fixed when the command starts, and nothing outside it can be run. */
	question->wire.state =
		event->missing.kind == RULE_EXEC ? QUESTION_FOR_LATER : QUESTION_WAITING;
	question->wire.op = (int)event->op;
	question->wire.flags = event->flags;
	g_strlcpy(question->wire.program, event->name, sizeof(question->wire.program));
	question->missing = g_steal_pointer(&missing);
	question->wire.kind = event->missing.kind;
	question->wire.is_host = !event->missing.path;
	question->wire.port = event->missing.port;
	g_strlcpy(question->wire.name, event->missing.path ?: event->missing.host, CONTROL_TEXT);
	question->host = event->op == OP_DNS ? g_strdup(event->host) : NULL;
	question->deadline = g_get_monotonic_time() + (int64_t)seconds * G_USEC_PER_SEC;
	question->timer = g_timeout_add((guint)seconds * 1000, on_deadline, question);
	g_ptr_array_add(asker->open, question);
	tell_all(asker, question);
	return question;
}

bool asker_park(struct asker *asker, const struct event *event, const struct seccomp_notif *call,
		char *const *granted)
{
	struct open_question *question = pose(asker, event);

	if (!question || question->wire.state != QUESTION_WAITING)
		return false;

	struct parked parked = { *call, g_strdupv((char **)granted) };

	question->parked = g_slist_append(question->parked, g_memdup2(&parked, sizeof(parked)));
	return true;
}

bool asker_wait(struct asker *asker, const struct event *event)
{
	const struct open_question *question = pose(asker, event);
	uint32_t id = question ? question->wire.id : 0;

	while (id && find_open(asker, NULL, id))
		pthread_cond_wait(&asker->answered, &asker->session->lock);
	return id != 0;
}

bool asker_allows_host(struct asker *asker, const char *host, bool connecting)
{
	if (!asker || !host)
		return false;
	return connecting ? g_hash_table_remove(asker->hosts_once, host)
			  : g_hash_table_contains(asker->hosts_once, host);
}

static bool is_settled(const struct policy *policy, const char *missing)
{
	g_autoptr(Rule) wanted = NULL;

	return rule_parse(missing, &wanted, &(struct error){ 0 }) == 0 &&
	       policy_request(policy, wanted).rule;
}

static void close_settled(struct asker *asker, GSList **released)
{
	/* A widened rule can answer other questions too. */
	for (guint i = asker->open->len; i-- > 0;) {
		struct open_question *other = asker->open->pdata[i];

		if (is_settled(asker->session->policy, other->missing))
			close_question(other, CHOICE_SESSION, released);
	}
}

static void take_reply(struct asker *asker, struct reply *reply, GSList **released)
{
	struct open_question *question = find_open(asker, NULL, reply->id);

	if (!question)
		return;

	bool waits = question->wire.state == QUESTION_WAITING;

	if (reply->choice == CHOICE_RULE) {
		struct granted_rule *got = &reply->rule;

		got->pattern[CONTROL_TEXT - 1] = '\0';
		if (waits)
			policy_add(asker->session->policy,
				   rule_copy(&(struct rule){ got->kind, got->target, got->deny,
							     got->pattern, got->network, got->bits,
							     got->port }));
		return;
	}
	close_question(question, waits ? reply->choice : CHOICE_REFUSE, released);
	if (waits && reply->choice >= CHOICE_SESSION)
		close_settled(asker, released);
}

static void lose_watcher(struct asker *asker, int fd, GSList **released)
{
	for (guint i = asker->watchers->len; i-- > 0;)
		if (g_array_index(asker->watchers, int, i) == fd)
			g_array_remove_index(asker->watchers, i);
	close(fd);
	/*
	 * Handled again with nobody to ask, they are refused, and can be asked about another time.
	 */
	while (!asker->watchers->len && asker->open->len)
		close_question(asker->open->pdata[0], CHOICE_SESSION, released);
}

static gboolean on_reply(int fd, GIOCondition condition, void *data)
{
	struct asker *asker = data;
	GSList *released = NULL;
	struct reply reply;
	bool is_there = recv(fd, &reply, sizeof(reply), 0) == sizeof(reply);

	{
		SESSION_LOCKED(asker->session);

		if (is_there)
			take_reply(asker, &reply, &released);
		else
			lose_watcher(asker, fd, &released);
	}
	handle_again(asker, released);
	return is_there;
}

/*
 * The profile's built-in rules keep the command away. If one got here, it came through the broker.
 */
static bool is_the_user(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       peer.uid == geteuid() && peer.pid != getpid() && !proc_is_descendant(peer.pid);
}

static gboolean on_watcher(int listener, GIOCondition condition, void *data)
{
	struct asker *asker = data;
	AUTO_CLOSE int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	SESSION_LOCKED(asker->session);

	if (fd < 0 || !is_the_user(fd))
		return G_SOURCE_CONTINUE;
	FOR_EACH_PTR(struct open_question, question, asker->open)
		tell(fd, question);
	g_array_append_val(asker->watchers, fd);
	g_unix_fd_add(take_fd(&fd), G_IO_IN | G_IO_HUP, on_reply, asker);
	return G_SOURCE_CONTINUE;
}

int asker_new(struct session *session, const char *record, call_handler *handle, struct asker **ret,
	      struct error *err)
{
	int listener = control_listen(record);

	if (listener < 0)
		return error_errno(err, listener,
				   "cannot create the socket for `agenttrace watch`");
	*ret = g_new0(struct asker, 1);
	**ret = (struct asker){
		session,
		handle,
		g_array_new(FALSE, FALSE, sizeof(int)),
		g_ptr_array_new(),
		string_table_new(NULL),
		string_table_new(NULL),
		PTHREAD_COND_INITIALIZER,
	};
	g_unix_fd_add(listener, G_IO_IN, on_watcher, *ret);
	return 0;
}
