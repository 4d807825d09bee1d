#include "forensics/steps/calls.h"

#include "agenttrace/common/path.h"

enum {
	/* In microseconds. */
	TICK = 1000,		     /* transcripts round their times down to this */
	LATE_STAMP = G_USEC_PER_SEC, /* a busy agent may note a call after it has begun it */
	MOST_AT_ONCE = 256,	     /* calls that are looked at for one moment */
	COMPARED_BYTES = 500,	     /* of a command; both texts may have been cut after that */
};

struct call {
	struct step step;
	int64_t writer;
	int64_t until;	    /* it may have been under way */
	int64_t last_until; /* the latest, of it and all before it */
};

struct prompt {
	int turn;
	const char *text;
	guint first_call;
};

struct reading {
	struct calls *calls;
	GHashTable *by_id;
	GHashTable *prompts; /* each writer's latest */
	int turns;
};

/* A call that was interrupted has no result, and is over when the user types again. */
static void add_prompt(struct reading *reading, const struct account_row *row)
{
	const GPtrArray *list = reading->calls->list;
	const struct prompt *last =
		g_hash_table_lookup(reading->prompts, GSIZE_TO_POINTER(row->program));
	struct prompt prompt = { ++reading->turns,
				 g_string_chunk_insert(reading->calls->texts, row->text),
				 list->len };

	for (guint i = last ? last->first_call : list->len; i < list->len; i++) {
		struct call *call = list->pdata[i];

		if (call->writer == row->program)
			call->until = MIN(call->until, row->time);
	}
	g_hash_table_insert(reading->prompts, GSIZE_TO_POINTER(row->program),
			    g_memdup2(&prompt, sizeof(prompt)));
}

static void add_call(struct reading *reading, const struct account_row *row)
{
	struct calls *calls = reading->calls;
	const struct prompt *prompt =
		g_hash_table_lookup(reading->prompts, GSIZE_TO_POINTER(row->program));
	struct call *call = g_new(struct call, 1);

	*call = (struct call){ { (int)calls->list->len + 1, prompt ? prompt->turn : 0,
				 prompt ? prompt->text : NULL,
				 g_string_chunk_insert_const(calls->texts, row->tool),
				 g_strstrip(g_string_chunk_insert(calls->texts, row->text)),
				 row->time, .status = -1 },
			       row->program,
			       G_MAXINT64 };
	g_ptr_array_add(calls->list, call);
	g_hash_table_insert(reading->by_id, GSIZE_TO_POINTER(row->call), call);
}

/* A command that goes on in the background has a second result, with its status. */
static void add_result(struct call *call, const struct account_row *row)
{
	call->step.ended = call->step.ended ?: row->time;
	call->until = call->step.ended + TICK;
	call->step.status = MAX(call->step.status, row->status);
	call->step.failed |= row->failed || row->status > 0;
}

static void add_row(const struct account_row *row, void *data)
{
	struct reading *reading = data;
	struct calls *calls = reading->calls;
	struct call *call = g_hash_table_lookup(reading->by_id, GSIZE_TO_POINTER(row->call));

	calls->is_cut_short |= row->kind == ACCOUNT_LOST || calls->list->len >= MOST_STEPS;
	if (row->kind == ACCOUNT_LOST || calls->list->len >= MOST_STEPS)
		return;
	g_hash_table_add(calls->writers, GSIZE_TO_POINTER(row->program));
	if (row->kind == ACCOUNT_PROMPT)
		add_prompt(reading, row);
	else if (row->kind == ACCOUNT_CALL)
		add_call(reading, row);
	else if (call)
		add_result(call, row);
}

int calls_read(struct record *record, struct calls *ret, struct error *err)
{
	g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) prompts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	int64_t last_until = 0;

	*ret = (struct calls){ g_ptr_array_new_with_free_func(g_free), g_hash_table_new(NULL, NULL),
			       g_string_chunk_new(1 << 12) };

	int r = record_each_account(record, add_row, &(struct reading){ ret, by_id, prompts }, err);

	FOR_EACH_PTR(struct call, call, ret->list)
		call->last_until = last_until = MAX(last_until, call->until);
	return r;
}

void calls_clear(struct calls *calls)
{
	g_ptr_array_unref(calls->list);
	g_hash_table_unref(calls->writers);
	g_string_chunk_free(calls->texts);
}

guint calls_count_begun(const struct calls *calls, int64_t time)
{
	const GPtrArray *list = calls->list;
	guint low = 0;

	for (guint high = list->len; low < high;) {
		guint middle = low + (high - low) / 2;

		if (((struct step *)list->pdata[middle])->began > time)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

typedef bool input_test(const char *input, const void *data);

/*
 * An agent that is given several calls at once notes them all, and then carries most of them out in
 * turn. So of those under way, it is the first to end. With @fits, one that is noted late counts
 * too.
 */
static int find(const struct calls *calls, int64_t writer, int64_t time, input_test *fits,
		const void *data)
{
	const GPtrArray *list = calls->list;
	guint begun = calls_count_begun(calls, time);
	const struct call *found = NULL;

	for (guint i = begun; i-- > 0 && begun - i <= MOST_AT_ONCE;) {
		const struct call *call = list->pdata[i];

		if (call->last_until < time)
			break;
		if (call->writer == writer && call->until >= time &&
		    (!found || call->until <= found->until) &&
		    (!fits || fits(call->step.input, data)))
			found = call;
	}

	const struct call *next = !found && fits && begun < list->len ? list->pdata[begun] : NULL;

	if (next && next->writer == writer && next->step.began < time + LATE_STAMP &&
	    fits(next->step.input, data))
		found = next;
	return found ? found->step.n : 0;
}

int calls_running(const struct calls *calls, int64_t writer, int64_t time)
{
	return find(calls, writer, time, NULL, NULL);
}

static bool is_command(const char *input, const void *command)
{
	return strncmp(input, command, COMPARED_BYTES) == 0;
}

int calls_with_command(const struct calls *calls, int64_t writer, int64_t time, const char *command)
{
	return find(calls, writer, time, is_command, command);
}

static bool is_part_of_a_name(char c)
{
	return g_ascii_isalnum(c) || (c && strchr("._-", c));
}

static bool names_one(const char *input, const void *names)
{
	for (const char *const *name = names; *name; name++)
		for (const char *at = input; **name && (at = strstr(at, *name)); at++)
			if ((at == input || !is_part_of_a_name(at[-1])) &&
			    !is_part_of_a_name(at[strlen(*name)]) &&
			    (at[strlen(*name)] != '/' || **name != '/'))
				return true;
	return false;
}

static const char *below(const char *path, const char *directory)
{
	const char *rest = path_after(path, directory);

	return rest && *rest ? rest + 1 : "";
}

int calls_naming(const struct calls *calls, int64_t writer, const struct event *event,
		 const struct dirs *dirs)
{
	const char *path = event->new_path ?: event->path ?: "";
	const char *host = event->host ?: event->addr ?: "";
	const char *as_given = event->raw_path && *event->raw_path == '/' ? event->raw_path : NULL;
	const char *names[] = { host,	  path, below(path, dirs->project), below(path, dirs->home),
				as_given, NULL };

	return find(calls, writer, event->time, names_one, names);
}
