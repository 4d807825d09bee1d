#include "agenttrace/common/xattrs.h"

#include <linux/limits.h>
#include <sys/xattr.h>

static char *path_at(int dir, const char *name)
{
	return g_strdup_printf("/proc/self/fd/%d/%s", dir, name);
}

static bool is_users(const char *name)
{
	return g_str_has_prefix(name, "user.") || g_str_has_prefix(name, "system.posix_acl_");
}

static GPtrArray *list_names(const char *path)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	char list[XATTR_LIST_MAX];
	/* Asked for the size alone, the kernel need not make room for the list. */
	ssize_t size = llistxattr(path, NULL, 0) > 0 ? llistxattr(path, list, sizeof(list)) : 0;

	for (ssize_t at = 0; at < size; at += (ssize_t)strlen(list + at) + 1)
		if (is_users(list + at))
			g_ptr_array_add(names, g_strdup(list + at));
	g_ptr_array_sort(names, compare_strings);
	return names;
}

char *xattrs_get(int dir, const char *name)
{
	g_autofree char *path = path_at(dir, name);
	g_autoptr(GPtrArray) names = list_names(path);
	GString *text = g_string_new(NULL);

	FOR_EACH_PTR(const char, attribute, names) {
		guchar value[XATTR_SIZE_MAX];
		ssize_t size = lgetxattr(path, attribute, value, sizeof(value));
		g_autofree char *key =
			g_base64_encode((const guchar *)attribute, strlen(attribute));
		g_autofree char *encoded = size < 0 ? NULL : g_base64_encode(value, (size_t)size);

		if (encoded)
			g_string_append_printf(text, "%s%s %s", text->len ? " " : "", key, encoded);
	}
	return g_string_free(text, !text->len);
}

int xattrs_set(int dir, const char *name, const char *text)
{
	g_autofree char *path = path_at(dir, name);
	g_autoptr(GPtrArray) names = list_names(path);
	g_auto(GStrv) words = g_strsplit(text ?: "", " ", -1);
	int r = 0;

	FOR_EACH_PTR(const char, attribute, names)
		r = r ?: or_errno(lremovexattr(path, attribute));
	for (char **word = words; r == 0 && word[0] && word[1]; word += 2) {
		size_t length, size;
		g_autofree guchar *key = g_base64_decode(word[0], &length);
		g_autofree guchar *value = g_base64_decode(word[1], &size);
		g_autofree char *attribute = g_strndup((char *)key, length);

		if (attribute && is_users(attribute))
			r = or_errno(lsetxattr(path, attribute, value, size, 0));
	}
	return r;
}
