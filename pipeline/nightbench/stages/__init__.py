"""Each stage reads the files of the one before it and writes its own. All I/O is here."""
