"""Files: users' tables, bundled data and configs, model files, checkpoints and safe writing."""
