/* The format is that of sshd(8), "SSH_KNOWN_HOSTS FILE FORMAT". */
#include "tracer/relay/known_hosts.h"

#include "agenttrace/common/address.h"
#include "agenttrace/common/glob.h"

#define HASHED "|1|"

enum {
	MOST_PEERS = 10000,
};

static char **lines;
static GMutex lock;
static GHashTable *peers; /* as that file names them -> as we do */

void known_hosts_use(GBytes *bytes)
{
	size_t size = bytes ? g_bytes_get_size(bytes) : 0;
	g_autofree char *text = g_strndup(size ? g_bytes_get_data(bytes, NULL) : "", size);

	g_strfreev(lines);
	lines = g_strsplit_set(text, "\r\n", -1);
	peers = peers ?: string_table_new(g_free);
}

void known_hosts_note_peer(const char *host, int port)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	if (!*lines)
		return;
	if (g_hash_table_size(peers) >= MOST_PEERS)
		g_hash_table_remove_all(peers);
	g_hash_table_insert(
		peers, port == SSH_PORT ? g_strdup(host) : g_strdup_printf("[%s]:%d", host, port),
		endpoint_format(host, port));
}

static bool hash_matches(const char *salt_and_hash, const char *name)
{
	g_auto(GStrv) parts = g_strsplit(salt_and_hash, "|", 2);
	size_t size = 0;
	g_autofree guchar *salt = parts[0] && parts[1] ? g_base64_decode(parts[0], &size) : NULL;
	uint8_t digest[20];

	if (!size)
		return false;

	g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA1, salt, size);

	g_hmac_update(hmac, (const guchar *)name, -1);
	g_hmac_get_digest(hmac, digest, &(size_t){ sizeof(digest) });

	g_autofree char *hash = g_base64_encode(digest, sizeof(digest));

	return streq(hash, parts[1]);
}

static bool hosts_match(const char *hosts, const char *name)
{
	g_autofree char *lower = g_ascii_strdown(hosts, -1);
	bool found = false;

	if (g_str_has_prefix(hosts, HASHED))
		return hash_matches(hosts + strlen(HASHED), name);
	for (char *rest = lower; rest;) {
		const char *pattern = strsep(&rest, ",");

		if (*pattern == '!' && wildcard_match(pattern + 1, name))
			return false;
		found |= wildcard_match(pattern, name);
	}
	return found;
}

static const char *next_word(char **rest)
{
	*rest = *rest ? *rest + strspn(*rest, " \t") : NULL;
	return strsep(rest, " \t") ?: "";
}

static const char *peer_among(const char *hosts)
{
	GHashTableIter each;
	void *name, *peer;

	for (g_hash_table_iter_init(&each, peers); g_hash_table_iter_next(&each, &name, &peer);)
		if (hosts_match(hosts, name))
			return peer;
	return NULL;
}

char *known_hosts_find(struct slice key)
{
	g_autofree char *encoded = g_base64_encode(key.data, key.size);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	const char *peer = NULL;

	for (char **line = lines; *line; line++) {
		g_autofree char *copy = strstr(*line, encoded) ? g_strdup(*line) : NULL;
		char *rest = copy;
		const char *hosts = next_word(&rest);

		if (streq(hosts, "@revoked"))
			return NULL;
		next_word(&rest);
		if (!strchr("#@", *hosts) && streq(next_word(&rest), encoded))
			peer = peer ?: peer_among(hosts);
	}
	return g_strdup(peer);
}
