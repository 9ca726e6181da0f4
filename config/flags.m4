dnl Compiler flags for maintainers, and a helper for other projects' include directories.

AC_DEFUN([OMPI_CUDA_CHECK_FLAGS], [
    COMMON_FLAGS="-pthread -Wall -Wextra"
    AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
    AS_IF([test "$enable_werror" = yes], [COMMON_FLAGS="$COMMON_FLAGS -Werror"])
    dnl Open MPI's inline free lists use a 16-byte compare-and-swap.
    AC_REQUIRE([AC_CANONICAL_HOST])
    AS_IF([test "$host_cpu" = x86_64], [COMMON_FLAGS="$COMMON_FLAGS -mcx16"])
    AC_SUBST([COMMON_FLAGS])

    AC_ARG_ENABLE([sanitizer],
        [AS_HELP_STRING([--enable-sanitizer=KIND], [build for testing: address or thread])])
    AS_CASE([${enable_sanitizer:-no}],
        [no], [SANITIZER= sanitizer_flags=],
        [address], [SANITIZER=address
                    sanitizer_flags="-fsanitize=address,undefined -fno-sanitize-recover=all"],
        [thread], [SANITIZER=thread sanitizer_flags="-fsanitize=thread -Wno-tsan"],
        [AC_MSG_ERROR([--enable-sanitizer takes address or thread])])
    AC_SUBST([SANITIZER])
    AS_IF([test -n "$SANITIZER"], [
        CFLAGS="$CFLAGS $sanitizer_flags -fno-omit-frame-pointer"
        CXXFLAGS="$CXXFLAGS $sanitizer_flags -fno-omit-frame-pointer"])
])

dnl OMPI_CUDA_ADD_INCLUDES(VARIABLE, WORDS): appends each directory or -I flag as -isystem, so
dnl that its warnings are not ours. Naming /usr/include would break #include_next.
AC_DEFUN([OMPI_CUDA_ADD_INCLUDES], [
    for word in $2; do
        word=${word@%:@-I}
        AS_CASE([$word], [/usr/include | -*], [], [$1="$$1 -isystem $word"])
    done
])
