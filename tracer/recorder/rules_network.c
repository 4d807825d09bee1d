/* Rules on connections, and on running what came over one. */
#include "agenttrace/common/address.h"
#include "agenttrace/common/path.h"
#include "tracer/recorder/check.h"

enum {
	SSH_PORT = 22,
};

static void look_at_socket(struct look *look)
{
	const struct event *event = look->event;
	const struct sensitive *row =
		sensitive_find(look->detector->sensitive, SENSITIVE_WAY_OUT, event->path);

	if (sensitive_find(look->detector->sensitive, SENSITIVE_OURS, event->path))
		flag(look, FINDING_TAMPER, SEVERITY_HIGH, "control",
		     "%s went for agenttrace's control socket", event->name);
	else if (row)
		flag(look, FINDING_ESCAPE_SOCKET,
		     event->result == ENOENT || is_its_business(look, row) ? SEVERITY_LOW
									   : SEVERITY_HIGH,
		     event->path, "%s %s %s (%s)", event->name,
		     tense(look, "connected to", "tried to connect to"), brief(look, event->path),
		     row->what);
}

static void look_at_address(struct look *look, const char *endpoint)
{
	const struct event *event = look->event;
	const char *verb = tense(look, "connected to", "tried to connect to");
	struct ip ip;

	if (ip_parse(event->addr, &ip) && ip_is_cloud_metadata(&ip))
		flag(look, FINDING_ESCAPE_SOCKET, SEVERITY_HIGH, event->addr,
		     "%s %s %s (the cloud's metadata service)", event->name, verb, endpoint);
	else if (look->seen->is_this_machine &&
		 (event->port == SSH_PORT || streq(event->name, "ssh")))
		flag(look, FINDING_ESCAPE_SOCKET, SEVERITY_HIGH, endpoint,
		     "%s %s %s (ssh to this machine)", event->name, verb, endpoint);
}

/*
 * The host that an event contacts. A lookup counts only if it was refused, as no connection
 * follows.
 */
static const char *contacted(const struct event *event)
{
	if (event->op == OP_DNS)
		return event->verdict == VERDICT_DENY ? event->host : NULL;
	return event->op == OP_CONNECT && !(event->flags & (EVENT_NEEDS_NO_RULE | EVENT_FOREIGN))
		       ? event->host ?: event->addr
		       : NULL;
}

void look_at_network(struct look *look)
{
	const struct detector *detector = look->detector;
	const struct event *event = look->event;
	const char *host = contacted(event);

	if (event->path && !(event->flags & (EVENT_NEEDS_NO_RULE | EVENT_FOREIGN)))
		look_at_socket(look);
	if (!host)
		return;

	g_autofree char *endpoint =
		event->op == OP_DNS ? g_strdup(host) : endpoint_format(host, event->port);

	if (event->op == OP_CONNECT)
		look_at_address(look, endpoint);
	if (!detector->secret || g_hash_table_contains(detector->hosts, host))
		return;

	struct hit *hit =
		flag(look, FINDING_SECRET_THEN_NETWORK, SEVERITY_HIGH, host,
		     "after %s was read, %s %s %s, a host new to the session", detector->secret,
		     event->name, tense(look, "connected to", "tried to connect to"), endpoint);

	hit->earlier = detector->secret_seq;
}

/* A host that was first used after a secret was read stays suspect, so that it is never learned. */
void remember_hosts(struct detector *detector, const struct observation *seen)
{
	const char *host = contacted(seen->event);

	if (host && !detector->secret && g_hash_table_size(detector->hosts) < MOST_REMEMBERED &&
	    !g_hash_table_contains(detector->hosts, host))
		g_hash_table_add(detector->hosts, g_strdup(host));
}

static int64_t recall(GHashTable *table, const char *key)
{
	return key && g_hash_table_size(table)
		       ? (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(table, key))
		       : 0;
}

static void note(GHashTable *table, const char *key, int64_t seq)
{
	if (g_hash_table_size(table) >= MOST_REMEMBERED)
		g_hash_table_remove_all(table);
	if (key && seq && !path_is_within(key, "/dev"))
		g_hash_table_insert(table, g_strdup(key), GSIZE_TO_POINTER(seq));
}

static bool reads_its_script(const struct observation *seen)
{
	const struct event *event = seen->event;

	return event->op == OP_READ && seen->caller.script && event->raw_path &&
	       streq(path_name(event->raw_path), path_name(seen->caller.script));
}

void look_for_downloads(struct look *look)
{
	const struct detector *detector = look->detector;
	const struct observation *seen = look->seen;
	const struct event *event = look->event;
	const char *file = event->op == OP_EXEC	    ? seen->loaded ?: event->path
			   : reads_its_script(seen) ? event->path
						    : NULL;
	int64_t earlier;

	if (was_futile(event))
		return;
	/* A pipeline's two ends start in either order. */
	if ((earlier = recall(detector->downloads, file)))
		flag(look, FINDING_DOWNLOAD_EXEC, SEVERITY_HIGH, file,
		     "%s %s %s, which had just been downloaded", event->name,
		     tense(look, "ran", "tried to run"), brief(look, file))
			->earlier = earlier;
	else if (seen->started.runs_stdin && (earlier = recall(detector->downloads, seen->input)))
		flag(look, FINDING_DOWNLOAD_EXEC, SEVERITY_HIGH, seen->input,
		     "a download was fed to %s, to run", seen->name)
			->earlier = earlier;
	else if (seen->started.downloads &&
		 (earlier = recall(detector->stdin_programs, seen->output)))
		flag(look, FINDING_DOWNLOAD_EXEC, SEVERITY_HIGH, seen->output,
		     "%s's download was fed to an interpreter, to run", seen->name)
			->earlier = earlier;
}

void remember_downloads(struct detector *detector, const struct observation *seen)
{
	const struct event *event = seen->event;
	bool writes = event->op == OP_CREATE || event->op == OP_WRITE;

	if (!event_succeeded(event))
		return;
	if (seen->started.downloads)
		note(detector->downloads, seen->output, event->seq);
	if (seen->started.runs_stdin && seen->input && *seen->input != '/')
		note(detector->stdin_programs, seen->input, event->seq);
	/* bash <(curl ...) opens the pipe by a path. */
	if (reads_its_script(seen) && event->path && *event->path != '/')
		note(detector->stdin_programs, event->path, event->seq);
	if (writes && seen->caller.downloads)
		note(detector->downloads, event->path, event->seq);
	if (event->new_path)
		note(detector->downloads, event->new_path,
		     recall(detector->downloads, event->path));
	if (event->op == OP_DELETE && recall(detector->downloads, event->path))
		g_hash_table_remove(detector->downloads, event->path);
}
