/* GNU ld script: what -lructmpi links. Programs load libructmpi.so.1.
 *
 * openmpi_names.so defines only the names that mark an object as Open MPI's, and has the soname of
 * our library for that ABI. So such an object loads that library first, and all calls bind to it.
 *
 * A program of the standard ABI may name one of Open MPI's extensions too, which must not count as
 * such a mark. So the archive comes first, and defines each for either ABI.
 */
INPUT(ructmpi/openmpi_extensions.a AS_NEEDED(ructmpi/openmpi_names.so) libructmpi.so.1)
