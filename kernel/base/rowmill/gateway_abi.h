/* The boundary between rowmill and a gateway: a plugin that serves another protocol, as a client of the
 * store, in a process of its own. Write one against <rowmill/gateway.hpp>. */
#ifndef ROWMILL_GATEWAY_ABI_H
#define ROWMILL_GATEWAY_ABI_H

#include <rowmill/abi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A gateway's rowmill_label has this version and this kind. */
#define ROWMILL_GATEWAY_ABI_VERSION 1
#define ROWMILL_GATEWAY_PLUGIN 3

/* Valid until the process ends. Any thread may call its functions. */
typedef struct rowmill_gateway_host {
  void* self;
  rowmill_bytes store; /* the store's folder */
  /* The gateway's own settings: "max-message" for the daemon's thrift-max-message. */
  const rowmill_pair* settings;
  size_t setting_count;
  int listener; /* a listening TCP socket */
  /* Whether the peer of an accepted socket is in the allowed networks. If not, close it unread. */
  int (*admits)(void* self, int socket);
  /* Says, once, that the gateway accepts connections. */
  void (*ready)(void* self);
  /* Writes a warning to the daemon's log, unless there have been many just now. */
  void (*warn)(void* self, rowmill_bytes line);
  /* Ends the process with a reason. */
  void (*fail)(void* self, rowmill_bytes reason);
} rowmill_gateway_host;

typedef struct rowmill_gateway {
  /* Serves until the process is killed. */
  void (*serve)(const rowmill_gateway_host* host);
} rowmill_gateway;

#ifdef __cplusplus
}
#endif

#endif
