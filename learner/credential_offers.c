#include "learner/credential_offers.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/policy/credentials.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/secrets.h"

enum {
	MOST_NOTED = 1000,
};

struct token_needs token_needs_new(void)
{
	return (struct token_needs){ string_table_new(NULL), string_table_new(NULL) };
}

void token_needs_clear(struct token_needs *needs)
{
	g_hash_table_unref(needs->files);
	g_hash_table_unref(needs->hosts);
}

void token_needs_add(const struct event *event, void *data)
{
	struct token_needs *needs = data;
	bool is_refused = event->verdict != VERDICT_ALLOW;

	if (event->op == OP_READ && event->path && (is_refused || (event->flags & EVENT_MASKED)) &&
	    g_hash_table_size(needs->files) < MOST_NOTED)
		g_hash_table_add(needs->files, g_strdup(event->path));
	if (host_name_is_plain(event->host) &&
	    (event->op == OP_DNS ? is_refused
				 : event->port && !(event->flags & EVENT_NEEDS_NO_RULE)) &&
	    g_hash_table_size(needs->hosts) < MOST_NOTED)
		g_hash_table_insert(needs->hosts, g_strdup(event->host),
				    GINT_TO_POINTER(event->op == OP_DNS ? 0 : event->port));
}

/* Returns false if no rule can say that. */
static bool propose(struct draft *draft, const char *source, const char *endpoint)
{
	g_autofree char *target = g_strjoin(" ", source, endpoint, NULL);
	struct proposal *proposal = draft_add(
		draft, SECTION_LEFT_OUT, RULE_CREDENTIAL, false, target,
		"the session could act as you on that host, though it would not get the token");

	FOR_EACH_PTR(const struct rule, rule, draft->policy->credentials) {
		g_autofree char *present = rule_target(rule);

		if (proposal && streq(present, target))
			proposal->dropped = true;
	}
	return proposal != NULL;
}

static bool add_file(struct draft *draft, const char *path, const char *glob, GHashTable *hosts)
{
	g_autofree char *text = policy_holds_secrets(draft->policy, path)
					? file_read_text(path, LARGEST_CREDENTIALS)
					: NULL;
	g_autoptr(GPtrArray) tokens = tokens_in(text ?: "");
	g_autofree char *source = dirs_abbreviate_glob(draft->widener->dirs, glob);
	GHashTableIter each;
	bool found = false;

	g_hash_table_iter_init(&each, hosts);
	for (void *host, *seen; g_hash_table_iter_next(&each, &host, &seen);) {
		FOR_EACH_PTR(const struct token, token, tokens) {
			int port = GPOINTER_TO_INT(seen) ?: token->port ?: HTTPS_PORT;
			g_autofree char *api = g_strconcat("api.", token->host, NULL);
			g_autofree char *endpoint = endpoint_format(host, port);

			/* The command chooses its hosts, and anyone may own one below a shared
			 * domain. */
			if (port == SSH_PORT || !token_is_for(token, host, port, streq(host, api)))
				continue;
			found |= propose(draft, source, endpoint);
		}
	}
	return found;
}

void draft_add_file_credentials(struct draft *draft, const struct token_needs *needs)
{
	GHashTableIter each;

	g_hash_table_iter_init(&each, needs->files);
	for (void *path;
	     g_hash_table_size(needs->hosts) && g_hash_table_iter_next(&each, &path, NULL);) {
		g_autofree char *glob = glob_quote(path);

		if (!add_file(draft, path, glob, needs->hosts))
			continue;
		FOR_EACH_PTR(struct proposal, proposal, draft->proposals)
			proposal->dropped |= streq(proposal->glob, glob);
	}
}

bool draft_add_variable_credentials(struct draft *draft, const char *name)
{
	const GPtrArray *facts = packs_facts(FACT_TOKEN);
	bool found = false;

	FOR_EACH_PTR(const struct fact, fact, facts) {
		for (char **endpoint = fact->words + 2; *endpoint && streq(fact->words[1], name);
		     endpoint++) {
			const char *host = **endpoint == '$' ? g_getenv(*endpoint + 1) : NULL;
			g_autofree char *given = host ? endpoint_format(host, HTTPS_PORT) : NULL;

			found |= propose(draft, name, given ?: *endpoint);
		}
	}
	return found;
}
