#include "tracer/launch/network.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/places.h"
#include "agenttrace/policy/proxies.h"

enum {
	LARGEST_LIST = 16 << 20,
	LARGEST_CERTIFICATE = 4096,
};

static void peer_free(void *data)
{
	g_free((char *)((struct peer_message *)data)->host);
	g_free(data);
}

static void add_peer(struct network *network, enum peer_role role, const char *host, int port)
{
	g_ptr_array_add(network->peers,
			g_memdup2(&(struct peer_message){ role, g_strdup(host), port },
				  sizeof(struct peer_message)));
}

static void add_path(const char *path, void *paths)
{
	g_ptr_array_add(paths, g_strdup(path));
}

/* What the lines of one @kind name, in the packs that are used. The array owns the paths. */
static GPtrArray *paths_named(const struct policy *policy, struct places *places,
			      enum fact_kind kind)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	const GPtrArray *facts = packs_facts(kind);

	FOR_EACH_PTR(const struct fact, fact, facts) {
		for (char **word = fact->words + 1;
		     *word && g_ptr_array_find(policy->packs, fact->pack, NULL); word++) {
			g_autoptr(GPtrArray) globs = places_expand(places, *word, WHERE_IT_IS);

			FOR_EACH_PTR(const char, glob, globs)
				glob_expand(glob, add_path, paths);
		}
	}
	return paths;
}

/* Returns a memfd with those of the files that no session under @policy could have written. */
static int join_files(const struct policy *policy, const GPtrArray *paths)
{
	GString *all = g_string_new(NULL);

	FOR_EACH_PTR(const char, path, paths) {
		g_autofree char *real = path_resolve(path, NULL, NULL);
		struct decision writing =
			real ? decide_path(policy, RULE_WRITE, real) : (struct decision){ 0 };
		/* `learn` opens all files, by a rule that is on no line. */
		bool is_writable = writing.allowed && (writing.rule->line ||
						       path_is_within(real, policy->dirs->project));
		g_autofree char *text =
			real && !is_writable ? file_read_text(real, LARGEST_LIST) : NULL;

		g_string_append_c(g_string_append(all, text ?: ""), '\n');
	}

	g_autoptr(GBytes) bytes = g_string_free_to_bytes(all);

	return file_in_memory(bytes);
}

static void prepare_trust(const struct policy *policy, struct places *places, char ***environment,
			  struct network *network)
{
	g_autoptr(GPtrArray) paths = paths_named(policy, places, FACT_TRUST);
	g_auto(GStrv) variables = packs_names("trust-variable");
	const char *first = NULL;

	FOR_EACH_PTR(const char, path, paths) {
		g_autofree char *real = path_resolve(path, NULL, NULL);

		if (!real || !g_file_test(real, G_FILE_TEST_IS_REGULAR) ||
		    g_ptr_array_find_with_equal_func(network->trusted, real, g_str_equal, NULL))
			continue;
		first = first ?: path;
		g_ptr_array_add(network->trusted, g_steal_pointer(&real));
	}
	for (char **name = variables; first && *name; name++)
		*environment = g_environ_setenv(*environment, *name, first, FALSE);
	network->files.roots = join_files(policy, network->trusted);
}

static int prepare_credentials(const struct policy *policy, struct places *places,
			       char ***environment, struct network *network, struct error *err)
{
	g_autoptr(GPtrArray) credentials = credentials_gather(policy, environment, err);
	AUTO_BATCH struct wire_batch batch = wire_batch_new();

	if (!credentials || !credentials->len)
		return credentials ? 0 : -EINVAL;
	FOR_EACH_PTR(const struct credential, credential, credentials) {
		wire_encode(&batch, MESSAGE_CREDENTIAL, credential);
		if (!credential->is_for_proxy)
			add_peer(network, PEER_WITH_CREDENTIAL, credential->host, credential->port);
	}
	if (network->peers->len)
		prepare_trust(policy, places, environment, network);
	network->files.credentials = wire_batch_to_file(&batch);
	return network->files.credentials < 0 ? error_errno(err, network->files.credentials,
							    "cannot pass the credentials on")
					      : 0;
}

static void prepare_ssh(const struct policy *policy, struct places *places, struct network *network)
{
	g_autoptr(GPtrArray) sockets = paths_named(policy, places, FACT_SSH_AGENT);
	g_autoptr(GPtrArray) known_hosts = paths_named(policy, places, FACT_KNOWN_HOSTS);

	FOR_EACH_PTR(const char, path, sockets) {
		g_autofree char *real = path_resolve(path, NULL, NULL);

		add_peer(network, PEER_AGENT, path, 0);
		add_peer(network, PEER_AGENT, real ?: path, 0);
	}
	if (sockets->len)
		network->files.known_hosts = join_files(policy, known_hosts);
	if (sockets->len || !known_hosts->len)
		return;

	struct error warning;

	error_set(&warning, 0, "there is no ssh-agent, so ssh has no key to log in with");
	error_hint(&warning, 0, "before the session, run: eval \"$(ssh-agent)\" && ssh-add");
	error_print(&warning);
}

int network_prepare(const struct trace_options *options, char ***environment, struct network *ret,
		    struct error *err)
{
	const struct policy *policy = options->policy;
	g_autoptr(Places) places = places_new(options->dirs, NULL);

	*ret = (struct network){ g_ptr_array_new_with_free_func(peer_free),
				 g_ptr_array_new_null_terminated(0, g_free, TRUE),
				 { -1, -1, -1 } };
	if (trace_mode_refuses(options->mode) &&
	    prepare_credentials(policy, places, environment, ret, err) < 0)
		return -EINVAL;
	if (policy)
		prepare_ssh(policy, places, ret);

	g_autoptr(GPtrArray) proxies = proxies_find(*environment);

	FOR_EACH_PTR(const struct proxy, proxy, proxies)
		add_peer(ret, proxy->is_plain_http ? PEER_PROXY : PEER_OTHER_PROXY, proxy->host,
			 proxy->port);
	return 0;
}

void network_clear(struct network *network)
{
	if (!network->peers)
		return;
	wire_close_fds(MESSAGE_RELAY, &network->files);
	g_ptr_array_unref(network->peers);
	g_ptr_array_unref(network->trusted);
	g_free(network->authority);
}

void network_start_relay(struct network *network, int channel)
{
	char certificate[LARGEST_CERTIFICATE];
	int pair[2];

	wire_send(channel, MESSAGE_RELAY, &network->files);
	if (!network->trusted->len || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return;
	wire_send(channel, MESSAGE_AUTHORITY, &(struct conversation_message){ pair[1] });
	close(pair[1]);

	ssize_t size = recv(pair[0], certificate, sizeof(certificate), MSG_WAITALL);

	close(pair[0]);
	network->authority = g_strndup(certificate, (size_t)MAX(size, 0));
}

void network_encode_for_monitor(const struct network *network, struct wire_batch *batch)
{
	FOR_EACH_PTR(const struct peer_message, peer, network->peers)
		wire_encode(batch, MESSAGE_PEER, peer);
	FOR_EACH_PTR(const char, path, network->trusted) {
		g_autofree char *glob = glob_quote(path);

		wire_encode(batch, MESSAGE_SENSITIVE,
			    &(struct sensitive_message){ SENSITIVE_SWAPPED, glob });
	}
}
