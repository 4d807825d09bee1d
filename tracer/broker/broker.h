/* Making allowed calls for the caller, by descriptor, and from our own copy of the arguments. */
#pragma once

#include "tracer/decode/call.h"

/* Whether the caller still waits, so that what we read is its own. If not, answers. */
bool broker_may_act(struct request *req);
/* Whether the call is bound to fail. If so, answers with the error that we foresaw. */
bool broker_gives_up(struct request *req);
/* After both those checks, an O_PATH descriptor of the very file that was judged. Else answers. */
int broker_open_target(struct request *req);
/* Takes on the caller's umask until broker_restore_umask(). Returns -errno on failure. */
int broker_adopt_umask(const struct request *req);
void broker_restore_umask(void);

/* broker_files.c */
void broker_open(struct request *req);
void broker_create(struct request *req);
void broker_unlink(struct request *req);
void broker_rename(struct request *req);
void broker_link(struct request *req);

/* broker_attributes.c */
void broker_attribute(struct request *req);

/* broker_peeks.c */
void broker_watch(struct request *req);
void broker_getxattr(struct request *req);

/* broker_network.c */
void broker_socket(struct request *req);
void broker_connect(struct request *req);
void broker_send(struct request *req);
void broker_bind(struct request *req);
void broker_listen(struct request *req);

/* broker_signals.c */
void broker_signal(struct request *req);
