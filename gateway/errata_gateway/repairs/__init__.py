"""Making and changing RepairRequests for the API, the console, feedback and imports."""
