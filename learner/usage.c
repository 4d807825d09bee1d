#include "learner/usage.h"

#include <inttypes.h>

#include "agenttrace/common/text.h"

enum {
	MOST_SYMLINK_CHAINS = 16,
};

static void tally_name(struct tally *tally, const char *program)
{
	FOR_EACH(slot, tally->programs) {
		*slot = *slot ?: g_intern_string(program);
		if (streq(*slot, program))
			return;
	}
	tally->more_programs = true;
}

void tally_add(struct tally *tally, const struct tally *other)
{
	tally->calls += other->calls;
	tally->more_programs |= other->more_programs;
	FOR_EACH(program, other->programs)
		if (*program)
			tally_name(tally, *program);
}

char *tally_format(const struct tally *tally)
{
	GString *text = g_string_new(NULL);

	FOR_EACH(program, tally->programs)
		if (*program)
			g_string_append_printf(text, "%s%.40s", text->len ? ", " : "", *program);
	g_string_append_printf(text, "%s: %" PRId64 " call%s", tally->more_programs ? ", ..." : "",
			       tally->calls, text_plural(tally->calls));
	return g_string_free(text, FALSE);
}

static void use_free(void *data)
{
	struct use *use = data;

	g_clear_pointer(&use->symlinks, g_ptr_array_unref);
	g_free(use->renamed_to);
	g_free(use->host);
	g_free(use->path);
	g_free(use);
}

struct usage *usage_new(void)
{
	struct usage *usage = g_new0(struct usage, 1);

	usage->by_path = g_hash_table_new(g_str_hash, g_str_equal);
	usage->uses = g_ptr_array_new_with_free_func(use_free);
	usage->programs = string_table_new(NULL);
	return usage;
}

void usage_free(struct usage *usage)
{
	g_hash_table_unref(usage->programs);
	g_hash_table_unref(usage->by_path);
	g_ptr_array_unref(usage->uses);
	g_free(usage);
}

const struct use *usage_find(const struct usage *usage, const char *path)
{
	return g_hash_table_lookup(usage->by_path, path);
}

static struct use *note(struct usage *usage, const struct event *event, const char *path,
			enum rule_kind need, bool is_new)
{
	struct use *use = g_hash_table_lookup(usage->by_path, path);

	if (!use) {
		use = g_new0(struct use, 1);
		use->path = g_strdup(path);
		use->pid = event->pid;
		use->created = is_new;
		use->exclusive = is_new && (event->flags & EVENT_EXCLUSIVE);
		g_hash_table_insert(usage->by_path, use->path, use);
		g_ptr_array_add(usage->uses, use);
	}
	use->needs |= 1U << need;
	use->flagged |= event->flags & EVENT_FLAGGED ? 1U << need : 0;
	use->is_directory |= event->flags & EVENT_DIRECTORY;
	use->removed &= !is_new;
	use->made = is_new || path == event->new_path ? event->time : use->made;
	use->tallies[need].calls++;
	tally_name(&use->tallies[need], event->name);
	if (!event->links)
		return use;
	use->symlinks = use->symlinks ?: g_ptr_array_new_with_free_func(g_free);
	if (use->symlinks->len < MOST_SYMLINK_CHAINS &&
	    !g_ptr_array_find_with_equal_func(use->symlinks, event->links, g_str_equal, NULL))
		g_ptr_array_add(use->symlinks, g_strdup(event->links));
	return use;
}

static struct use *note_endpoint(struct usage *usage, const struct event *event,
				 const struct need *need)
{
	g_autofree char *endpoint = endpoint_format(need->host, need->port);
	struct use *use = note(usage, event, endpoint, need->kind, false);

	use->host = use->host ?: g_strdup(need->host);
	use->port = need->port;
	return use;
}

static void note_peer(struct usage *usage, const struct event *event)
{
	struct need need = {
		.kind = event->op == OP_CONNECT ? RULE_CONNECT : RULE_LISTEN,
		.host = host_name_is_plain(event->host) ? event->host : event->addr,
		.port = event->port,
	};

	if (need.host)
		note_endpoint(usage, event, &need);
}

static void note_move(struct usage *usage, const struct event *event)
{
	struct use *from = note(usage, event, event->path, RULE_WRITE, false);

	if (!event->new_path)
		return;

	struct use *to =
		note(usage, event, event->new_path, RULE_WRITE, !(event->flags & EVENT_REPLACES));

	if (event->op == OP_RENAME) {
		from->moved = to->moved = from->is_directory || to->is_directory;
		from->removed = true;
		g_free(from->renamed_to);
		from->renamed_to = g_strdup(event->new_path);
	}
}

static void add_call(struct usage *usage, const struct event *event)
{
	if (!event->path) {
		if (event->op == OP_CONNECT || event->op == OP_LISTEN)
			note_peer(usage, event);
		return;
	}
	switch (event->op) {
	case OP_READ:
		note(usage, event, event->path,
		     event->flags & EVENT_INTERPRETER ? RULE_EXEC : RULE_READ, false);
		break;
	case OP_LIST:
		note(usage, event, event->path, RULE_LIST, false);
		break;
	case OP_EXEC:
		note(usage, event, event->path, RULE_EXEC, false);
		/*
		 * When the dynamic loader is run as a program, detail is the path of the program
		 * that it loads.
		 */
		if (event->detail && *event->detail == '/')
			note(usage, event, event->detail, RULE_EXEC, false);
		break;
	case OP_CONNECT:
		note(usage, event, event->path, RULE_CONNECT, false);
		break;
	case OP_LISTEN:
		note(usage, event, event->path, *event->path == '@' ? RULE_LISTEN : RULE_WRITE,
		     true);
		break;
	case OP_DELETE:
		note(usage, event, event->path, RULE_WRITE, false)->removed = true;
		break;
	case OP_RENAME:
	case OP_LINK:
		note_move(usage, event);
		break;
	default:
		if (op_changes_files(event->op))
			note(usage, event, event->path, RULE_WRITE, event->op == OP_CREATE);
	}
}

void usage_add_event(struct usage *usage, const struct event *event)
{
	usage->saw_sandbox |= event->flags & EVENT_SANDBOX;
	if (!event_succeeded(event) ||
	    (event->flags & (EVENT_NEEDS_NO_RULE | EVENT_FOREIGN | EVENT_GAP)))
		return;
	/*
	 * bwrap opens every directory on the way to each of its mounts. It cannot run under a
	 * profile, as Landlock forbids mounting, so rules for those directories would be of no use.
	 */
	if (event->op == OP_LIST && streq(event->name, "bwrap"))
		return;
	if (!g_hash_table_contains(usage->programs, event->name))
		g_hash_table_add(usage->programs, g_strdup(event->name));
	add_call(usage, event);
}

/* A need comes from a record or a socket, and may name what no rule can, such as "pipe:[7]". */
static bool can_be_allowed(const struct need *need)
{
	bool on_network = rule_kind_is_network(need->kind);
	struct ip ip;

	if (!need_is_set(need) || need->kind >= RULE_ENV)
		return false;
	if (need->path)
		return *need->path == '/' || (on_network && *need->path == '@');
	return on_network && need->port &&
	       (host_name_is_plain(need->host) || ip_parse(need->host, &ip));
}

const struct use *usage_add_refusal(struct usage *usage, const struct event *event)
{
	const struct need *need = &event->missing;

	if (!can_be_allowed(need))
		return NULL;

	struct use *use =
		need->path ? note(usage, event, need->path, need->kind, event->op == OP_CREATE)
			   : note_endpoint(usage, event, need);

	/*
	 * A name counts as temporary if the session made it and removed it. A refused file was
	 * never there to be removed, so go by O_EXCL, which programs use for temporary files.
	 */
	use->removed = use->exclusive && !use->is_directory;
	g_hash_table_add(usage->programs, g_strdup(event->name));
	return use;
}

void usage_add_turned_away(struct usage *usage, const struct event *event)
{
	struct use *use = (struct use *)usage_add_refusal(usage, event);

	if (use)
		use->flagged |= 1U << event->missing.kind;
}
