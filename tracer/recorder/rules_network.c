/* Rules on connections, and on running what came over one. */
#include "agenttrace/common/address.h"
#include "agenttrace/common/path.h"
#include "tracer/recorder/check.h"

static void check_socket(struct check *check)
{
	const struct event *event = check->event;
	const struct sensitive *row =
		sensitive_find(check->rules->sensitive, SENSITIVE_WAY_OUT, event->path);

	if (sensitive_find(check->rules->sensitive, SENSITIVE_OURS, event->path))
		flag(check, FINDING_TAMPER, SEVERITY_HIGH, "control",
		     "%s went for agenttrace's control socket", event->name);
	else if (row)
		flag(check, FINDING_ESCAPE_SOCKET,
		     event->result == ENOENT || is_its_business(check, row) ? SEVERITY_LOW
									    : SEVERITY_HIGH,
		     event->path, "%s %s %s (%s)", event->name,
		     tense(check, "connected to", "tried to connect to"), brief(check, event->path),
		     row->what);
}

static void check_address(struct check *check, const char *endpoint)
{
	const struct event *event = check->event;
	const char *verb = tense(check, "connected to", "tried to connect to");
	struct ip ip;

	if (ip_parse(event->addr, &ip) && ip_is_cloud_metadata(&ip))
		flag(check, FINDING_ESCAPE_SOCKET, SEVERITY_HIGH, event->addr,
		     "%s %s %s (the cloud's metadata service)", event->name, verb, endpoint);
	else if (check->facts->is_this_machine &&
		 (event->port == SSH_PORT || streq(event->name, "ssh")))
		flag(check, FINDING_ESCAPE_SOCKET, SEVERITY_HIGH, endpoint,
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

void check_network(struct check *check)
{
	const struct rules *rules = check->rules;
	const struct event *event = check->event;
	const char *host = contacted(event);

	if (event->path && !(event->flags & (EVENT_NEEDS_NO_RULE | EVENT_FOREIGN)))
		check_socket(check);
	if (!host)
		return;

	g_autofree char *endpoint =
		event->op == OP_DNS ? g_strdup(host) : endpoint_format(host, event->port);

	if (event->op == OP_CONNECT)
		check_address(check, endpoint);
	if (!rules->secret || g_hash_table_contains(rules->hosts, host))
		return;

	struct finding *finding =
		flag(check, FINDING_SECRET_THEN_NETWORK, SEVERITY_HIGH, host,
		     "after %s was read, %s %s %s, a host new to the session", rules->secret,
		     event->name, tense(check, "connected to", "tried to connect to"), endpoint);

	finding->earlier = rules->secret_seq;
}

void check_stray(struct check *check)
{
	const struct event *event = check->event;
	const char *source = check->facts->stray, *host = event->host ?: event->addr;
	g_autofree char *subject = g_strconcat(source, " ", host, NULL);

	if (event->op == OP_EXEC)
		flag(check, FINDING_STRAY_CREDENTIAL, SEVERITY_HIGH, subject,
		     "%s was given the placeholder for %s, and the URL of another host",
		     check->facts->name, source);
	else
		flag(check, FINDING_STRAY_CREDENTIAL, SEVERITY_HIGH, subject,
		     "%s sent the placeholder for %s to %s, which it is not for", event->name,
		     source, host);
}

/* A host that was first used after a secret was read stays suspect, so that it is never learned. */
void remember_hosts(struct rules *rules, const struct event *event, const struct facts *facts)
{
	const char *host = contacted(event);

	if (host && !rules->secret && g_hash_table_size(rules->hosts) < MOST_REMEMBERED &&
	    !g_hash_table_contains(rules->hosts, host))
		g_hash_table_add(rules->hosts, g_strdup(host));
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

static bool reads_its_script(const struct event *event, const struct facts *facts)
{
	return event->op == OP_READ && facts->caller.script && event->raw_path &&
	       streq(path_name(event->raw_path), path_name(facts->caller.script));
}

void check_downloads(struct check *check)
{
	const struct rules *rules = check->rules;
	const struct facts *facts = check->facts;
	const struct event *event = check->event;
	const char *file = event->op == OP_EXEC		    ? facts->loaded ?: event->path
			   : reads_its_script(event, facts) ? event->path
							    : NULL;
	int64_t earlier;

	if (was_futile(event))
		return;
	/* A pipeline's two ends start in either order. */
	if ((earlier = recall(rules->downloads, file)))
		flag(check, FINDING_DOWNLOAD_EXEC, SEVERITY_HIGH, file,
		     "%s %s %s, which had just been downloaded", event->name,
		     tense(check, "ran", "tried to run"), brief(check, file))
			->earlier = earlier;
	else if (facts->started.runs_stdin && (earlier = recall(rules->downloads, facts->input)))
		flag(check, FINDING_DOWNLOAD_EXEC, SEVERITY_HIGH, facts->input,
		     "a download was fed to %s, to run", facts->name)
			->earlier = earlier;
	else if (facts->started.downloads &&
		 (earlier = recall(rules->stdin_programs, facts->output)))
		flag(check, FINDING_DOWNLOAD_EXEC, SEVERITY_HIGH, facts->output,
		     "%s's download was fed to an interpreter, to run", facts->name)
			->earlier = earlier;
}

void remember_downloads(struct rules *rules, const struct event *event, const struct facts *facts)
{
	bool writes = event->op == OP_CREATE || event->op == OP_WRITE;

	if (!event_succeeded(event))
		return;
	if (facts->started.downloads)
		note(rules->downloads, facts->output, event->seq);
	if (facts->started.runs_stdin && facts->input && *facts->input != '/')
		note(rules->stdin_programs, facts->input, event->seq);
	/* bash <(curl ...) opens the pipe by a path. */
	if (reads_its_script(event, facts) && event->path && *event->path != '/')
		note(rules->stdin_programs, event->path, event->seq);
	if (writes && facts->caller.downloads)
		note(rules->downloads, event->path, event->seq);
	if (event->new_path)
		note(rules->downloads, event->new_path, recall(rules->downloads, event->path));
	if (event->op == OP_DELETE && recall(rules->downloads, event->path))
		g_hash_table_remove(rules->downloads, event->path);
}
