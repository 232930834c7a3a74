"""One step each: load by id, call an adapter, save, return ids."""
