/* GNU ld script: what -lructmpi links. Programs load libructmpi.so.1.
 *
 * The first file defines only the names that mark an object as Open MPI's, and has the soname of
 * our library for that ABI. So such an object loads that library first, and all calls bind to it.
 */
INPUT(AS_NEEDED(ructmpi/openmpi_names.so) libructmpi.so.1)
