#include "forensics/report/touched.h"

#include "agenttrace/common/path.h"

static void pass_on(const char *path, bool existed, bool exists, touch_visitor *visit, void *data)
{
	if (path && *path == '/' && !path_is_within(path, "/proc") &&
	    (!path_is_within(path, "/dev") || path_is_within(path, "/dev/shm")))
		visit(path, (struct fate){ existed, exists }, data);
}

void event_each_touch(const struct event *event, touch_visitor *visit, void *data)
{
	bool moves = event->op == OP_RENAME && !streq(event->detail, "exchange");

	if (!event_succeeded(event) || (event->flags & (EVENT_FOREIGN | EVENT_GAP)))
		return;
	if (event->op == OP_LISTEN)
		pass_on(event->path, false, true, visit, data);
	else if (op_changes_files(event->op) && event->op != OP_LINK &&
		 !(event->flags & EVENT_NEEDS_NO_RULE))
		pass_on(event->path, event->op != OP_CREATE,
			event->op != OP_DELETE && !moves &&
				!g_str_has_suffix(event->path ?: "", "/#unnamed"),
			visit, data);
	pass_on(event->new_path, event->flags & EVENT_REPLACES, true, visit, data);
}

bool fates_note(GHashTable *fates, const char *path, struct fate touch, int64_t *room)
{
	struct fate *fate = g_hash_table_lookup(fates, path);

	if (fate) {
		fate->exists = touch.exists;
		return true;
	}
	if (*room <= 0)
		return false;
	--*room;
	g_hash_table_insert(fates, g_strdup(path), g_memdup2(&touch, sizeof(touch)));
	return true;
}

bool fate_is_temporary(const struct fate *fate, const char *path, const struct dirs *dirs)
{
	return !fate->existed && (!fate->exists || dirs_is_temporary(dirs, path));
}

const char *fate_name(const struct fate *fate)
{
	return !fate->existed ? "created" : fate->exists ? "changed" : "deleted";
}
