/*
 * Carries rows to the record on a thread of its own, so that SQLite never delays an answer. Rows
 * are copied. A full queue makes the caller wait, and drops nothing. Callers hold the session lock.
 */
#pragma once

#include "agenttrace/schema/record.h"

struct queue;

/* Creates the record in the background. Add no row until queue_flush() has said that it worked. */
int queue_start(const char *path, const struct session_info *info, struct queue **ret,
		struct error *err);

/* Gives @event its number, and its time unless it has one. */
void queue_event(struct queue *queue, struct event *event);
void queue_process(struct queue *queue, const struct process_row *process);
void queue_program(struct queue *queue, const struct program_row *program);
void queue_finding(struct queue *queue, const struct finding_row *finding);
void queue_step(struct queue *queue, const struct step_row *step);
void queue_frame(struct queue *queue, int64_t finding, const struct frame *frame);
void queue_change(struct queue *queue, const struct change_row *change);
void queue_started(struct queue *queue, int64_t program, enum start_state state);
void queue_ended(struct queue *queue, int status);

/* Both wait until all is written, and report the first failure since the start. */
int queue_flush(struct queue *queue, struct error *err);
int queue_finish(struct queue *queue, struct error *err);
