// PostgreSQL's client, loaded when it is first needed. It brings some twenty libraries along, which would slow every start.
#pragma once

#if __has_include(<libpq-fe.h>)
#include <libpq-fe.h>
#else
#include <postgresql/libpq-fe.h>
#endif
#include <stdbool.h>
#include <unistd.h>

#define ES_EACH_LIBPQ_CALL(X)                                                                                    \
    X(PQconninfoParse) X(PQconninfoFree) X(PQconnectdbParams) X(PQfinish) X(PQstatus) X(PQtransactionStatus)     \
    X(PQerrorMessage) X(PQsocket) X(PQsetnonblocking) X(PQsetNoticeReceiver) X(PQsendQueryParams) X(PQflush)     \
    X(PQconsumeInput) X(PQisBusy) X(PQgetResult) X(PQresultStatus) X(PQresultErrorField) X(PQntuples)            \
    X(PQgetvalue) X(PQgetlength) X(PQclear) X(PQnotifies) X(PQfreemem) X(PQbackendPID) X(PQsendPrepare)          \
    X(PQsendQueryPrepared)

#define ES_DECLARE(name) __typeof__(name) *name;
struct es_libpq {
    ES_EACH_LIBPQ_CALL(ES_DECLARE)
};

/// Returns false if the library is not installed.
bool es_libpq_load(struct es_libpq *calls);

/// Waits until a socket can be read, or if that is asked for, written. Returns false if the time ran out.
bool es_libpq_wait(int socket, bool or_writable, int milliseconds);

/// Another descriptor of a socket, which no child inherits, or -1.
int es_libpq_copy_socket(int socket);
