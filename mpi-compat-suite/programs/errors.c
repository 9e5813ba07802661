/* Error classes, codes that a program adds, and error handlers. */
#include "compat.h"

#include <string.h>

static int handler_calls, handler_code;
static MPI_Comm handler_comm;

static void record_error(MPI_Comm *comm, int *code, ...)
{
    handler_calls++;
    handler_comm = *comm;
    handler_code = *code;
}

static void show_default_handler(void)
{
    MPI_Errhandler handler;
    MUST(MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler));
    say("errors are fatal by default: %d", handler == MPI_ERRORS_ARE_FATAL);
    MUST(MPI_Errhandler_free(&handler));
    CHECK(handler == MPI_ERRHANDLER_NULL);
}

static void show_bad_arguments(void)
{
    MPI_Comm world = MPI_COMM_WORLD;
    double in = 1, out;
    int number;
    say("negative count: %s", class_name(MPI_Allreduce(&in, &out, -1, MPI_DOUBLE, MPI_SUM, world)));
    say("null op: %s", class_name(MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_OP_NULL, world)));
    say("unsuited op: %s", class_name(MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_BAND, world)));
    say("result in place: %s",
        class_name(MPI_Allreduce(&in, MPI_IN_PLACE, 1, MPI_DOUBLE, MPI_SUM, world)));
    say("barrier on nothing: %s", class_name(MPI_Barrier(MPI_COMM_NULL)));
    say("rank in nothing: %s", class_name(MPI_Comm_rank(MPI_COMM_NULL, &number)));
    say("nowhere to put the size: %s", class_name(MPI_Comm_size(world, NULL)));

    int code = MPI_Allreduce(&in, &out, 1, MPI_DATATYPE_NULL, MPI_SUM, world);
    CHECK(IS_PEER || strcmp(class_name(code), "MPI_ERR_TYPE") == 0);
    self_checked("a null datatype in a reduction, for which Open MPI blames the op");
}

static void check_strings(void)
{
    static const int classes[] = {MPI_SUCCESS, MPI_ERR_BUFFER, MPI_ERR_TRUNCATE, MPI_ERR_OTHER,
                                  MPI_ERR_UNSUPPORTED_OPERATION};
    char texts[LENGTH(classes)][MPI_MAX_ERROR_STRING];
    for (int i = 0; i < LENGTH(classes); i++) {
        int length, class;
        MUST(MPI_Error_class(classes[i], &class));
        CHECK(class == classes[i]);
        MUST(MPI_Error_string(classes[i], texts[i], &length));
        CHECK(length > 0 && (size_t)length == strlen(texts[i]));
        CHECK(i == 0 || strcmp(texts[i], texts[i - 1]) != 0);
    }
}

static void show_string(const char *what, int code)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MUST(MPI_Error_string(code, text, &length));
    say("%s: \"%s\" (%d)", what, text, length);
}

static int show_added_codes(void)
{
    int class, code, found;
    MUST(MPI_Add_error_class(&class));
    MUST(MPI_Add_error_code(class, &code));
    CHECK(class > MPI_ERR_LASTCODE && code != class);
    MUST(MPI_Error_class(code, &found));
    CHECK(found == class);

    show_string("a code with no string", code);
    MUST(MPI_Add_error_string(class, "the solver failed"));
    MUST(MPI_Add_error_string(code, "a first wording"));
    MUST(MPI_Add_error_string(code, "the matrix is singular"));
    show_string("the class", class);
    show_string("the code", code);

    int of_standard_class;
    MUST(MPI_Add_error_code(MPI_ERR_ARG, &of_standard_class));
    say("a code added to a standard class: %s", class_name(of_standard_class));
    return code;
}

static void check_removal(void)
{
    self_checked("MPI_Remove_error_*, which Open MPI lacks");
#if MPI_VERSION >= 5
    int class, code, length;
    char text[MPI_MAX_ERROR_STRING];
    MUST(MPI_Add_error_class(&class));
    MUST(MPI_Add_error_code(class, &code));
    MUST(MPI_Add_error_string(code, "soon gone"));
    CHECK(MPI_Remove_error_class(class) != MPI_SUCCESS);
    CHECK(MPI_Remove_error_code(code) != MPI_SUCCESS);
    MUST(MPI_Remove_error_string(code));
    MUST(MPI_Error_string(code, text, &length));
    CHECK(length == 0);
    MUST(MPI_Remove_error_code(code));
    CHECK(MPI_Error_class(code, &length) != MPI_SUCCESS);
    MUST(MPI_Remove_error_class(class));
    CHECK(MPI_Remove_error_class(class) != MPI_SUCCESS);
    CHECK(MPI_Remove_error_class(MPI_ERR_ARG) != MPI_SUCCESS);
#endif
}

static void show_own_handler(int own_code)
{
    MPI_Errhandler handler, found;
    MUST(MPI_Comm_create_errhandler(record_error, &handler));
    MUST(MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler));
    MUST(MPI_Comm_get_errhandler(MPI_COMM_WORLD, &found));
    CHECK(found == handler);

    /* The communicator keeps the handler alive. */
    MUST(MPI_Errhandler_free(&found));
    MUST(MPI_Errhandler_free(&handler));

    int in = 1, out;
    int code = MPI_Allreduce(&in, &out, -1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(handler_comm == MPI_COMM_WORLD);
    say("%d call, with %s; returned %s", handler_calls, class_name(handler_code), class_name(code));

    MUST(MPI_Comm_call_errhandler(MPI_COMM_WORLD, own_code));
    say("%d calls; got our code: %d", handler_calls, handler_code == own_code);

    code = MPI_Allreduce(&in, &out, -1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    say("%d calls after %s on another communicator", handler_calls, class_name(code));
}

int main(int argc, char **argv)
{
    compat_init(&argc, &argv);
    show_default_handler();

    /* An error that concerns no communicator goes to WORLD in MPI 3, and to SELF from MPI 4 on. */
    MUST(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    MUST(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    show_bad_arguments();
    check_strings();
    check_removal();
    show_own_handler(show_added_codes());
    return MPI_Finalize();
}
