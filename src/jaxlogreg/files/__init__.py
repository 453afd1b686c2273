"""Files: users' tables, the bundled data and configs, and safe writing."""
