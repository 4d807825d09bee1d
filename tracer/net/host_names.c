#include "tracer/net/host_names.h"

#include "agenttrace/common/aging_table.h"

#include <sys/stat.h>

enum {
	NAMES_PER_ADDRESS = 32,
};

struct answer {
	int64_t process;
	char name[];
};

/* A file of words in lines, read again whenever it changes. */
struct word_file {
	const char *path;
	void (*add_line)(struct host_names *names, char **words);
	struct stat seen;
};

struct host_names {
	GRecMutex lock;
	struct aging_table answers; /* address text -> answers, newest first */
	GHashTable *hosts;	    /* address text -> names */
	GPtrArray *resolvers;
	GPtrArray *search;
	struct word_file hosts_file;
	struct word_file resolver_file;
};

static GPtrArray *list_for(GHashTable *table, const char *key)
{
	GPtrArray *list = g_hash_table_lookup(table, key);

	if (!list) {
		list = g_ptr_array_new_with_free_func(g_free);
		g_hash_table_insert(table, g_strdup(key), list);
	}
	return list;
}

static void add_hosts_line(struct host_names *names, char **words)
{
	struct ip ip;

	/* Block lists send thousands of names to "any address". */
	if (!ip_parse(*words, &ip) || ip_is_any(&ip))
		return;

	GPtrArray *list = list_for(names->hosts, ip_format(&ip).text);

	while (*++words && list->len < NAMES_PER_ADDRESS * 8)
		g_ptr_array_add(list, g_strdup(*words));
}

static void add_resolver_line(struct host_names *names, char **words)
{
	struct ip ip;

	if (streq(*words, "nameserver") && words[1] && ip_parse(strsep(&words[1], "%"), &ip))
		g_ptr_array_add(names->resolvers, g_memdup2(&ip, sizeof(ip)));
	if (streq(*words, "search") || streq(*words, "domain"))
		while (*++words)
			g_ptr_array_add(names->search, g_strconcat(".", *words, NULL));
}

struct host_names *host_names_new(void)
{
	struct host_names *names = g_new0(struct host_names, 1);

	*names = (struct host_names){
		.answers = aging_table_new((GDestroyNotify)g_ptr_array_unref),
		.hosts = string_table_new((GDestroyNotify)g_ptr_array_unref),
		.resolvers = g_ptr_array_new_with_free_func(g_free),
		.search = g_ptr_array_new_with_free_func(g_free),
		.hosts_file = { "/etc/hosts", add_hosts_line },
		.resolver_file = { "/etc/resolv.conf", add_resolver_line },
	};
	return names;
}

static bool has_changed(struct word_file *file)
{
	struct stat now = { 0 }, before = file->seen;

	stat(file->path, &now);
	file->seen = now;
	return now.st_ino != before.st_ino || now.st_size != before.st_size ||
	       memcmp(&now.st_mtim, &before.st_mtim, sizeof(now.st_mtim)) != 0;
}

static void read_words(struct host_names *names, const struct word_file *file)
{
	g_autofree char *text = NULL;

	g_file_get_contents(file->path, &text, NULL, NULL);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		g_autofree char *lower = g_ascii_strdown(line, (gssize)strcspn(line, "#;"));
		g_autoptr(GPtrArray) words = g_ptr_array_new();
		char *state = NULL;

		for (char *word = strtok_r(lower, " \t\r", &state); word;
		     word = strtok_r(NULL, " \t\r", &state))
			g_ptr_array_add(words, word);
		g_ptr_array_add(words, NULL);
		if (words->len > 1)
			file->add_line(names, (char **)words->pdata);
	}
}

static void refresh_resolver(struct host_names *names)
{
	if (!has_changed(&names->resolver_file))
		return;
	g_ptr_array_set_size(names->resolvers, 0);
	g_ptr_array_set_size(names->search, 0);
	read_words(names, &names->resolver_file);
}

bool host_names_is_resolver(struct host_names *names, const struct ip *ip)
{
	g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&names->lock);

	refresh_resolver(names);
	FOR_EACH_PTR(const struct ip, resolver, names->resolvers)
		if (ip_equal(resolver, ip))
			return true;
	return !names->resolvers->len && ip_is_loopback(ip);
}

char *host_names_without_search_domain(struct host_names *names, const char *name)
{
	g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&names->lock);

	refresh_resolver(names);
	FOR_EACH_PTR(const char, suffix, names->search)
		if (g_str_has_suffix(name, suffix))
			return g_strndup(name, strlen(name) - strlen(suffix));
	return NULL;
}

void host_names_add(struct host_names *names, const char *name, const struct ip *ip,
		    int64_t process)
{
	g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&names->lock);
	GPtrArray *list = aging_table_get(&names->answers, ip_format(ip).text);
	struct answer *answer = g_malloc(sizeof(*answer) + strlen(name) + 1);

	if (!list) {
		list = g_ptr_array_new_with_free_func(g_free);
		aging_table_put(&names->answers, ip_format(ip).text, list);
	}
	answer->process = process;
	memcpy(answer->name, name, strlen(name) + 1);
	for (guint i = list->len; i-- > 0;)
		if (i >= NAMES_PER_ADDRESS || streq(((struct answer *)list->pdata[i])->name, name))
			g_ptr_array_remove_index(list, i);
	g_ptr_array_insert(list, 0, answer);
}

char **host_names_of(struct host_names *names, const struct ip *ip, int64_t process,
		     const char **ret_likeliest)
{
	g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&names->lock);
	GPtrArray *all = g_ptr_array_new();
	struct ip_text key = ip_format(ip);
	const GPtrArray *list = aging_table_get(&names->answers, key.text);
	const char *own = NULL;

	for (guint i = 0; list && i < list->len; i++) {
		const struct answer *answer = list->pdata[i];
		char *name = g_strdup(answer->name);
		char *shorter = host_names_without_search_domain(names, name);

		own = !own && answer->process == process ? name : own;
		g_ptr_array_add(all, name);
		if (shorter)
			g_ptr_array_add(all, shorter);
	}
	if (has_changed(&names->hosts_file)) {
		g_hash_table_remove_all(names->hosts);
		read_words(names, &names->hosts_file);
	}

	GPtrArray *listed = g_hash_table_lookup(names->hosts, key.text);

	for (guint i = 0; listed && i < listed->len; i++)
		g_ptr_array_add(all, g_strdup(listed->pdata[i]));
	g_ptr_array_add(all, NULL);
	*ret_likeliest = own ?: all->pdata[0];
	return (char **)g_ptr_array_free(all, all->len == 1);
}
