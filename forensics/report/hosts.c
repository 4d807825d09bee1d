/* Where the session connected, or tried to, and where it listened. */
#include "forensics/report/parts.h"

enum {
	MOST_HOSTS = 2000, /* and as many again of lookups, and of the session's own servers */
};

struct hosts {
	struct report *report;
	json_t *by_key;
	GHashTable *contacted; /* their names */
	int counts[3];	       /* of hosts, of lookups, and of its own servers */
};

static void *start(struct report *report)
{
	return g_memdup2(&(struct hosts){ report, json_object(), string_table_new(NULL) },
			 sizeof(struct hosts));
}

bool event_reaches_out(const struct event *event)
{
	if (event->op == OP_DNS)
		return event->host && !g_str_has_suffix(event->host, ".arpa");
	/* Resolvers, route probes and daemons that are not there do not. */
	return (event->op == OP_CONNECT || event->op == OP_LISTEN) && event->result != ENOENT &&
	       (event->addr || event->path) &&
	       !((event->flags & EVENT_NEEDS_NO_RULE) &&
		 (event->op == OP_LISTEN || (event->addr && (event->port == 53 || !event->port))));
}

static json_t *entry_for(struct hosts *hosts, const struct event *event)
{
	bool is_own = event->op != OP_DNS && (event->flags & EVENT_NEEDS_NO_RULE) &&
		      !streq(event->detail, "proxy");
	int *count = &hosts->counts[is_own ? 2 : event->op == OP_DNS];
	g_autofree char *target = event_target(&hosts->report->session->dirs, event);
	g_autofree char *key = g_strdup_printf("%d %d %s", event->op, event->verdict, target);
	json_t *entry = json_object_get(hosts->by_key, key);

	if (entry || *count >= MOST_HOSTS)
		return entry;
	++*count;
	entry = json_pack("{ss so ss sb sb sb si si s[]}", "op", op_names[event->op], "target",
			  json_bytes(target), "verdict", verdict_names[event->verdict], "own",
			  is_own, "socket", !event->addr && event->op != OP_DNS, "probe",
			  event->flags & EVENT_PROBE, "calls", 0, "failed", 0, "programs");
	json_set_bytes(entry, "addr", event->op == OP_DNS ? NULL : event->addr);
	json_object_set_new_nocheck(hosts->by_key, key, entry);
	if (event->op == OP_CONNECT && event->host)
		g_hash_table_add(hosts->contacted, g_strdup(event->host));
	return entry;
}

static void add(void *state, const struct event *event, int step)
{
	struct hosts *hosts = state;

	if (!event_reaches_out(event))
		return;

	json_t *entry = entry_for(hosts, event);

	hosts->report->omitted += !entry;
	if (!entry)
		return;
	json_add(entry, "calls", 1);
	if (event->result > 0 && event->verdict != VERDICT_DENY) {
		json_add(entry, "failed", 1);
		json_set_bytes(entry, "error", strerrorname_np(event->result));
	}
	if (event->sent || event->received) {
		json_add(entry, "sent", event->sent);
		json_add(entry, "received", event->received);
	}
	json_add_name(json_object_get(entry, "programs"), event->name);
}

/* A connection says more than its lookup, which a resolver may have tried with its search domains.
 */
static bool led_to_a_connection(const struct hosts *hosts, const json_t *lookup)
{
	g_autofree char *name = g_strdup(json_text(lookup, "target"));

	for (char *end = strchr(name, '\0'); end; end = strrchr(name, '.')) {
		*end = '\0';
		if (g_hash_table_contains(hosts->contacted, name))
			return true;
		if (!streq(json_text(lookup, "verdict"), "allow"))
			break;
	}
	return false;
}

static void finish(void *state)
{
	g_autofree struct hosts *hosts = state;
	json_t *list = json_array(), *entry;
	const char *key;

	json_object_foreach(hosts->by_key, key, entry)
		if (!streq(json_text(entry, "op"), "dns") || !led_to_a_connection(hosts, entry))
			json_array_append(list, entry);
	json_object_set_new(hosts->report->json, "hosts", list);
	json_decref(hosts->by_key);
	g_hash_table_unref(hosts->contacted);
}

const struct event_part hosts_part = { start, add, finish };
