"""``python -m jaxlogreg``."""

import sys

from jaxlogreg.cli.main import main

sys.exit(main())
