#include "launcher/io/lines.h"

#include "support/unit.h"

static ruct_writer writers[2];
static ruct_lines lines;
static int64_t now;

static int set_up(UNUSED_STATE)
{
    writers[0] = writers[1] = (ruct_writer){.tag = -1};
    lines = (ruct_lines){.writers = writers, .count = 2};
    return 0;
}

static int tear_down(UNUSED_STATE)
{
    ruct_byte_queue_clear(&writers[0].waiting);
    ruct_byte_queue_clear(&writers[1].waiting);
    ruct_byte_queue_clear(&lines.merged);
    return 0;
}

static void write_text(int writer, const char *text)
{
    assert_int_equal(ruct_writer_add(&writers[writer], text, strlen(text), now), RUCT_OK);
}

static void expect(const char *text)
{
    assert_int_equal(ruct_lines_merge(&lines, now), RUCT_OK);
    assert_int_equal(ruct_byte_queue_append(&lines.merged, "", 1), RUCT_OK);
    assert_string_equal(ruct_byte_queue_front(&lines.merged), text);
    ruct_byte_queue_drop(&lines.merged, lines.merged.length);
}

static void show_prompt(void)
{
    write_text(1, "name? ");
    expect("");
    now += RUCT_LINES_IDLE_DELAY;
    assert_int_equal(ruct_lines_deadline(&lines), now);
    expect("name? ");
}

static void pieces_of_a_line_wait_for_its_end(UNUSED_STATE)
{
    write_text(0, "a");
    write_text(1, "b\nc");
    expect("b\n");
    write_text(0, "a\n");
    write_text(1, "c\n");
    expect("aa\ncc\n");
    assert_int_equal(ruct_lines_deadline(&lines), INT64_MAX);
}

static void a_prompt_owns_the_stream_until_its_newline(UNUSED_STATE)
{
    show_prompt();
    write_text(0, "other\n");
    write_text(1, "A");
    expect("A");
    write_text(1, "da\n");
    expect("da\nother\n");
}

static void a_prompt_owns_the_stream_no_longer_than_its_lease(UNUSED_STATE)
{
    show_prompt();
    write_text(0, "other\n");
    now += RUCT_LINES_LEASE - 1;
    write_text(1, ".");
    expect(".");
    assert_int_equal(ruct_lines_deadline(&lines), ++now);
    expect("\nother\n");
}

static void a_progress_bar_shows_though_it_is_never_silent(UNUSED_STATE)
{
    for (int i = 0; i < 20; i++, now += RUCT_LINES_MAX_DELAY / 20) {
        write_text(0, ".");
        expect("");
    }
    expect("....................");
}

static void a_long_line_flows_whole_for_as_long_as_it_grows(UNUSED_STATE)
{
    static char piece[RUCT_LINES_BUFFER_MAX + 1];
    memset(piece, 'x', RUCT_LINES_BUFFER_MAX);
    for (int i = 0; i < 5; i++, now += RUCT_LINES_LEASE / 2) {
        write_text(0, piece);
        write_text(1, "y\n");
        expect(piece);
    }
    write_text(0, "\n");
    expect("\ny\ny\ny\ny\ny\n");
}

static void last_lines_without_a_newline_are_kept_apart(UNUSED_STATE)
{
    write_text(0, "a");
    write_text(1, "b");
    writers[0].ended = writers[1].ended = true;
    expect("a\nb");
}

static void a_tag_opens_every_line_once(UNUSED_STATE)
{
    lines.prefix.pattern = "[%r] ";
    writers[1].tag = 7;
    write_text(1, "a\n\nb");
    now += RUCT_LINES_IDLE_DELAY;
    expect("[7] a\n[7] \n[7] b");
    write_text(1, "c\n");
    expect("c\n");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(pieces_of_a_line_wait_for_its_end),
        TEST(a_prompt_owns_the_stream_until_its_newline),
        TEST(a_prompt_owns_the_stream_no_longer_than_its_lease),
        TEST(a_progress_bar_shows_though_it_is_never_silent),
        TEST(a_long_line_flows_whole_for_as_long_as_it_grows),
        TEST(last_lines_without_a_newline_are_kept_apart),
        TEST(a_tag_opens_every_line_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
