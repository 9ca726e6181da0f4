#!/usr/bin/env perl
# Makes ./configure in a git checkout. Needs Autoconf, Automake, Libtool and pkg-config.
use strict;
use warnings;
use File::Basename qw(dirname);

chdir dirname($0) or die "autogen.pl: cannot enter the source directory: $!\n";
exec 'autoreconf', '--install', @ARGV
    or die "autogen.pl: cannot run autoreconf. Install autoconf, automake and libtool.\n";
