"""Whether an estimate is finite and unique: exact tests of separation and of dependence."""
