#ifndef HOSTWARP_RUNTIME_ERROR_LOG_H
#define HOSTWARP_RUNTIME_ERROR_LOG_H

/* For a call that has failed: gives the reason for its refusal to the program's callbacks. */
void error_log_deliver(const char *call_name);

#endif
