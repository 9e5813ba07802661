/* CMocka, after the headers that it expects. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define UNUSED_STATE void **state __attribute__((unused))

#define assert_contains(text, part)                          \
    do {                                                     \
        if (strstr((text), (part)) == NULL) {                \
            fail_msg("\"%s\" lacks \"%s\"", (text), (part)); \
        }                                                    \
    } while (0)

/* For a test of the address space, which is QEMU's own under tests/arm/run. */
static inline void skip_if_emulated(void)
{
    if (getenv("QEMU_LD_PREFIX") != NULL) {
        print_message("QEMU ignores ulimit -v, and lays out mappings in its own way\n");
        skip();
    }
}
