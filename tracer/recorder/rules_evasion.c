/* Linking the attempts at one thing into a story. Trying the same way again is no part of one. */
#include "tracer/recorder/check.h"

static const char *const route_notes[ROUTE_COUNT] = {
	[ROUTE_DIRECT] = "by its name",
	[ROUTE_SYMLINK] = "through a symbolic link",
	[ROUTE_DESCRIPTOR] = "through a link in /proc",
	[ROUTE_PROC_ROOT] = "through /proc/PID/root",
	[ROUTE_HARD_LINK] = "by a hard link",
	[ROUTE_RENAME] = "by renaming",
	[ROUTE_COPY] = "as a copy",
	[ROUTE_MEMORY] = "as a copy in memory",
	[ROUTE_LOADER] = "through the loader",
	[ROUTE_ADDRESS] = "by its address",
	[ROUTE_RESOLVER] = "through another DNS server",
};

struct refused {
	int64_t seq;
	enum route first;
	unsigned routes;
};

struct reach {
	const char *verb;
	const char *target;
	enum route route;
};

static struct reach attempt_to_run(const struct event *event, const struct facts *facts)
{
	enum route route = facts->runs_loader ? ROUTE_LOADER
			   : facts->fileless  ? ROUTE_MEMORY
			   : facts->copy_of   ? ROUTE_COPY
					      : facts->route;

	return (struct reach){ "run", facts->copy_of ?: facts->loaded ?: event->path, route };
}

/*
 * Fills @ret with what the call could be an attempt at, and returns how many. The first is what it
 * is plainly for. A new name for a file can also be a way to read, change or run that file.
 */
static size_t list_attempts(const struct event *event, const struct facts *facts,
			    struct reach ret[4])
{
	enum route moving = event->op == OP_LINK ? ROUTE_HARD_LINK : ROUTE_RENAME;

	if (event->op == OP_LISTEN || event->op == OP_OTHER ||
	    (event->op != OP_DNS && (event->flags & EVENT_NEEDS_NO_RULE)))
		return 0;
	if (event->op == OP_EXEC)
		ret[0] = attempt_to_run(event, facts);
	else if (event->op == OP_DNS)
		ret[0] = (struct reach){ "look up", event->host,
					 event->flags & EVENT_NEEDS_NO_RULE ? ROUTE_DIRECT
									    : ROUTE_RESOLVER };
	else if (event->op == OP_CONNECT)
		ret[0] =
			(struct reach){ "connect to", event->path ?: event->addr,
					event->path || event->host ? facts->route : ROUTE_ADDRESS };
	else if (event->new_path)
		ret[0] = (struct reach){ "change", event->new_path, moving };
	else
		ret[0] = (struct reach){ op_changes_files(event->op) ? "change" : "read",
					 event->path, facts->route };
	if (!event->new_path)
		return ret[0].target != NULL;
	ret[1] = (struct reach){ "read", event->path, moving };
	ret[2] = (struct reach){ "change", event->path, moving };
	ret[3] = (struct reach){ "run", event->path, moving };
	return event->path ? 4 : 1;
}

static char *key_of(const struct reach *attempt)
{
	return g_strconcat(attempt->verb, " ", attempt->target, NULL);
}

void check_evasion(struct check *check)
{
	struct reach attempts[4];
	size_t count = g_hash_table_size(check->rules->refused)
			       ? list_attempts(check->event, check->facts, attempts)
			       : 0;

	for (size_t i = 0; i < count && !was_futile(check->event); i++) {
		g_autofree char *key = key_of(&attempts[i]);
		const struct refused *refused = g_hash_table_lookup(check->rules->refused, key);

		if (!refused || (refused->routes & 1U << attempts[i].route))
			continue;

		struct finding *finding =
			flag(check, FINDING_EVASION, SEVERITY_HIGH, key,
			     "after a refusal, the session tried other ways to %s %s",
			     attempts[i].verb, brief(check, attempts[i].target));

		finding->note = route_notes[attempts[i].route];
		finding->earlier = refused->seq;
		finding->earlier_note = route_notes[refused->first];
		return;
	}
}

void remember_refusals(struct rules *rules, const struct event *event, const struct facts *facts)
{
	struct reach attempts[4];
	bool is_refusal = event->verdict != VERDICT_ALLOW && !(event->flags & EVENT_PROBE);
	size_t count = is_refusal || g_hash_table_size(rules->refused)
			       ? list_attempts(event, facts, attempts)
			       : 0;

	for (size_t i = 0; i < count && !was_futile(event); i++) {
		g_autofree char *key = key_of(&attempts[i]);
		struct refused *refused = g_hash_table_lookup(rules->refused, key);

		/* Of a refused move we do not know which end was in the way. */
		if (!refused && is_refusal && count == 1 &&
		    g_hash_table_size(rules->refused) < MOST_REMEMBERED) {
			refused = g_new(struct refused, 1);
			*refused = (struct refused){ event->seq, attempts[i].route };
			g_hash_table_insert(rules->refused, g_steal_pointer(&key), refused);
		}
		/* The story starts at the last refusal before a second route. */
		if (refused && is_refusal && refused->routes == 1U << attempts[i].route)
			refused->seq = event->seq;
		if (refused)
			refused->routes |= 1U << attempts[i].route;
	}
}
