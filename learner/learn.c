/* One merge of a session into a profile. */
#include <fnmatch.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/common/progress.h"
#include "agenttrace/learner/learner.h"
#include "learner/draft.h"

struct reading {
	struct usage *usage;
	const char *profile; /* as named, and past symlinks */
	char *real_profile;
	int64_t events;
	char *tampering; /* the first call that changed it */
};

static bool reaches_profile(const struct reading *reading, const struct event *event,
			    const char *path)
{
	/* Moving or replacing a directory above the profile changes it as well as a write does. */
	if (event->op == OP_RENAME || (event->op == OP_CREATE && !(event->flags & EVENT_DIRECTORY)))
		return path_is_within(reading->profile, path) ||
		       path_is_within(reading->real_profile, path);
	return streq(path, reading->profile) || streq(path, reading->real_profile);
}

static void read_event(const struct event *event, void *data)
{
	struct reading *reading = data;

	progress_show("learning", event->seq, reading->events);
	usage_add_event(event, reading->usage);
	if (op_changes_files(event->op) && event_succeeded(event) && !reading->tampering &&
	    (reaches_profile(reading, event, event->path) ||
	     reaches_profile(reading, event, event->new_path)))
		reading->tampering = g_strdup_printf("%s, pid %d", event->name, event->pid);
}

static int read_usage(struct record *record, const char *path, struct usage *usage,
		      struct error *err)
{
	g_autofree char *real = path_resolve(path, NULL, NULL);
	struct reading reading = { usage, path, real, record_info(record)->events };
	int r = record_each_event(record, read_event, &reading, err);
	g_autofree char *tampering = reading.tampering;

	progress_end();
	if (r < 0 || !tampering)
		return r;
	error_set(err, -EPERM,
		  "nothing was learned: the command itself changed the profile %s (%s)", path,
		  tampering);
	return error_hint(err, -EPERM, "read the profile, and remove what you did not put there");
}

static bool is_present(const struct dirs *dirs, const char *target)
{
	g_autofree char *glob = dirs_expand(dirs, target);

	if (glob_is_tree(glob))
		glob[strlen(glob) - strlen("/**")] = '\0';
	return glob_exists(glob);
}

static bool made_connections(const struct usage *usage)
{
	FOR_EACH_PTR(const struct use, use, usage->uses)
		if (use->host)
			return true;
	return false;
}

static void note_if_not_symlink(const char *path, void *found)
{
	*(bool *)found |= !g_file_test(path, G_FILE_TEST_IS_SYMLINK);
}

static void add_basic(struct draft *draft, const struct basic *basic)
{
	g_autofree char *top = g_path_get_dirname(basic->target);
	bool is_real = basic->section != SECTION_SOFTWARE;

	/* Where /bin is a symlink into /usr, the symlink is all that is needed. */
	if (!is_real)
		glob_expand(top, note_if_not_symlink, &is_real);
	if (is_real)
		draft_add(draft, basic->section, basic->kind, false, basic->target, basic->why);
	else
		draft_add(draft, SECTION_SYMLINKS, RULE_SYMLINK, false, top, basic->why);
}

static void add_basics(struct draft *draft)
{
	const struct widener *widener = draft->widener;
	const bool wanted[] = {
		[FOR_ALL] = true,
		[FOR_NETWORK] = widener->agent || made_connections(widener->usage),
		[FOR_AGENTS] = widener->agent,
	};

	for (const struct basic *basic = basics; basic->target; basic++)
		if (wanted[basic->when] &&
		    (basic->even_if_absent || is_present(widener->dirs, basic->target)))
			add_basic(draft, basic);
	for (size_t i = 0; widener->agent && widener->agent->state[i]; i++)
		if (is_present(widener->dirs, widener->agent->state[i]))
			draft_add(draft, SECTION_STATE, RULE_WRITE, false, widener->agent->state[i],
				  "its own state");
}

static bool is_own_variable(const struct widener *widener, const char *command, const char *name)
{
	g_autofree char *upper = g_ascii_strup(command, -1);
	g_autofree char *prefix = g_strconcat(g_strdelimit(upper, "-.", '_'), "_", NULL);

	for (size_t i = 0; widener->agent && widener->agent->variables[i]; i++)
		if (fnmatch(widener->agent->variables[i], name, 0) == 0)
			return true;
	return g_str_has_prefix(name, prefix);
}

/* Reading a variable takes no system call, so the record cannot show it. Go by their names. */
static void add_variables(struct draft *draft, const struct session_info *session)
{
	g_autofree char *command = command_name(session->command);

	for (char **name = session->secret_variables; *name; name++) {
		if (strchr(*name, '*') ||
		    decide(draft->policy, &(struct request){ RULE_ENV, .variable = *name }).rule)
			continue;
		if (is_own_variable(draft->widener, command, *name)) {
			draft_add(draft, SECTION_ENVIRONMENT, RULE_ENV, false, *name,
				  "its own credential");
			g_ptr_array_add(draft->own_secrets, g_strconcat("$", *name, NULL));
		} else {
			draft_add(draft, SECTION_LEFT_OUT, RULE_ENV, false, *name,
				  "it looks like a secret, and is withheld");
		}
	}
}

static int claim_leftovers(struct tmp_owners *owners, const struct usage *usage, struct error *err)
{
	FOR_EACH_PTR(const struct use, use, usage->uses)
		if (use->created && !use->removed)
			tmp_claim_by_time(owners, use->path, use->made);
	return tmp_owners_save(owners, err);
}

static void summarise(const struct draft *draft, const struct profile_edit *edit,
		      struct lesson *ret)
{
	*ret = (struct lesson){
		.is_new = profile_edit_is_new(edit),
		.added = g_ptr_array_new_with_free_func(g_free),
		.left_out = g_ptr_array_new_with_free_func(g_free),
		.own_secrets = g_ptr_array_ref(draft->own_secrets),
		.saw_sandbox = draft->widener->usage->saw_sandbox,
	};
	FOR_EACH_PTR(const struct rule, rule, profile_edit_base(edit)->rules)
		ret->rules += !rule->deny;
	FOR_EACH_PTR(const struct proposal, proposal, draft->proposals) {
		if (proposal->dropped)
			continue;
		if (proposal->section == SECTION_LEFT_OUT) {
			g_ptr_array_add(ret->left_out,
					g_strdup_printf("%s (%s)", proposal->line, proposal->why));
		} else {
			g_ptr_array_add(ret->added, g_strdup(proposal->line));
			ret->rules += !proposal->rule->deny;
		}
	}
}

int learn_from(struct record *record, const char *path, struct lesson *ret, struct error *err)
{
	const struct session_info *session = record_info(record);
	g_autoptr(Usage) usage = usage_new();
	g_autoptr(ProfileEdit) edit = NULL;
	int r = read_usage(record, path, usage, err) ?: profile_edit_open(path, &edit, err);

	if (r < 0)
		return r;

	g_autoptr(Policy) policy = policy_new(profile_edit_base(edit), &session->dirs);
	g_autoptr(Widener) widener = widener_new(session, usage);
	g_autoptr(Draft) draft = draft_new(widener, policy);

	if (profile_edit_is_new(edit))
		add_basics(draft);
	draft_add_usage(draft);
	add_variables(draft, session);
	draft_reduce(draft);
	draft_complete(draft);
	draft_apply(draft, edit);
	r = claim_leftovers(draft->tmp_owners, usage, err) ?: profile_edit_save(edit, err);
	if (r < 0)
		return r;
	summarise(draft, edit, ret);
	return 0;
}

void lesson_clear(struct lesson *lesson)
{
	g_clear_pointer(&lesson->added, g_ptr_array_unref);
	g_clear_pointer(&lesson->left_out, g_ptr_array_unref);
	g_clear_pointer(&lesson->own_secrets, g_ptr_array_unref);
}
