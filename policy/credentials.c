/* From a profile's credential rules, and the proxies' passwords, to tokens and placeholders. */
#include "agenttrace/policy/credentials.h"

#include "agenttrace/common/files.h"
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/decide.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/proxies.h"
#include "agenttrace/policy/secrets.h"

static void credential_free(void *data)
{
	struct credential *credential = data;

	g_free(credential->source);
	g_free(credential->path);
	g_free(credential->written);
	g_free(credential->real);
	g_free(credential->placeholder);
	g_free(credential->host);
	g_free(credential);
}

static void add(GPtrArray *credentials, struct credential like, const char *written,
		const char *real, const char *placeholder)
{
	like = (struct credential){
		g_strdup(like.source), g_strdup(like.path), g_strdup(written), g_strdup(real),
		g_strdup(placeholder), g_strdup(like.host), like.port,	       like.is_for_proxy
	};
	g_ptr_array_add(credentials, g_memdup2(&like, sizeof(like)));
}

/* The text that @written is the base64 of, or NULL. */
static char *decode(const char *written)
{
	size_t size;
	g_autofree guchar *bytes = g_base64_decode(written, &size);
	g_autofree char *again = g_base64_encode(bytes, size);

	for (size_t i = 0; i < size; i++)
		if (!g_ascii_isprint(bytes[i]))
			return NULL;
	return size && streq(again, written) ? g_strndup((char *)bytes, size) : NULL;
}

/* npm and Docker store a password, or a login, in base64, and some clients take that apart. */
static int add_encoded(GPtrArray *credentials, struct credential like, const char *written,
		       const char *decoded, struct error *err)
{
	const char *colon = strchr(decoded, ':');
	const char *password = colon && colon[1] ? colon + 1 : decoded;
	g_autofree char *inner = placeholder_for(password, err);

	if (!inner)
		return -EIO;

	g_autofree char *login =
		g_strdup_printf("%.*s%s", (int)(password - decoded), decoded, inner);
	g_autofree char *outer = g_base64_encode((guchar *)login, strlen(login));

	add(credentials, like, written, written, outer);
	like.path = NULL;
	add(credentials, like, password, password, inner);
	return 0;
}

static int add_token(GPtrArray *credentials, struct credential like, const char *written,
		     bool is_in_url, struct error *err)
{
	g_autofree char *real =
		(is_in_url ? g_uri_unescape_string(written, NULL) : NULL) ?: g_strdup(written);
	g_autofree char *decoded = is_in_url ? NULL : decode(written);

	for (const char *at = real; *at; at++) {
		if (!g_ascii_iscntrl(*at))
			continue;
		error_set(
			err, -EINVAL,
			"the token in %s has a line break or a control character, which no header can hold",
			like.source);
		return error_hint(err, -EINVAL,
				  "a credential is one token; take that character out");
	}
	if (decoded)
		return add_encoded(credentials, like, written, decoded, err);

	g_autofree char *placeholder = placeholder_for(written, err);

	if (placeholder)
		add(credentials, like, written, real, placeholder);
	return placeholder ? 0 : -EIO;
}

/* Adds to @chosen those of @tokens that are for the host of @rule. */
static int choose_tokens(const GPtrArray *tokens, const struct rule *rule, GPtrArray *chosen,
			 struct error *err)
{
	for (int or_above = 0; or_above < 2 && !chosen->len; or_above++)
		FOR_EACH_PTR(struct token, token, tokens)
			if (token_is_for(token, rule->pattern, rule->port, or_above))
				g_ptr_array_add(chosen, token);
	if (chosen->len)
		return 0;
	FOR_EACH_PTR(struct token, token, tokens)
		if (!token->host &&
		    !(chosen->len && streq(token->text, ((struct token *)chosen->pdata[0])->text)))
			g_ptr_array_add(chosen, token);
	if (chosen->len == 1)
		return 0;
	if (chosen->len)
		error_set(
			err, -EINVAL,
			"%s has several tokens, and does not say which is for %s: see lines %d and %d",
			rule->source, rule->pattern, ((struct token *)chosen->pdata[0])->line,
			((struct token *)chosen->pdata[1])->line);
	else
		error_set(err, -EINVAL, "%s has no token for %s", rule->source, rule->pattern);
	return error_hint(err, -EINVAL,
			  "name a variable, or another file, that holds just that host's token");
}

static char *path_of(const struct dirs *dirs, const struct rule *rule)
{
	g_autofree char *glob = dirs_expand(dirs, rule->source);
	g_autofree char *path = glob ? glob_base(glob, NULL) : NULL;

	return path ? path_resolve(path, NULL, NULL) : NULL;
}

/* Sets *@ret_all to all its tokens, which @chosen borrows. */
static int read_file(const char *path, const struct rule *rule, GPtrArray **ret_all,
		     GPtrArray *chosen, struct error *err)
{
	g_autofree char *text = path ? file_read_text(path, LARGEST_CREDENTIALS) : NULL;

	if (!text) {
		int r = error_errno(err, path ? -errno : -ENOENT, "cannot read %s for its token",
				    rule->source);

		return error_hint(err, r, "a credential's file is text, of at most %d KB",
				  LARGEST_CREDENTIALS >> 10);
	}
	*ret_all = tokens_in(text);
	return choose_tokens(*ret_all, rule, chosen, err);
}

int credential_check(const struct dirs *dirs, const struct rule *rule, struct error *err)
{
	if (!strchr(rule->source, '/'))
		return 0;

	g_autofree char *path = path_of(dirs, rule);
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	g_autoptr(GPtrArray) all = NULL;

	return read_file(path, rule, &all, chosen, err);
}

static int add_file(GPtrArray *credentials, const struct policy *policy, const struct rule *rule,
		    struct error *err)
{
	g_autofree char *path = path_of(policy->dirs, rule);
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	g_autoptr(GPtrArray) all = NULL;

	if (!path || !decide_path(policy, RULE_READ, path).allowed) {
		/* As in another project, or after a logout. */
		if (!path || access(path, F_OK) < 0)
			return 0;
		error_set(err, -EPERM,
			  "%s is denied, or is a symlink that a session could have made",
			  rule->source);
		return error_hint(err, -EPERM,
				  "name the file itself, and see: agenttrace why read %s", path);
	}

	int r = read_file(path, rule, &all, chosen, err);

	FOR_EACH_PTR(const struct token, token, chosen)
		r = r
			    ?: add_token(credentials,
					 (struct credential){ rule->source, path,
							      .host = rule->pattern,
							      .port = rule->port },
					 token->text, token->is_in_url, err);
	return r;
}

static int add_variable(GPtrArray *credentials, const struct rule *rule, struct error *err)
{
	g_autofree char *value = g_strstrip(g_strdup(g_getenv(rule->source) ?: ""));
	struct credential like = { rule->source, .host = rule->pattern, .port = rule->port };

	if (!strstr(value, "://"))
		return *value ? add_token(credentials, like, value, false, err) : 0;

	g_autoptr(GPtrArray) tokens = tokens_in(value);
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	int r = choose_tokens(tokens, rule, chosen, err);

	FOR_EACH_PTR(const struct token, token, chosen)
		r = r ?: add_token(credentials, like, token->text, token->is_in_url, err);
	return r;
}

static bool is_proxy_with_password(const struct policy *policy, const char *name)
{
	g_autofree char *password =
		packs_name_has_role(name, "proxy-variable") ? proxy_password(g_getenv(name)) : NULL;

	return password && decide(policy, &(struct request){ RULE_ENV, .variable = name }).allowed;
}

bool credentials_stand_in_for(const struct policy *policy, const char *name)
{
	FOR_EACH_PTR(const struct rule, rule, policy->credentials)
		if (streq(rule->source, name))
			return true;
	return is_proxy_with_password(policy, name);
}

/* A list of URLs may hold other hosts' passwords too. */
static char **give_placeholders(char **environment, const GPtrArray *credentials, const char *name)
{
	const char *value = g_getenv(name);
	g_autoptr(GBytes) real = g_bytes_new_static(value, strlen(value));
	g_autoptr(GBytes) masked = secrets_mask_file(real, NULL);
	g_autofree char *text =
		masked ? g_strndup(g_bytes_get_data(masked, NULL), strlen(value)) : NULL;

	if (!text)
		return environment;
	FOR_EACH_PTR(const struct credential, credential, credentials) {
		const char *at = streq(credential->source, name)
					 ? g_strrstr(value, credential->written)
					 : NULL;
		const char *in_url = at && credential->is_for_proxy
					     ? strrchr(value, '@') - strlen(credential->written)
					     : NULL;

		if (at)
			memcpy(text + ((in_url ?: at) - value), credential->placeholder,
			       strlen(credential->written));
	}
	return g_environ_setenv(environment, name, text, TRUE);
}

/* One token can be part of another, whose placeholder must then be put in last. */
static int compare_lengths(const void *a, const void *b)
{
	return (int)strlen((*(struct credential *const *)a)->written) -
	       (int)strlen((*(struct credential *const *)b)->written);
}

GPtrArray *credentials_gather(const struct policy *policy, char ***environment, struct error *err)
{
	g_autoptr(GPtrArray) credentials = g_ptr_array_new_with_free_func(credential_free);
	g_auto(GStrv) proxies = packs_names("proxy-variable");

	FOR_EACH_PTR(const struct rule, rule, policy->credentials) {
		int r = strchr(rule->source, '/') ? add_file(credentials, policy, rule, err)
						  : add_variable(credentials, rule, err);

		if (r < 0) {
			error_prefix(err, r, "%s:%d: ", policy->profile->path, rule->line);
			return NULL;
		}
	}
	for (char **name = proxies; *name; name++) {
		g_autofree char *password = is_proxy_with_password(policy, *name)
						    ? proxy_password(g_getenv(*name))
						    : NULL;

		if (password &&
		    add_token(credentials, (struct credential){ *name, .is_for_proxy = true },
			      password, true, err) < 0)
			return NULL;
	}
	g_ptr_array_sort(credentials, compare_lengths);
	FOR_EACH_PTR(const struct credential, credential, credentials)
		if (!strchr(credential->source, '/'))
			*environment =
				give_placeholders(*environment, credentials, credential->source);
	return g_steal_pointer(&credentials);
}
