"""What a bad call about a datatype or an op is told. The compatibility suite has the good calls."""

CAUSES = {
    "null member": "MPI_Type_create_struct: entry 1 of array_of_types is MPI_DATATYPE_NULL",
    "null array": "MPI_Type_indexed: array_of_displacements is a null pointer",
    "bad order": "order is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN",
    "overflow": "MPI_Type_contiguous_c: the size or the bounds of the new type do not fit",
    "no room": "MPI_Pack: 8 bytes at position 4 do not fit in outsize, which is 11",
    "overlap": "MPI_Reduce_local: inbuf and inoutbuf overlap",
    "no contents": "datatype is predefined, so it has no contents",
    "bad grid": "the product of array_of_psizes is not size, which is 3",
    "short blocks": "array_of_dargs[0] is 2, but 2 such blocks do not cover 5 elements",
    "no such kind": "no kind of real has a precision of 34 and a range of 1",
    "freed kind": "MPI_Type_create_f90_ function is predefined, and cannot be freed",
    "bad datarep": 'datarep is "native", not "external32"',
    "wide long": "the MPI_LONG 0x10000000000 does not fit in the 4 bytes",
    "mixture": "MPI_SUM does not apply to a mixture of types",
    "short array": "max_integers is 2, but datatype has 3",
    "stale type": "MPI_Type_free: datatype is not a valid datatype: it has been freed",
    "stale op": "op is not a valid operator: it has been freed",
}


def test_each_error_names_its_cause(run, programs):
    job = run([programs / "type_errors"])
    assert job.returncode == 0, job.stderr
    told = dict(line.split("\t") for line in job.stdout.splitlines())
    assert told.keys() == CAUSES.keys()
    for title, cause in CAUSES.items():
        assert cause in told[title]
