import sys

if not sys.flags.safe_path:
    del sys.path[0]  # the working folder, from which nothing may be imported

from brittlemap.cli import main

raise SystemExit(main())
