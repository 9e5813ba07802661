/* A library for loaded_test.c. Copied to extension.TAG.so, it looks like a Python extension. */
void PyInit_extension(void);

void PyInit_extension(void)
{
}
