"""Tables, files and graph objects, read into plain columns."""
