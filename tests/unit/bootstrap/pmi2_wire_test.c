#include "bootstrap/pmi2_wire.h"

#include "support/unit.h"

#include <string.h>

static ruct_pmi2_reply reply;

static ruct_error parse(const char *body)
{
    return ruct_pmi2_parse_body(body, strlen(body), &reply);
}

static void a_length_may_be_padded_on_either_side(UNUSED_STATE)
{
    size_t length;
    assert_int_equal(ruct_pmi2_parse_header("    28", &length), RUCT_OK);
    assert_int_equal(length, 28);
    assert_int_equal(ruct_pmi2_parse_header("1050  ", &length), RUCT_OK);
    assert_int_equal(length, 1050);
    assert_int_equal(ruct_pmi2_parse_header("999999", &length), RUCT_ERR_MALFORMED_FRAME);
    assert_int_equal(ruct_pmi2_parse_header("cmd=ab", &length), RUCT_ERR_MALFORMED_FRAME);
}

static void a_value_may_be_empty_or_hold_the_separators(UNUSED_STATE)
{
    assert_int_equal(parse("cmd=job-getid-response;errmsg=;jobid=a;;b=c;"), RUCT_OK);
    assert_string_equal(ruct_pmi2_field(&reply, "jobid"), "a;b=c");
    assert_string_equal(ruct_pmi2_field(&reply, "errmsg"), "");
    assert_string_equal(ruct_pmi2_field(&reply, "job"), "");
}

static void a_reply_that_is_cut_or_has_no_command_is_refused(UNUSED_STATE)
{
    assert_int_equal(parse("cmd=a;rc=0"), RUCT_ERR_MALFORMED_FRAME);
    assert_int_equal(parse("cmd=a;rc"), RUCT_ERR_MALFORMED_FRAME);
    assert_int_equal(parse("rc=0;"), RUCT_ERR_MALFORMED_FRAME);
}

static void a_piece_of_another_length_is_not_decoded(UNUSED_STATE)
{
    unsigned char bytes[2];
    assert_true(ruct_pmi2_decode("00ff", bytes, 2) && bytes[0] == 0 && bytes[1] == 255);
    assert_false(ruct_pmi2_decode("00f", bytes, 2));
    assert_false(ruct_pmi2_decode("00ff0", bytes, 2));
    assert_false(ruct_pmi2_decode("00fg", bytes, 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_length_may_be_padded_on_either_side),
        cmocka_unit_test(a_value_may_be_empty_or_hold_the_separators),
        cmocka_unit_test(a_reply_that_is_cut_or_has_no_command_is_refused),
        cmocka_unit_test(a_piece_of_another_length_is_not_decoded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
