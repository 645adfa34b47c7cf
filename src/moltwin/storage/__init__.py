"""Files that moltwin writes: model archives, tables and result folders."""
