#include "forensics/watch/questions.h"

#include <sys/socket.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/learner/learner.h"
#include "forensics/labels.h"
#include "forensics/watch/desktop.h"

enum {
	START_MILLISECONDS = 2000,
};

static void asked_free(void *data)
{
	struct asked *asked = data;

	g_free(asked->wants);
	g_free(asked->command);
	g_ptr_array_unref(asked->rules);
	g_free(asked->caution);
	g_free(asked->folder);
	g_free(asked->tree);
	g_free(asked);
}

bool questions_open(struct questions *questions, const char *record)
{
	for (int i = 0;
	     i < START_MILLISECONDS && !control_is_ready(record) && records_is_running(record) > 0;
	     i++)
		g_usleep(1000);
	*questions = (struct questions){ MAX(control_connect(record, CONTROL_QUESTIONS), -1),
					 G_QUEUE_INIT, string_table_new(NULL) };
	return questions->control >= 0;
}

void questions_close(struct questions *questions)
{
	close_fd(&questions->control);
	g_queue_clear_full(&questions->waiting, asked_free);
	g_clear_pointer(&questions->answered, g_hash_table_unref);
}

void questions_receive(struct questions *questions)
{
	struct asked asked = { .received = g_get_monotonic_time() };
	struct question *wire = &asked.wire;

	if (recv(questions->control, wire, sizeof(*wire), 0) != sizeof(*wire)) {
		questions_close(questions);
		return;
	}
	if (wire->state != QUESTION_WITHDRAWN) {
		wire->program[sizeof(wire->program) - 1] = wire->name[sizeof(wire->name) - 1] =
			'\0';
		asked.rules = g_ptr_array_new_with_free_func(g_free);
		g_queue_push_tail(&questions->waiting, g_memdup2(&asked, sizeof(asked)));
		return;
	}
	for (GList *link = questions->waiting.head; link; link = link->next) {
		if (((struct asked *)link->data)->wire.id == wire->id) {
			asked_free(link->data);
			g_queue_delete_link(&questions->waiting, link);
			return;
		}
	}
}

static bool note_offer(const struct offer *offer, void *data)
{
	struct asked *asked = data;

	if (!asked->rules->len && !offer->caution && strstr(offer->rule, "/**"))
		asked->tree = g_strdup(offer->rule);
	g_ptr_array_add(asked->rules, g_strdup(offer->rule));
	asked->caution = asked->caution ?: g_strdup(offer->caution);
	return false;
}

static bool accept_offer(const struct offer *offer, void *unused)
{
	return true;
}

static struct need need_of(const struct question *question)
{
	if (question->is_host)
		return (struct need){ question->kind, NULL, question->name, question->port };
	return (struct need){ question->kind, question->name };
}

/* The rules that would allow the call, widened as the learner would. */
static GPtrArray *rules_for(const struct session_info *session, const struct question *question,
			    offer_chooser *choose, void *data, bool save)
{
	struct event event = { .op = (enum op)question->op,
			       .flags = question->flags,
			       .missing = need_of(question),
			       .name = question->program };
	GPtrArray *rules = g_ptr_array_new_with_free_func((GDestroyNotify)rule_free);
	struct error err;

	if (allow_event(session, &event,
			&(struct allowing){ session->profile, false, !save, choose, data, rules },
			&err) < 0)
		error_print(&err);
	return rules;
}

/* The rule on the directory that the question is about, or lies in; NULL if there is no fit one. */
static struct rule *folder_rule(const struct dirs *dirs, const struct question *question)
{
	g_autofree char *directory = g_strdup(question->name);
	struct rule *rule = NULL;

	if (question->is_host || question->kind > RULE_WRITE ||
	    (!(question->flags & EVENT_DIRECTORY) && !path_to_parent(directory)) ||
	    path_is_within(dirs->home, directory))
		return NULL;

	g_autofree char *glob = glob_join(directory, "/**");
	g_autofree char *brief = dirs_abbreviate_glob(dirs, glob);

	rule_new(question->kind == RULE_LIST ? RULE_READ : question->kind, false, brief, &rule,
		 &(struct error){ 0 });
	return rule;
}

static void grant(struct record *record, const struct question *question, char key)
{
	const struct session_info *session = record_info(record);
	g_autoptr(GPtrArray) rules =
		key == 'f' ? g_ptr_array_new_with_free_func((GDestroyNotify)rule_free)
			   : rules_for(session, question, accept_offer, NULL, key == 'a');
	struct need need = need_of(question);
	struct error err;

	if (key == 'f')
		g_ptr_array_add(rules, folder_rule(&session->dirs, question));
	/*
	 * If the profile on disk has come to allow the call since the session loaded it, the
	 * learner offers no rule, and the session still needs one.
	 */
	if (!rules->len)
		g_ptr_array_add(rules, need_to_rule(&need));
	if (question->state == QUESTION_WAITING && live_grant(record, rules, &err) < 0)
		error_print(&err);
}

static void reply(struct questions *questions, struct record *record, char key)
{
	struct asked *asked = g_queue_pop_head(&questions->waiting);
	struct reply reply = { asked->wire.id, key == 'r'   ? CHOICE_REFUSE
					       : key == 'o' ? CHOICE_ONCE
							    : CHOICE_GRANTED };

	if (reply.choice == CHOICE_GRANTED)
		grant(record, &asked->wire, key);
	send(questions->control, &reply, sizeof(reply), MSG_NOSIGNAL);
	asked_free(asked);
}

/* A program that walks a tree is asked about once: "once" and "refuse" hold for the rest of it. */
static const char *earlier_answer(const struct questions *questions, const struct dirs *dirs,
				  const struct question *question)
{
	GHashTableIter answers;

	g_hash_table_iter_init(&answers, questions->answered);
	for (void *entry, *key;
	     !question->is_host && g_hash_table_iter_next(&answers, &entry, &key);) {
		char *line;
		int64_t program = g_ascii_strtoll(entry, &line, 10);
		g_autoptr(Rule) rule = NULL;

		if (program != question->program_id ||
		    rule_parse(line, &rule, &(struct error){ 0 }) < 0)
			continue;

		g_autofree char *glob = dirs_expand(dirs, rule->pattern);

		if (glob && rule_governs(rule, question->kind) && glob_match(glob, question->name))
			return key;
	}
	return NULL;
}

/* Returns false if the record has yet to get the program, which may have only just started. */
static bool work_out(struct asked *asked, struct record *record)
{
	const struct session_info *session = record_info(record);
	struct need need = need_of(&asked->wire);

	asked->command = command_label_of(record, asked->wire.program_id);
	if (!asked->command && asked->wire.program_id &&
	    g_get_monotonic_time() - asked->received < RECORD_LAG_MICROSECONDS)
		return false;

	g_autoptr(Rule) folder = folder_rule(&session->dirs, &asked->wire);

	asked->wants = need_format(&need);
	asked->folder = folder ? rule_format(folder) : NULL;
	g_ptr_array_unref(rules_for(session, &asked->wire, note_offer, asked, false));
	return true;
}

const struct asked *questions_next(struct questions *questions, struct record *record)
{
	const struct dirs *dirs = &record_info(record)->dirs;
	struct asked *asked;

	while ((asked = g_queue_peek_head(&questions->waiting)) && !asked->wants) {
		if (!work_out(asked, record))
			return NULL;

		const char *earlier = earlier_answer(questions, dirs, &asked->wire);

		/* What needs caution is asked about by itself. */
		if (earlier && (*earlier == 'r' || !asked->caution))
			reply(questions, record, *earlier);
		else
			desktop_notify(dirs, asked->wire.program, asked->wants);
	}
	return asked;
}

int questions_seconds_left(const struct asked *asked)
{
	return MAX(0, asked->wire.seconds -
			      (int)((g_get_monotonic_time() - asked->received) / G_USEC_PER_SEC));
}

const char *questions_keys(const struct asked *asked)
{
	return asked->wire.state == QUESTION_FOR_LATER ? "ar" : asked->folder ? "ofsar" : "osar";
}

const char *questions_answer(struct questions *questions, struct record *record, char key)
{
	static const char keys[] = "rosaf";
	static const char *const outcomes[] = { "refused", "allowed once",
						"allowed for this session", "saved to the profile",
						"the folder is allowed for this session" };
	const struct asked *asked = g_queue_peek_head(&questions->waiting);
	const char *known = key ? strchr(keys, key) : NULL;

	if (!known || !asked || !asked->wants || !strchr(questions_keys(asked), key))
		return NULL;
	if (asked->tree && (asked->wire.flags & EVENT_DIRECTORY) && strchr("ro", key))
		g_hash_table_insert(
			questions->answered,
			g_strdup_printf("%" PRId64 " %s", asked->wire.program_id, asked->tree),
			(void *)known);
	reply(questions, record, key);
	return outcomes[known - keys];
}
