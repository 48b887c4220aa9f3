"""What commands show in a terminal: progress, tables and suggestions."""
