/* What the command sees in place of a token. */
#include <fcntl.h>
#include <sodium.h>

#include "agenttrace/common/files.h"
#include "agenttrace/policy/credentials.h"
#include "agenttrace/policy/packs.h"

#define HEX G_CSET_DIGITS "abcdef"
#define ALPHANUMERIC G_CSET_DIGITS G_CSET_a_2_z G_CSET_A_2_Z

enum {
	/* In a shorter one, such as a password, even the places of the dashes are worth keeping
	 * secret. */
	SHORTEST_WITH_SHAPE = 24,
};

/* Without a key of the user's own, a weak password could be guessed from its placeholder. */
static int read_key(uint8_t key[crypto_generichash_KEYBYTES], struct error *err)
{
	g_autofree char *directory = dirs_state_directory();
	g_autofree char *path = g_build_filename(directory, "placeholder-key", NULL);
	g_autoptr(GError) failure = NULL;
	g_autofree char *stored = NULL;
	size_t size = 0;

	if (g_file_get_contents(path, &stored, &size, NULL) &&
	    size == crypto_generichash_KEYBYTES) {
		memcpy(key, stored, size);
		return 0;
	}
	randombytes_buf(key, crypto_generichash_KEYBYTES);
	g_mkdir_with_parents(directory, 0700);
	if (g_file_set_contents_full(path, (char *)key, crypto_generichash_KEYBYTES,
				     G_FILE_SET_CONTENTS_CONSISTENT, 0600, &failure))
		return 0;
	error_set(err, -EIO, "cannot keep the key for placeholders: %s", failure->message);
	return error_hint(err, -EIO, "free some space, or set XDG_STATE_HOME to another disk");
}

static size_t prefix_length(const char *real)
{
	g_auto(GStrv) prefixes = packs_names("token-prefix");
	size_t longest = 0;

	for (char **prefix = prefixes; *prefix; prefix++)
		if (g_str_has_prefix(real, *prefix) &&
		    strlen(real) >= strlen(*prefix) + SHORTEST_RECOGNISED)
			longest = MAX(longest, strlen(*prefix));
	return longest;
}

char *placeholder_for(const char *real, struct error *err)
{
	uint8_t key[crypto_generichash_KEYBYTES], seed[randombytes_SEEDBYTES];
	size_t length = strlen(real), kept = prefix_length(real);

	if (sodium_init() < 0 || read_key(key, err) < 0)
		return NULL;

	g_autofree uint8_t *noise = g_malloc(length);
	const char *alphabet = real[kept + strspn(real + kept, HEX "-")] ? ALPHANUMERIC : HEX;
	char *placeholder = g_strdup(real);

	crypto_generichash(seed, sizeof(seed), (const uint8_t *)real, length, key, sizeof(key));
	randombytes_buf_deterministic(noise, length, seed);
	for (size_t i = kept; i < length; i++)
		if (length < SHORTEST_WITH_SHAPE || !strchr("-_.:|", real[i]))
			placeholder[i] = alphabet[noise[i] % strlen(alphabet)];
	return placeholder;
}

bool credentials_come_from(const GPtrArray *credentials, const char *path)
{
	FOR_EACH_PTR(const struct credential, credential, credentials)
		if (path && streq(credential->path, path))
			return true;
	return false;
}

/* Returns whether @content has the token. */
static bool put_in(const struct credential *credential, bool is_its_file, GBytes *content,
		   char *masked)
{
	size_t size, length = strlen(credential->written);
	const char *text = g_bytes_get_data(content, &size);
	bool found = false;

	for (const char *at = text;
	     size && (at = memmem(at, size - (size_t)(at - text), credential->written, length));
	     at += length) {
		char *place = masked + (at - text);

		found = true;
		if (is_its_file || length >= SHORTEST_RECOGNISED || memcmp(place, at, length) != 0)
			memcpy(place, credential->placeholder, length);
	}
	return found;
}

bool placeholders_put_in(const GPtrArray *credentials, const char *path, GBytes *content,
			 char *masked)
{
	bool is_as_it_was = true;

	FOR_EACH_PTR(const struct credential, credential, credentials) {
		bool is_its_file = path && streq(credential->path, path);

		is_as_it_was &= put_in(credential, is_its_file, content, masked) || !is_its_file;
	}
	return is_as_it_was;
}

bool credentials_let_go_to(const GPtrArray *credentials, const struct credential *credential,
			   const char *host)
{
	FOR_EACH_PTR(const struct credential, other, credentials)
		if (streq(other->placeholder, credential->placeholder) && streq(other->host, host))
			return true;
	return false;
}

static bool is_astray(const GPtrArray *credentials, const struct credential *credential,
		      char *const *argv)
{
	bool has_placeholder = false, has_url = false;

	for (; *argv; argv++) {
		g_autofree char *host = NULL;

		has_placeholder |= strstr(*argv, credential->placeholder) != NULL;
		if (!g_str_has_prefix(*argv, "http") ||
		    !g_uri_split(*argv, G_URI_FLAGS_PARSE_RELAXED, NULL, NULL, &host, NULL, NULL,
				 NULL, NULL, NULL) ||
		    !host)
			continue;

		g_autofree char *lower = g_ascii_strdown(host, -1);

		if (credentials_let_go_to(credentials, credential, lower))
			return false;
		has_url = true;
	}
	return has_placeholder && has_url;
}

const struct credential *placeholders_find_stray(const GPtrArray *credentials, char *const *argv)
{
	FOR_EACH_PTR(const struct credential, credential, credentials)
		if (!credential->is_for_proxy &&
		    strlen(credential->placeholder) >= SHORTEST_RECOGNISED &&
		    is_astray(credentials, credential, argv))
			return credential;
	return NULL;
}
