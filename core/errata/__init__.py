"""What every component shares: resources, lifecycle, judge, engine client and store."""
