#include "launcher/cli/shell_words.h"

#include "support/unit.h"

#include <stdlib.h>

/* The words as "<a><b>", or the error. */
static const char *split(const char *text)
{
    static char shown[256];
    char **words;
    if (ruct_shell_words_split(text, 0, &words) != RUCT_OK) {
        return ruct_error_message();
    }
    char *end = stpcpy(shown, "");
    for (char **word = words; *word != NULL; word++) {
        end = stpcpy(stpcpy(stpcpy(end, "<"), *word), ">");
    }
    free(words);
    return shown;
}

static void a_command_splits_as_in_sh_but_nothing_is_expanded(UNUSED_STATE)
{
    assert_string_equal(split(" a\tb c\r\n"), "<a><b><c>");
    assert_string_equal(split("a b c"), "<a><b><c>");
    assert_string_equal(split("-o'A \"b\\' \"it's \\\"\\n\" '' a\\ b"),
                        "<-oA \"b\\><it's \"\\n><><a b>");
    assert_string_equal(split("$(a) ~ *;\\"), "<$(a)><~><*;\\>");
    assert_string_equal(split(" "), "");
}

static void an_open_quote_is_an_error(UNUSED_STATE)
{
    assert_contains(split("a 'b"), "a quote is not closed");
    assert_contains(split("a \"b\\\""), "a quote is not closed");
}

static void what_some_shell_reads_inside_quotes_is_put_outside_them(UNUSED_STATE)
{
    char quoted[64];
    ruct_shell_words_quote("a $b'c!d\\e", quoted);
    assert_string_equal(quoted, "'a $b'\\''c'\\!'d'\\\\'e'");
    assert_string_equal(split(quoted), "<a $b'c!d\\e>");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_splits_as_in_sh_but_nothing_is_expanded),
        cmocka_unit_test(an_open_quote_is_an_error),
        cmocka_unit_test(what_some_shell_reads_inside_quotes_is_put_outside_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
