from itemsplit.cli import main

raise SystemExit(main())
