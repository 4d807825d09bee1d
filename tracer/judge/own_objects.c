#include "tracer/judge/own_objects.h"

#include "agenttrace/common/aging_table.h"
#include "agenttrace/common/files.h"

struct own_objects {
	GMutex lock;
	struct aging_table files; /* by identity */
	GHashTable *ipc;
};

struct own_objects *own_objects_new(void)
{
	struct own_objects *objects = g_new0(struct own_objects, 1);

	objects->files = aging_table_new(NULL);
	objects->ipc = g_hash_table_new(NULL, NULL);
	return objects;
}

void own_objects_free(struct own_objects *objects)
{
	aging_table_clear(&objects->files);
	g_hash_table_unref(objects->ipc);
	g_free(objects);
}

void own_objects_add_file(struct own_objects *objects, int dir, const char *name)
{
	g_autofree char *identity = file_identity(dir, name, NULL);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&objects->lock);

	if (identity)
		aging_table_put(&objects->files, identity, objects);
}

bool own_objects_has_file(struct own_objects *objects, int dir, const char *name)
{
	g_autofree char *identity = file_identity(dir, name, NULL);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&objects->lock);

	return identity && aging_table_get(&objects->files, identity);
}

static void *ipc_key(enum form kind, int id)
{
	return GSIZE_TO_POINTER((size_t)kind << 32 | (unsigned)id);
}

void own_objects_set_ipc(struct own_objects *objects, enum form kind, int id, bool is_own)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&objects->lock);

	if (is_own)
		g_hash_table_add(objects->ipc, ipc_key(kind, id));
	else
		g_hash_table_remove(objects->ipc, ipc_key(kind, id));
}

bool own_objects_has_ipc(struct own_objects *objects, enum form kind, int id)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&objects->lock);

	return g_hash_table_contains(objects->ipc, ipc_key(kind, id));
}
