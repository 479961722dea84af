from brittlemap.cli import main

raise SystemExit(main())
