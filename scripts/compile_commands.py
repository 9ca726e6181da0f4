"""Turns a dry run of make, on standard input, into a compilation database for clang-tidy."""

import json
import re
import shlex
import sys
from pathlib import Path

# Automake names a source that may be generated as `test -f 'x.c' || echo 'SOURCE_ROOT/'`x.c.
VPATH_TEST = re.compile(r"`test -f '[^']*' \|\| echo '([^']*)'`")
COMPILE = re.compile(
    r"^(?:.*--mode=compile +)?(?:ccache )?(\S+ .*) -MT .* -c -o \S+ (\S+\.(?:c|cc|cpp))\b"
)


def main() -> None:
    commands = {}
    for line in sys.stdin:
        if match := COMPILE.match(VPATH_TEST.sub(r"\1", line)):
            flags, source = match.groups()
            commands[source] = {
                "directory": str(Path.cwd()),
                "file": source,
                "arguments": [*shlex.split(flags), "-c", source],
            }
    json.dump(list(commands.values()), sys.stdout, indent=1)


if __name__ == "__main__":
    main()
