#include "forensics/watch/prompt.h"

#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <termios.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"
#include "agenttrace/learner/learner.h"
#include "forensics/report/model.h"

enum {
	LONGEST_COMMAND = 300,
};

static struct termios usual_mode;

static void restore_and_die(int fatal)
{
	tcsetattr(STDIN_FILENO, TCSANOW, &usual_mode);
	raise(fatal);
}

void prompt_open(struct prompt *prompt, const char *record)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGQUIT, SIGPIPE };

	if (prompt->control >= 0 || tcgetattr(STDIN_FILENO, &usual_mode) < 0)
		return;
	prompt->control = control_connect(record, CONTROL_QUESTIONS);
	if (prompt->control < 0)
		return;

	struct termios keys = usual_mode;

	FOR_EACH(ending, endings)
		sigaction(*ending,
			  &(struct sigaction){ .sa_handler = restore_and_die,
					       .sa_flags = SA_RESETHAND },
			  NULL);
	keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	keys.c_cc[VMIN] = 1;
	tcsetattr(STDIN_FILENO, TCSANOW, &keys);
	puts("Questions will be asked here.");
}

void prompt_close(struct prompt *prompt)
{
	if (prompt->control >= 0)
		tcsetattr(STDIN_FILENO, TCSANOW, &usual_mode);
	close_fd(&prompt->control);
	g_clear_pointer(&prompt->tree, g_free);
}

static void dismiss(struct prompt *prompt, GList *link, const char *outcome)
{
	if (link == prompt->questions.head && prompt->shown) {
		puts(outcome);
		prompt->shown = false;
	}
	g_free(link->data);
	g_queue_delete_link(&prompt->questions, link);
}

void prompt_receive(struct prompt *prompt)
{
	struct question question;

	if (recv(prompt->control, &question, sizeof(question), 0) != sizeof(question)) {
		while (prompt->questions.head)
			dismiss(prompt, prompt->questions.head,
				"(the session has ended; `agenttrace allow` can still add it)");
		prompt_close(prompt);
		return;
	}
	question.program[sizeof(question.program) - 1] = question.name[sizeof(question.name) - 1] =
		'\0';
	if (g_queue_is_empty(&prompt->questions))
		prompt->received = g_get_monotonic_time();
	if (question.state != QUESTION_WITHDRAWN)
		g_queue_push_tail(&prompt->questions, g_memdup2(&question, sizeof(question)));
	for (GList *link = prompt->questions.head; link && question.state == QUESTION_WITHDRAWN;
	     link = link->next) {
		if (((struct question *)link->data)->id == question.id) {
			dismiss(prompt, link, "(no longer waiting)");
			break;
		}
	}
}

struct offers {
	GString *text;
	char *tree; /* the first rule, if that is on a tree and needs no caution */
};

static bool note_offer(const struct offer *offer, void *data)
{
	struct offers *offers = data;
	g_autofree char *rule = text_printable(offer->rule);

	if (!offers->text->len && !offer->caution && strstr(offer->rule, "/**"))
		offers->tree = g_strdup(offer->rule);
	g_string_append_printf(offers->text, "  rule: %s\n", rule);
	if (offer->caution)
		g_string_append_printf(offers->text, "  careful, %s\n", offer->caution);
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

static void answer(struct prompt *prompt, struct record *record, char key, const char *outcome)
{
	const struct question *question = g_queue_peek_head(&prompt->questions);
	struct reply reply = { question->id, key == 'r'	  ? CHOICE_REFUSE
					     : key == 'o' ? CHOICE_ONCE
							  : CHOICE_GRANTED };

	if (reply.choice == CHOICE_GRANTED)
		grant(record, question, key);
	send(prompt->control, &reply, sizeof(reply), MSG_NOSIGNAL);
	dismiss(prompt, prompt->questions.head, outcome);
}

/* A program that walks a tree is asked about once: "once" and "refuse" hold for the rest of it. */
static const char *earlier_answer(const struct prompt *prompt, const struct dirs *dirs,
				  const struct question *question)
{
	GHashTableIter answers;

	g_hash_table_iter_init(&answers, prompt->answered);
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

static void show_keys(const struct dirs *dirs, const struct question *question)
{
	g_autoptr(Rule) folder = folder_rule(dirs, question);
	g_autofree char *line = folder ? rule_format(folder) : NULL;

	if (question->state == QUESTION_FOR_LATER) {
		fputs("  That was refused: a program cannot be allowed while the session runs.\n"
		      "  [a] allow it from the next run on  [r] leave it: ",
		      stdout);
		return;
	}
	if (line)
		printf("  [f] this folder, for this session: %s\n", line);
	printf("  [o] once  [s] this session  [a] always  [r] refuse  (within %d s): ",
	       question->seconds);
}

static void show_question(const struct question *question, const char *command)
{
	struct need need = need_of(question);
	g_autofree char *missing = need_format(&need);
	g_autofree char *line = g_strdup_printf("%s wants: %s", question->program, missing);
	g_autofree char *printable = text_printable(line);
	g_autofree char *short_command = g_strndup(command ?: "", LONGEST_COMMAND);
	g_autofree char *printable_command = text_printable(short_command);

	printf("\a\n%s\n", printable);
	if (command)
		printf("  in: %s%s\n", printable_command,
		       streq(command, short_command) ? "" : "...");
}

void prompt_show(struct prompt *prompt, struct record *record)
{
	const struct session_info *session = record_info(record);
	const struct question *question = g_queue_peek_head(&prompt->questions);

	if (!question || prompt->shown)
		return;

	g_autofree char *command = command_label_of(record, question->program_id);

	/* The program may have started after the record was last written. */
	if (!command && question->program_id &&
	    g_get_monotonic_time() - prompt->received < RECORD_LAG_MICROSECONDS)
		return;

	g_autoptr(GString) text = g_string_new(NULL);
	struct offers offers = { text };

	g_ptr_array_unref(rules_for(session, question, note_offer, &offers, false));
	g_free(prompt->tree);
	prompt->tree = offers.tree;

	const char *earlier = earlier_answer(prompt, &session->dirs, question);

	/* What needs caution is asked about by itself. */
	if (earlier && (*earlier == 'r' || !strstr(text->str, "\n  careful, "))) {
		answer(prompt, record, *earlier, NULL);
		return;
	}
	show_question(question, command);
	fputs(text->str, stdout);
	show_keys(&session->dirs, question);
	/* A key pressed before the question was there must not answer it. */
	tcflush(STDIN_FILENO, TCIFLUSH);
	prompt->shown = true;
}

void prompt_read_key(struct prompt *prompt, struct record *record)
{
	static const char keys[] = "rosaf";
	static const char *const outcomes[] = { "refused", "allowed once",
						"allowed for this session", "saved to the profile",
						"the folder is allowed for this session" };
	const struct question *question = g_queue_peek_head(&prompt->questions);
	char typed;

	if (read(STDIN_FILENO, &typed, 1) != 1) {
		prompt_close(prompt);
		return;
	}

	const char *key = typed ? strchr(keys, g_ascii_tolower(typed)) : NULL;

	if (!prompt->shown || !key)
		return;

	g_autoptr(Rule) folder = folder_rule(&record_info(record)->dirs, question);

	if ((question->state == QUESTION_FOR_LATER && !strchr("ar", *key)) ||
	    (*key == 'f' && !folder))
		return;
	if (prompt->tree && (question->flags & EVENT_DIRECTORY) && strchr("ro", *key))
		g_hash_table_insert(
			prompt->answered,
			g_strdup_printf("%" PRId64 " %s", question->program_id, prompt->tree),
			(void *)key);
	answer(prompt, record, *key, outcomes[key - keys]);
}
