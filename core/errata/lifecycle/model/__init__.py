"""A ModelSource's base: preparing it, examining it, tuning it and changing to another."""
