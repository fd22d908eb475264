"""`errata import` and `errata export`: repairs as files of rows."""
