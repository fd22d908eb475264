"""Running inference engines as child processes of this one."""
