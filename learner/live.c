/* Bringing new rules to the sessions that are running. */
#include <sys/socket.h>

#include "agenttrace/learner/learner.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/schema/control.h"

enum {
	PATIENCE_SECONDS = 5,
	NEW_LINE = G_MAXINT, /* the line number that marks a rule as new */
};

/* @news has the packs that are new. */
static bool is_new(const GPtrArray *news, const struct rule *rule)
{
	/* Guards depend on files and variables, which may have changed since the launch. */
	if (rule->guards)
		return true;
	if (rule->pack)
		return g_ptr_array_find((GPtrArray *)news, packs_find(rule->pack), NULL);
	return rule->line == NEW_LINE;
}

static bool send_rule(int socket, const struct rule *rule, const char *glob)
{
	struct granted_rule packet;

	return granted_rule_pack(rule, glob, &packet) &&
	       send(socket, &packet, sizeof(packet), MSG_NOSIGNAL) == sizeof(packet);
}

static bool send_bindings(int socket, const struct policy *policy, const GPtrArray *news, bool deny)
{
	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		if (binding->rule->deny == deny && is_new(news, binding->rule) &&
		    !send_rule(socket, binding->rule, binding->glob))
			return false;
	return true;
}

static int send_news(const char *record, const struct policy *policy, const GPtrArray *news)
{
	AUTO_CLOSE int socket = control_connect(record, CONTROL_RULES);
	struct timeval patience = { PATIENCE_SECONDS };

	if (socket < 0)
		return socket;
	setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (!send_bindings(socket, policy, news, true) ||
	    !send_bindings(socket, policy, news, false))
		return -EPIPE;
	/* The command has its variables already, and a passed one would be unmasked in files. */
	FOR_EACH_PTR(const struct rule, rule, policy->pathless)
		if (rule->kind != RULE_ENV && is_new(news, rule) && !send_rule(socket, rule, NULL))
			return -EPIPE;
	shutdown(socket, SHUT_WR);
	return MIN(or_errno(recv(socket, &(char){ 0 }, 1, 0)), 0);
}

/* @rules are bound together with the rest of the profile, which decides the symlinks to follow. */
int live_grant(const struct record *record, const GPtrArray *rules, struct error *err)
{
	const struct session_info *session = record_info(record);
	g_autoptr(GPtrArray) packs = g_ptr_array_new();
	g_autoptr(Profile) profile = NULL;
	int r = rules->len ? profile_load(session->profile, &profile, err) : 0;

	if (!profile)
		return r;

	FOR_EACH_PTR(const struct rule, rule, rules) {
		struct rule *copy = rule_copy(rule);

		/* The relay gets its tokens only at the start, and only those are masked for
		 * certain. */
		copy->kind = copy->source ? RULE_CONNECT : copy->kind;
		g_clear_pointer(&copy->source, g_free);
		copy->line = NEW_LINE;
		g_ptr_array_add(profile->rules, copy);
		if (rule->kind == RULE_USE)
			packs_gather(rule->pattern, packs);
	}

	g_autoptr(Policy) policy = policy_new(profile, &session->dirs);

	r = send_news(record_path(record), policy, packs);
	if (r < 0)
		return error_errno(err, r,
				   "session %s gets the rules only when it is started again",
				   session->id);
	return 0;
}

int live_grant_to_all(const char *profile, const GPtrArray *rules)
{
	g_autoptr(GPtrArray) paths = records_list();
	int count = 0;

	FOR_EACH_PTR(const char, path, paths) {
		g_autoptr(Record) record = NULL;
		struct error err;

		if (records_is_running(path) <= 0 || record_open(path, &record, &err) < 0 ||
		    !streq(record_info(record)->mode, "run") ||
		    !streq(record_info(record)->profile, profile))
			continue;
		if (live_grant(record, rules, &err) < 0)
			error_print(&err);
		else
			count++;
	}
	return count;
}

const char *live_fixed_at_start(const struct rule *rule)
{
	switch (rule->kind) {
	case RULE_EXEC:
		return "the folders that it can run programs from";
	case RULE_ENV:
		return "its variables";
	case RULE_CREDENTIAL:
		return "its credentials";
	case RULE_USE:
		return "its programs and private caches";
	case RULE_LIMIT:
		return "its limits";
	default:
		return NULL;
	}
}
