"""The file formats of other toolkits, one to a module."""
