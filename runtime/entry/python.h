/* Starts python/_hostwarp in a Python process, once it has a use there. */
#ifndef HOSTWARP_RUNTIME_ENTRY_PYTHON_H
#define HOSTWARP_RUNTIME_ENTRY_PYTHON_H

/* For the program, which has the empty soname, and for each library before its constructors. */
void python_notice(const char *soname);

#endif
