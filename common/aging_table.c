#include "agenttrace/common/aging_table.h"

enum {
	ENTRIES_PER_GENERATION = 20000,
};

struct aging_table aging_table_new(GDestroyNotify free_value)
{
	return (struct aging_table){ { string_table_new(free_value), string_table_new(free_value) },
				     free_value };
}

void aging_table_clear(struct aging_table *table)
{
	FOR_EACH(generation, table->generations)
		g_clear_pointer(generation, g_hash_table_unref);
}

void aging_table_put(struct aging_table *table, const char *key, void *value)
{
	if (g_hash_table_size(table->generations[0]) >= ENTRIES_PER_GENERATION) {
		g_hash_table_unref(table->generations[1]);
		table->generations[1] = table->generations[0];
		table->generations[0] = string_table_new(table->free_value);
	}
	g_hash_table_insert(table->generations[0], g_strdup(key), value);
}

void *aging_table_get(struct aging_table *table, const char *key)
{
	void *value = g_hash_table_lookup(table->generations[0], key);
	g_autofree void *old_key = NULL;

	if (!value && g_hash_table_steal_extended(table->generations[1], key, &old_key, &value))
		aging_table_put(table, key, value);
	return value;
}
